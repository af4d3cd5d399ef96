package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CrdExtensionStatus is what is installed, and what stands in the way of more.
type CrdExtensionStatus struct {
	// ObservedGeneration is the generation that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions hold Ready, which is true once the selected release is
	// installed; Migrated; and Reconciling and Stalled while they are true.
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Version is the installed release.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Version string `json:"version,omitempty"`

	// Channel is the installed channel.
	// +kubebuilder:validation:MaxLength=16
	// +optional
	Channel string `json:"channel,omitempty"`

	// Digest is that of the installed release.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Digest string `json:"digest,omitempty"`

	// Plan waits for approval, in the mode Manual.
	// +optional
	Plan *PlanStatus `json:"plan,omitempty"`

	// Preview is the verdict on spec.preview.
	// +optional
	Preview *PreviewStatus `json:"preview,omitempty"`

	// BrokenRequirements are the first of those that have stopped holding under the present pin. Those that steer come first.
	// +kubebuilder:validation:MaxItems=20
	// +optional
	BrokenRequirements []BrokenRequirement `json:"brokenRequirements,omitempty"`

	// SteadySince is since when the export has been ready and migrated without
	// a break, with no broken requirement that steers. It is unset while that is not so.
	// +optional
	SteadySince *metav1.MicroTime `json:"steadySince,omitempty"`

	// RollCall is what the annotation crdpm.dev/roll-call was when the controller last looked at the export.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	RollCall string `json:"rollCall,omitempty"`

	// Requires names the exports that any release which was read requires. Those
	// are solved together with this one.
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=63
	// +optional
	Requires []string `json:"requires,omitempty"`

	// CRDs are the export's definitions in this cluster.
	// +kubebuilder:validation:MaxItems=2000
	// +optional
	CRDs []CRDStatus `json:"crds,omitempty"`

	// FeatureGates is set on the experimental channel, where the spec names any.
	// +optional
	FeatureGates *FeatureGatesStatus `json:"featureGates,omitempty"`

	// Findings are the first of the reasons for which releases were passed over,
	// and of the warnings about the one being installed.
	// +kubebuilder:validation:MaxItems=20
	// +optional
	Findings []Finding `json:"findings,omitempty"`
}

// BrokenRequirement is an APIRequirement that held, and no longer does.
type BrokenRequirement struct {
	// Requirement is its namespace/name.
	// +kubebuilder:validation:MaxLength=317
	Requirement string `json:"requirement"`

	// Ignored is true where it is only judged, and does not steer.
	// +optional
	Ignored bool `json:"ignored,omitempty"`
}

// PlanStatus is a plan that waits for approval. `crdpm plan` shows it in full.
type PlanStatus struct {
	// ID approves the plan when it is put into spec.approvedPlan.
	// +kubebuilder:validation:MaxLength=128
	ID string `json:"id"`

	// Version is the release that it leads to.
	// +kubebuilder:validation:MaxLength=128
	Version string `json:"version"`

	// Channel is the channel that it leads to.
	// +kubebuilder:validation:MaxLength=16
	Channel string `json:"channel"`

	// Digest is that of the release.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Digest string `json:"digest,omitempty"`
}

// CRDStatus is one installed CustomResourceDefinition.
type CRDStatus struct {
	// Name is the definition's name.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Version is the release that it came from.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Version string `json:"version,omitempty"`

	// Retained is true where the installed release did not write it: it stays
	// from an earlier one.
	// +optional
	Retained bool `json:"retained,omitempty"`

	// ServedVersions are the API versions that clients can use.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=63
	// +optional
	ServedVersions []string `json:"servedVersions,omitempty"`

	// StoredVersions are the API versions in which objects may be stored.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=63
	// +optional
	StoredVersions []string `json:"storedVersions,omitempty"`

	// Fenced are the first of the fields that cannot be newly set for now,
	// because an upgrade is about to drop them.
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:items:MaxLength=1024
	// +optional
	Fenced []string `json:"fenced,omitempty"`
}
