package v1alpha1

import apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

// Preview names a release that the controller is to judge, and not to install.
type Preview struct {
	// Version is the release, such as v1.3.0.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Version string `json:"version"`

	// Channel is its channel. Unset, spec.channel decides.
	// +kubebuilder:validation:Enum=standard;experimental
	// +kubebuilder:validation:MaxLength=16
	// +optional
	Channel string `json:"channel,omitempty"`

	// Digest, if set, is the one that the release must have.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Digest string `json:"digest,omitempty"`

	// Spec, if set, is a whole spec by which the release is judged, in place of this one.
	// +kubebuilder:validation:Type=object
	// +optional
	Spec *apiextensionsv1.JSON `json:"spec,omitempty"`
}

// Verdict is the answer to a preview.
//
// +kubebuilder:validation:Enum=Passed;Blocked;Unknown
type Verdict string

// The verdicts.
const (
	// VerdictPassed means that the release would be installed.
	VerdictPassed Verdict = "Passed"
	// VerdictBlocked means that it would not, until somebody acts.
	VerdictBlocked Verdict = "Blocked"
	// VerdictUnknown means that the check has failed, or waits for the CrdExtension of a required export. It is tried again.
	VerdictUnknown Verdict = "Unknown"
)

// PreviewStatus says what would come of installing the release of spec.preview.
type PreviewStatus struct {
	// ObservedGeneration is the generation that the verdict is about.
	ObservedGeneration int64 `json:"observedGeneration"`

	// Verdict is Passed where the release would be installed, Blocked where it would not, and Unknown where the check has failed or waits for another CrdExtension.
	Verdict Verdict `json:"verdict"`

	// Message says why.
	// +kubebuilder:validation:MaxLength=8192
	Message string `json:"message"`

	// Installed is the release that the check started from, whoever installed it.
	// +optional
	Installed *InstalledRelease `json:"installed,omitempty"`

	// Findings are the first of those about the release.
	// +kubebuilder:validation:MaxItems=20
	// +optional
	Findings []Finding `json:"findings,omitempty"`
}
