package cluster

import (
	"context"
	"maps"
	"slices"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/diff"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// A Plan is a selection, and the checked steps that lead there. No list is nil.
type Plan struct {
	Answer
	// Steps come hop by hop. There are none where the cluster is there already.
	Steps []Step `json:"steps"`
	// Retained are the CRDs that the selected releases no longer ship. They stay as they are.
	Retained []Retained `json:"retained"`
	// Findings include those that struck a candidate out.
	Findings []v1alpha1.Finding `json:"findings"`
	// Fences names the CRDs with a fence that no step needs, left by a run that was killed.
	Fences []string `json:"fences"`
	// Migrations are due once the steps are taken.
	Migrations []Migration `json:"migrations"`
	// Backups says where objects were saved, once the steps are taken.
	Backups []string `json:"backups"`

	// Status is the cluster before the steps.
	Status *Status `json:"-"`

	ratcheting bool
}

// Pending reports whether there is anything to do.
func (p *Plan) Pending() bool { return len(p.Steps)+len(p.Fences)+len(p.Migrations) > 0 }

// A Step brings one CRD to one release.
type Step struct {
	Export string `json:"export"`
	release.ID
	CRD    string `json:"crd"`
	Action Action `json:"action"`
	// From is the release that wrote the CRD before. It is zero for Create.
	From release.ID `json:"from,omitzero"`
	// KeptVersions are API versions that the release lacks. They stay, no longer served.
	KeptVersions []string `json:"keptVersions,omitempty"`
	// Changes compare the live CRD with what is written. Only an Update has them.
	Changes []diff.Change `json:"changes,omitempty"`
	// Checked is the number of objects that were scanned. It is nil where none can be affected.
	Checked *int `json:"checked,omitempty"`
	// Fence are the fields that cannot be newly set while the step is being taken.
	Fence []string `json:"fence,omitempty"`

	accept     []acceptance
	inspection *inspection
	// before is what the step was checked against, and nil for Create.
	before *liveCRD
	target *liveCRD
}

// An Action is what a Step does to its CRD.
type Action string

// The actions.
const (
	Create Action = "Create"
	Update Action = "Update"
	// Mark changes only labels and annotations: the spec is the release's already.
	Mark Action = "Mark"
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
// failure to read strikes nothing: it is an error. Plan changes nothing.
func (e *Engine) Plan(ctx context.Context, objects Objects) (*Plan, error) {
	return e.plan(ctx, objects, nil)
}

// plan starts with what earlier attempts to apply have found.
func (e *Engine) plan(ctx context.Context, objects Objects, late []v1alpha1.Finding) (*Plan, error) {
	server, err := e.serverVersion(ctx)
	if err != nil {
		return nil, err
	}
	q, err := ask(ctx, e.registry, objects)
	if err != nil {
		return nil, err
	}
	q.server = server
	groups := map[string]bool{}
	for _, x := range q.exports {
		for _, group := range registry.Groups(slices.Collect(maps.Values(x.releases))...) {
			groups[group] = true
		}
	}
	live, err := e.observe(ctx, func(group, export string) bool { return groups[group] || q.export(export) != nil })
	if err != nil {
		return nil, err
	}
	for _, x := range q.exports {
		x.Installed = x.identify(live)
		if err := x.checkDigest(); err != nil {
			return nil, err
		}
	}

	p := newPlanner(e, q, live)
	p.ratcheting = server.Reaches(release.NewVersion(1, 30, 0))
	p.strikeAll(late)
	for {
		// Each attempt that fails strikes a candidate out, so this ends.
		if plan, err := p.attempt(ctx); err != nil || plan != nil {
			if plan != nil {
				plan.Status = statusOf(q.objects, q.exports, live)
			}
			return plan, err
		}
	}
}
