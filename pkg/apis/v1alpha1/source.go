package v1alpha1

import apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

// SourceTerms say how releases are made of a Git repository's tags, or of a chart's versions.
// Where the export's name or its source is that of a recipe, the recipe supplies those that are left out.
type SourceTerms struct {
	// Git is for a source that is a Git repository.
	// +optional
	Git *GitTerms `json:"git,omitempty"`

	// Helm is for a source that is a chart, and for a path of a Git repository that holds one.
	// +optional
	Helm *HelmTerms `json:"helm,omitempty"`

	// CRDs narrows each release to some of its CRDs, for a source that also bundles another's API.
	// +optional
	CRDs *CRDSelector `json:"crds,omitempty"`

	// Releases is what the owner knows of the releases. It is no part of their digests.
	// +optional
	Releases *ReleaseTerms `json:"releases,omitempty"`
}

// GitTerms say where a repository has its CRDs.
type GitTerms struct {
	// Standard lists folders or files. At each tag, the first that holds CRDs is the standard channel.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=512
	// +optional
	Standard []string `json:"standard,omitempty"`

	// Experimental is the same for the experimental channel, which a tag may lack.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=512
	// +optional
	Experimental []string `json:"experimental,omitempty"`

	// TagPrefix is what tags have before the version, such as "client/".
	// +kubebuilder:validation:MaxLength=128
	// +optional
	TagPrefix string `json:"tagPrefix,omitempty"`

	// Patches add what the project's installer adds to those files, such as a conversion webhook.
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Patches []CRDPatch `json:"patches,omitempty"`

	// SecretRef names a Secret with username and password, or for SSH with identity and known_hosts. It may also have ca.crt.
	// +optional
	SecretRef *SecretReference `json:"secretRef,omitempty"`
}

// CRDPatch changes some CRDs of some releases.
type CRDPatch struct {
	// CRDs are globs on their names.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=253
	CRDs []string `json:"crds"`

	// Version is a constraint on the releases. Unset, all are patched.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Version string `json:"version,omitempty"`

	// Merge is a JSON merge patch of the manifest.
	// +kubebuilder:validation:Type=object
	Merge apiextensionsv1.JSON `json:"merge"`
}

// HelmTerms say how a chart is rendered.
type HelmTerms struct {
	// Values override the chart's own.
	// +kubebuilder:validation:Type=object
	// +optional
	Values *apiextensionsv1.JSON `json:"values,omitempty"`

	// ReleaseName is what the templates see as the release's name. Unset, it is the chart's name.
	// +kubebuilder:validation:MaxLength=53
	// +optional
	ReleaseName string `json:"releaseName,omitempty"`

	// Namespace is what they see as its namespace. Unset, it is default.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// SecretRef names a Secret with username and password, or for a registry one of the type
	// kubernetes.io/dockerconfigjson. It may also have ca.crt.
	// +optional
	SecretRef *SecretReference `json:"secretRef,omitempty"`
}

// CRDSelector picks CRDs by globs on their names, such as "*.keda.sh".
type CRDSelector struct {
	// Include, if set, keeps only the CRDs that match.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=253
	// +optional
	Include []string `json:"include,omitempty"`

	// Exclude drops those that match.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=253
	// +optional
	Exclude []string `json:"exclude,omitempty"`
}

// ReleaseTerms stand in for what a publisher would say in an APIExport.
type ReleaseTerms struct {
	// VersionAnnotation is the annotation in which the project's CRDs note their release.
	// +kubebuilder:validation:MaxLength=317
	// +optional
	VersionAnnotation string `json:"versionAnnotation,omitempty"`

	// Skip lists constraints, such as "<1.0.0". A version that meets any of them is passed over.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	Skip []string `json:"skip,omitzero"`

	// Needs says which Kubernetes the releases need. The first entry that fits a release counts.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Needs []KubernetesNeed `json:"needs,omitempty"`
}

// KubernetesNeed is the Kubernetes that some releases need.
type KubernetesNeed struct {
	// Version is a constraint on the releases.
	// +kubebuilder:validation:MaxLength=256
	Version string `json:"version"`

	// Channel narrows the entry to one channel.
	// +kubebuilder:validation:Enum=standard;experimental
	// +kubebuilder:validation:MaxLength=16
	// +optional
	Channel string `json:"channel,omitempty"`

	// Kubernetes is a constraint on the server's version.
	// +kubebuilder:validation:MaxLength=256
	Kubernetes string `json:"kubernetes"`
}
