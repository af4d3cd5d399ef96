package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CrdExtension says where the export of the same name comes from, and which of
// its releases the cluster's owner allows. Deleting it uninstalls nothing.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=crdext,categories=crdpm
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="an export's name has at most 63 characters"
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name=Channel,type=string,JSONPath=`.status.channel`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Source,type=string,JSONPath=`.spec.source`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type CrdExtension struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec CrdExtensionSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status CrdExtensionStatus `json:"status,omitzero"`
}

// CrdExtensionSpec is what the cluster's owner decides about an export.
type CrdExtensionSpec struct {
	// Source is the repository that holds the releases, as oci://host/repo.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Source string `json:"source"`

	// Channel is the channel to install. With auto, the experimental one is
	// chosen only where a requirement needs it, and is then never left.
	// Unset, it is the installed channel, or else standard.
	// +kubebuilder:validation:Enum=standard;experimental;auto
	// +kubebuilder:validation:MaxLength=16
	// +optional
	Channel string `json:"channel,omitempty"`

	// Version constrains the release, as in ">=1.1.0 <2". A three-part version
	// is a pin, and "1.2" is any 1.2.x.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Version string `json:"version,omitempty"`

	// UpgradePolicy chooses among the releases that suit everyone: the lowest,
	// the newest patch of the lowest minor, or the highest.
	// +kubebuilder:validation:Enum=Minimum;LatestPatch;Latest
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:default=Minimum
	// +optional
	UpgradePolicy string `json:"upgradePolicy,omitempty"`

	// Interval is how often the controller looks for new releases.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$`
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	// +kubebuilder:default="10m"
	// +optional
	Interval *metav1.Duration `json:"interval,omitempty"`

	// Accept lists losses of stored data that need not block a release. The
	// objects are backed up first.
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Accept []AcceptedLoss `json:"accept,omitempty"`
}

// AcceptedLoss lifts the block for one path of one CRD, and all below it.
type AcceptedLoss struct {
	// CRD is the definition's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	CRD string `json:"crd"`

	// Path is the field, such as ".spec.rules[].retry".
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Path string `json:"path"`

	// Version, if set, is the only release for which the loss is accepted.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	Version string `json:"version,omitempty"`
}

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

	// Requires names the exports that any release in the source requires. Those
	// are solved together with this one.
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=63
	// +optional
	Requires []string `json:"requires,omitempty"`

	// CRDs are the export's definitions in this cluster.
	// +kubebuilder:validation:MaxItems=2000
	// +optional
	CRDs []CRDStatus `json:"crds,omitempty"`

	// Findings are the first of the reasons for which releases were passed over,
	// and of the warnings about the one being installed.
	// +kubebuilder:validation:MaxItems=20
	// +optional
	Findings []Finding `json:"findings,omitempty"`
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

// CrdExtensionList is a list of CrdExtensions.
//
// +kubebuilder:object:root=true
type CrdExtensionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []CrdExtension `json:"items"`
}
