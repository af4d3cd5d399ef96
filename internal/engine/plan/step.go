package plan

import (
	"github.com/crdpm/crdpm/internal/admission/gate"
	"github.com/crdpm/crdpm/internal/admission/policy"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/pkg/diff"
	"github.com/crdpm/crdpm/pkg/release"
)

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

	// Before is what the step was checked against, and nil for Create. Target is what it writes.
	Before *live.CRD `json:"-"`
	Target *live.CRD `json:"-"`
	// MarksOnly is set for a Mark of a CRD that stays at the release that it is from.
	MarksOnly bool `json:"-"`
	// Accept are the losses that the owner accepts.
	Accept []Acceptance `json:"-"`
	// Move is nil where objects stay as they are.
	Move *Move `json:"-"`
	// Inspection is that of an Update from Before, if that is a CRD of the cluster.
	Inspection *Inspection `json:"-"`
	// BacksUp is set where the scan has met objects that the step will back up.
	BacksUp bool `json:"-"`
}

// An Action is what a Step does to its CRD, or a PolicyStep to its policy.
type Action string

// The actions.
const (
	Create Action = "Create"
	Update Action = "Update"
	// Mark changes only labels and annotations: the spec is the release's already.
	Mark Action = "Mark"
	// Remove is only ever done to an admission policy that crdpm wrote.
	Remove Action = "Remove"
)

// A Write is one release going to one CRD.
type Write struct {
	Export, CRD string
	release.ID
}

// Write returns the one that the step makes.
func (s Step) Write() Write { return Write{s.Export, s.CRD, s.ID} }

// Subject returns what a finding about the step is about.
func (s Step) Subject() Subject { return Subject{s.Export, s.ID, s.CRD} }

// GoesBack reports whether the step takes its CRD to an earlier release.
func (s Step) GoesBack() bool { return !s.From.IsZero() && s.From.Version.Compare(s.Version) > 0 }

// NeedsFence reports whether the step prunes or mistypes values that could be written meanwhile.
func (s Step) NeedsFence() bool { return len(s.Fence) > 0 }

// DropsWebhook reports whether the step takes the CRD's conversion webhook away.
func (s Step) DropsWebhook() bool {
	if s.Action != Update {
		return false
	}
	_, dropped := scan.Base(s.Before.Definition, s.Target.Definition)
	return dropped
}

// TriesWebhook reports whether the step moves storage behind a conversion webhook that has yet to prove itself.
func (s Step) TriesWebhook() bool {
	if s.Before == nil || s.MarksOnly || s.Target.Webhook() == nil {
		return false
	}
	// The scan has listed the objects through a webhook that is in place. The controller's may
	// still have new rules, or have been put there by a run that ended before its drain did.
	to := s.Before.Version(s.Target.Storage().Name)
	proven := s.Before.Webhook() != nil && to != nil && to.Served && !s.Target.ServesOld()
	return s.Before.Storage().Name != s.Target.Storage().Name && !proven
}

// A PolicyStep writes or removes one admission policy or binding.
type PolicyStep struct {
	Export string `json:"export"`
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	// Action is Create, Update or Remove.
	Action Action `json:"action"`

	Object policy.Object `json:"-"`
}

// ClosesGates reports whether the policy is the one for the export's feature gates.
func (s PolicyStep) ClosesGates() bool {
	return s.Action != Remove && s.Name == gate.PolicyName(s.Export)
}
