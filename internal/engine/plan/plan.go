// Package plan is the plan as data: what is selected, what was found, and the
// operations that lead there. The planner makes one, a rollout carries it out,
// and nobody changes it. This package has no client and no clock.
package plan

import (
	"slices"

	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

// A Plan is a selection, and the checked steps that lead there. No list that is told is nil.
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
	// Backups says where objects were saved. Only the copy that a rollout returns has any.
	Backups []string `json:"backups"`
	// FeatureGates tell who uses the gates of each export that names any, and has no CRD to change.
	FeatureGates []GateReport `json:"featureGates,omitempty"`

	// Operations are all that a rollout does, in order. Migrations have a plan of their own.
	Operations []Operation `json:"-"`
	// Contested are the writes that are left out, along with their whole export.
	Contested []Write `json:"-"`
	// Setbacks are the conversions that were tried and taken back, in the copy that a rollout returns.
	Setbacks []Setback `json:"-"`
	// Status is the cluster before the steps.
	Status *Status `json:"-"`
	// Scope is where a rollout tidies up.
	Scope Scope `json:"-"`
	// Ratcheting is the API server's.
	Ratcheting scan.Ratcheting `json:"-"`
}

// Pending reports whether there is anything to do.
func (p *Plan) Pending() bool { return len(p.Operations)+len(p.Migrations) > 0 }

// OK reports whether every requirement is satisfied, no export is held, and nothing waits for approval.
func (p *Plan) OK() bool { return p.Answer.OK() && len(p.Waiting) == 0 }

// Hops groups the steps by the candidate that they install.
func (p *Plan) Hops() (hops [][]Step) {
	for i, s := range p.Steps {
		if i == 0 || s.Export != p.Steps[i-1].Export || s.ID != p.Steps[i-1].ID {
			hops = append(hops, nil)
		}
		hops[len(hops)-1] = append(hops[len(hops)-1], s)
	}
	return hops
}

// An Operation is one thing that a rollout does, to several CRDs or policies side by side.
type Operation struct {
	// Name is that of a type in the package rollout.
	Name string
	// Steps are what it is done for. In upkeep, such as lifting a fence, a step has little more than its CRD's name.
	Steps    []Step
	Policies []PolicyStep
}

// A Scope holds the exports whose fences and bridges a run answers for, each with the CRDs that it could adopt.
type Scope map[string][]string

// Has reports whether a CRD, given with the export that has marked it, is in the scope.
func (s Scope) Has(name, owner string) bool {
	for export, ships := range s {
		if owner == export || owner == "" && slices.Contains(ships, name) {
			return true
		}
	}
	return false
}

// Waiting is the plan of an export in the mode Manual, which spec.approvedPlan does not name.
type Waiting struct {
	Export string `json:"export"`
	// ID is what approves it.
	ID       string             `json:"id"`
	To       release.ID         `json:"to"`
	Digest   string             `json:"digest"`
	Steps    []Step             `json:"steps"`
	Policies []PolicyStep       `json:"policies"`
	Findings []v1alpha1.Finding `json:"findings"`
	Message  string             `json:"message"`
}

// Retained is a CRD that stays from another release.
type Retained struct {
	Export string `json:"export"`
	CRD    string `json:"crd"`
	// ID is the release that wrote it.
	release.ID
}

// A GateReport says who uses the feature gates of one export.
type GateReport struct {
	Export string `json:"export"`
	v1alpha1.FeatureGatesStatus
}

// Only returns the parts of a plan for which keep holds. It is never nil, so that JSON has a list.
func Only[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(append([]T{}, items...), func(item T) bool { return !keep(item) })
}
