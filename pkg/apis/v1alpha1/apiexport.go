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
}
