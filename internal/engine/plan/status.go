package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/admission/gate"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

// Status is what a cluster has, and whom that satisfies. Its lists are sorted by name.
type Status struct {
	Exports      []ExportStatus      `json:"exports"`
	Requirements []RequirementStatus `json:"requirements"`

	// Clients is set only where they were looked for.
	Clients *Clients `json:"clients,omitempty"`

	// Live are the CRDs that it goes by.
	Live live.View `json:"-"`
}

// ExportStatus is what is installed of one export.
type ExportStatus struct {
	Export string `json:"export"`
	// Version is zero where nothing is installed.
	Version release.Version      `json:"version,omitzero"`
	Channel release.Channel      `json:"channel,omitempty"`
	Digest  string               `json:"digest,omitempty"`
	CRDs    []v1alpha1.CRDStatus `json:"crds"`
	// Converting names the CRDs that are under a bridge, in the middle of a conversion.
	Converting []string `json:"converting,omitempty"`
	// Deleting names the CRDs that are being deleted, along with their objects.
	Deleting []string `json:"deleting,omitempty"`
	// Requires names the exports that any of its releases requires. Only a plan knows them.
	Requires []string `json:"requires,omitempty"`
	// Conditions are those of its CrdExtension, if the cluster has one.
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// FeatureGates is set only where the gates' users were counted.
	FeatureGates *v1alpha1.FeatureGatesStatus `json:"featureGates,omitempty"`

	// GatesInForce is nil where the cluster has no policy for the export's feature gates.
	GatesInForce *gate.Record `json:"-"`
}

// RequirementStatus says whether the live CRDs satisfy a requirement.
type RequirementStatus struct {
	// Requirement is its namespace/name.
	Requirement string `json:"requirement"`
	Export      string `json:"export"`
	Satisfied   bool   `json:"satisfied"`
	// Invalid is set where its spec makes no sense.
	Invalid bool `json:"invalid,omitempty"`
	// Ignored is set where it is only judged, and does not steer.
	Ignored bool   `json:"ignored,omitempty"`
	Message string `json:"message"`
}

// OK reports whether every requirement that steers is satisfied, no
// CrdExtension says that it is not ready, and no CRD is being deleted.
func (s *Status) OK() bool {
	return !slices.ContainsFunc(s.Requirements, func(r RequirementStatus) bool { return !r.Satisfied && !r.Ignored }) &&
		!slices.ContainsFunc(s.Exports, func(x ExportStatus) bool {
			return meta.IsStatusConditionFalse(x.Conditions, v1alpha1.ConditionReady) || len(x.Deleting) > 0
		})
}

// CRDs returns those of its exports.
func (s *Status) CRDs() (crds []*live.CRD) {
	for _, x := range s.Exports {
		for _, c := range x.CRDs {
			crds = append(crds, s.Live[c.Name])
		}
	}
	return crds
}

// Installed returns the installed candidate of an export, or the zero ID.
func (s *Status) Installed(export string) release.ID {
	for _, x := range s.Exports {
		if x.Export == export {
			return release.ID{Version: x.Version, Channel: x.Channel}
		}
	}
	return release.ID{}
}
