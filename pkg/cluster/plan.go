package cluster

import (
	"context"

	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/diff"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// A Plan is a selection, and the checked steps that lead there. No list is nil.
type Plan struct {
	Answer
	// Steps come hop by hop. There are none where the cluster is there already.
	Steps []Step `json:"steps"`
	// Policies are written once the steps are taken, but feature gates close before.
	Policies []PolicyStep `json:"policies"`
	// Waiting are the plans that would be among these steps, were they approved.
	Waiting []Waiting `json:"waiting"`
	// Retained are the CRDs that the selected releases no longer ship. They stay as they are.
	Retained []Retained `json:"retained"`
	// Findings include those that struck a candidate out.
	Findings []v1alpha1.Finding `json:"findings"`
	// Fences names the CRDs with a fence that no step needs, left by a run that was killed.
	Fences []string `json:"fences"`
	// Retreats names the CRDs with a bridge that no step goes on with. Their conversions are taken back first.
	Retreats []string `json:"retreats"`
	// Migrations are due once the steps are taken.
	Migrations []Migration `json:"migrations"`
	// Backups says where objects were saved, once the steps are taken.
	Backups []string `json:"backups"`
	// FeatureGates tell who uses the gates of each export that names any, and has no CRD to change.
	FeatureGates []GateReport `json:"featureGates,omitempty"`

	// Setbacks are the conversions that Sync tried on the way to this plan, and took back.
	Setbacks []Setback `json:"-"`
	// Status is the cluster before the steps.
	Status *Status `json:"-"`

	ratcheting scan.Ratcheting
}

// Pending reports whether there is anything to do.
func (p *Plan) Pending() bool {
	return len(p.Steps)+len(p.Policies)+len(p.Fences)+len(p.Retreats)+len(p.Migrations) > 0
}

// OK reports whether every requirement is satisfied, no export is held, and nothing waits for approval.
func (p *Plan) OK() bool { return p.Answer.OK() && len(p.Waiting) == 0 }

// A Step brings one CRD to one release.
type Step struct {
	Export string `json:"export"`
	release.ID
	CRD    string `json:"crd"`
	Action Action `json:"action"`
	// From is the release that wrote the CRD before. It is zero for Create.
	From release.ID `json:"from,omitzero"`
	// AdoptedFrom names the installer from which the step takes the CRD over.
	AdoptedFrom string `json:"adoptedFrom,omitempty"`
	// KeptVersions are API versions that the release lacks. They stay, no longer served.
	KeptVersions []string `json:"keptVersions,omitempty"`
	// Changes compare the live CRD with what is written. Only an Update has them.
	Changes []diff.Change `json:"changes,omitempty"`
	// Checked is the number of objects that were scanned. It is nil where none can be affected.
	Checked *int `json:"checked,omitempty"`
	// Fence are the fields that cannot be newly set while the step is being taken.
	Fence []string `json:"fence,omitempty"`
	// Conversion is set where the step moves fields of stored objects.
	Conversion *Conversion `json:"conversion,omitempty"`

	export *export
	// published is the release's CRD, as its conversions shape it.
	published   *definition
	conversions []release.Conversion
	move        *move
	inspection  *inspection
	// backsUp is set where the scan has met objects that the step will back up.
	backsUp bool
	// before is what the step was checked against, and nil for Create.
	before *liveCRD
	target *liveCRD
	// asIs is set for a Mark of a CRD that stays at the release that it is from.
	asIs bool
}

// An Action is what a Step does to its CRD.
type Action string

// The actions.
const (
	Create Action = "Create"
	Update Action = "Update"
	// Mark changes only labels and annotations: the spec is the release's already.
	Mark Action = "Mark"
	// Remove is only ever done to an admission policy that the engine wrote.
	Remove Action = "Remove"
)

// Retained is a CRD that stays from an earlier release.
type Retained struct {
	Export string `json:"export"`
	CRD    string `json:"crd"`
	// ID is the release that wrote it.
	release.ID
}

// Plan selects releases for the objects and checks each step towards them. A
// candidate that fails a check is struck out, and the solver runs again. A
// failure to read strikes nothing: it is an error, unless it lies with an export
// outside the focus, which is then set aside. Plan changes nothing.
func (e *Engine) Plan(ctx context.Context, objects Objects) (*Plan, error) {
	return e.plan(ctx, objects, nil)
}

// plan starts with what earlier attempts to apply have found.
func (e *Engine) plan(ctx context.Context, objects Objects, late []v1alpha1.Finding) (*Plan, error) {
	e.forgetExports(objects)
	plan, err := e.planTogether(ctx, objects, late)
	if rest, ok := objects.SetAside(err); ok {
		return e.plan(ctx, rest, late)
	}
	return plan, err
}

// planTogether fails for the fault of any export that bears on the focus.
func (e *Engine) planTogether(ctx context.Context, objects Objects, late []v1alpha1.Finding) (*Plan, error) {
	server, err := e.serverVersion(ctx)
	if err != nil {
		return nil, err
	}
	q, err := ask(ctx, &e.sources, objects)
	if err != nil {
		return nil, err
	}
	q.server = server
	steering, err := e.steering(ctx, q.objects)
	if err != nil {
		return nil, err
	}
	q.admit(steering)
	groups := q.groups()
	live, err := e.observe(ctx, func(name, export string) bool { return groups[crd.Group(name)] || q.export(export) != nil })
	if err != nil {
		return nil, err
	}
	if err := q.behold(live); err != nil {
		return nil, err
	}
	if err := e.readGates(ctx, q.objects, q.exports); err != nil {
		return nil, err
	}
	for _, x := range q.exports {
		if objects.repair {
			x.keepToInstalled(solver.Obstacle{Reason: "the registry cannot be read"})
		}
	}

	p := newPlanner(e, q, live)
	p.ratcheting = scan.RatchetingOf(server)
	p.setbacks = objects.Setbacks
	p.strikeAll(late)
	for {
		// Each attempt that fails strikes a candidate out or holds an export, so this ends.
		if plan, err := p.attempt(ctx); err != nil || plan != nil {
			if plan != nil {
				plan.Status = statusOf(q.objects, q.exports, live, steering)
				if !objects.trial && !objects.repair {
					p.reportGates(ctx, plan, objects)
				}
			}
			return plan, err
		}
	}
}
