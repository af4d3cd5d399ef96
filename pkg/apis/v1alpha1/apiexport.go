package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// APIExport describes one release of a set of CRDs. It is a file in the
// publisher's repository, read by `crdpm publish`, and is never put in a cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=`.spec.version`
type APIExport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec APIExportSpec `json:"spec"`
}

// APIExportSpec is the content of a release.
type APIExportSpec struct {
	// Version is the release's semantic version, such as v1.4.0.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Version string `json:"version"`

	// Channels are the editions of the release: one or both.
	Channels ExportChannels `json:"channels"`

	// Kubernetes constrains the server's version, as in ">=1.30".
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Kubernetes string `json:"kubernetes,omitempty"`

	// VersionAnnotation is the annotation in which the publisher's own manifests
	// note their release. It identifies CRDs that something else installed.
	// +kubebuilder:validation:MaxLength=317
	// +optional
	VersionAnnotation string `json:"versionAnnotation,omitempty"`

	// Requires is what the release needs of other exports.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Requires []Dependency `json:"requires,omitempty"`

	// Retracts are releases that should not be installed. Only those of the
	// highest release that is no pre-release count, so each repeats the list.
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Retracts []Retraction `json:"retracts,omitempty"`

	// FeatureGates name parts of the experimental channel. Whatever else it has
	// beyond the standard channel falls under the gate Experimental.
	// +kubebuilder:validation:MaxItems=256
	// +optional
	FeatureGates []FeatureGate `json:"featureGates,omitempty"`

	// Conversions say how fields have moved, so that an upgrade can move them in stored objects.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Conversions []Conversion `json:"conversions,omitempty"`

	// AllowBreaking lets single reviewed changes through the compatibility gate.
	// +kubebuilder:validation:MaxItems=1024
	// +optional
	AllowBreaking []AllowedBreak `json:"allowBreaking,omitempty"`
}

// AllowedBreak names the place of a breaking change, as `crdpm publish` and `crdpm diff` print it.
type AllowedBreak struct {
	// CRD is its name, such as widgets.example.com.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	CRD string `json:"crd"`

	// APIVersion is such as v1. Without it, a path stands for that field in every version.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	APIVersion string `json:"apiVersion,omitempty"`

	// Path is the field. Without it, the entry is for a change outside the schema, such as a removed version.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Path string `json:"path,omitempty"`

	// Reason is published with the release, and `crdpm show` prints it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Reason string `json:"reason"`
}

// Dependency is what a release needs of another export.
type Dependency struct {
	APIRequirementSpec `json:",inline"`

	// Source suggests where to get it. Only a CrdExtension decides that.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Source string `json:"source,omitempty"`
}

// Retraction withdraws a release.
type Retraction struct {
	// Version is the release.
	// +kubebuilder:validation:MaxLength=64
	Version string `json:"version"`

	// Reason is told to whoever would otherwise get it.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Reason string `json:"reason,omitempty"`
}

// ExportChannels says where the manifests of each channel are.
//
// +kubebuilder:validation:MinProperties=1
type ExportChannels struct {
	// Standard is the edition that stays compatible.
	// +optional
	Standard *ExportChannel `json:"standard,omitempty"`

	// Experimental is the edition with everything, including what may yet change.
	// +optional
	Experimental *ExportChannel `json:"experimental,omitempty"`
}

// ExportChannel is one edition of a release.
type ExportChannel struct {
	// Paths are files and folders of manifests, relative to this file.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:items:MinLength=1
	Paths []string `json:"paths"`

	// Kubernetes stands in for the release's own constraint.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Kubernetes string `json:"kubernetes,omitempty"`
}
