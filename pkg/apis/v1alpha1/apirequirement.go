package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// APIRequirement says what an implementation needs of an export. It ships in
// the implementation's chart in place of the CRDs. While it is satisfied, no
// release is installed that would break it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=apireq,categories=crdpm
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations="crdpm.dev/kinds-version=v0.2.0"
// +kubebuilder:printcolumn:name=Export,type=string,JSONPath=`.spec.export`
// +kubebuilder:printcolumn:name=Minimum,type=string,JSONPath=`.spec.minVersion`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type APIRequirement struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec APIRequirementSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status APIRequirementStatus `json:"status,omitzero"`
}

// APIRequirementSpec is a set of needs, all of which must hold.
type APIRequirementSpec struct {
	// Export is the name of the API, and of its CrdExtension.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Export string `json:"export"`

	// MinVersion is the lowest release that will do. Later majors meet it too.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	MinVersion string `json:"minVersion,omitempty"`

	// Constraint rules out further releases, as in "<1.5.0, !=1.2.0".
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Constraint string `json:"constraint,omitempty"`

	// Channel, if experimental, demands that channel. Standard is met by either.
	// +kubebuilder:validation:Enum=standard;experimental
	// +kubebuilder:validation:MaxLength=16
	// +optional
	Channel string `json:"channel,omitempty"`

	// Resources are the kinds that the implementation uses.
	// +kubebuilder:validation:MaxItems=128
	// +optional
	Resources []RequiredResource `json:"resources,omitempty"`
}

// RequiredResource is a kind, of which one served version must declare every field.
type RequiredResource struct {
	// Group is needed only where the export has the kind in several groups.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-a-z0-9.]*$`
	// +optional
	Group string `json:"group,omitempty"`

	// Kind is the resource's kind, such as HTTPRoute.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z][-A-Za-z0-9]*$`
	Kind string `json:"kind"`

	// Versions are the API versions that will do, any one of them. Unset, all do.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[a-z][-a-z0-9]*$`
	// +optional
	Versions []string `json:"versions,omitempty"`

	// Fields are paths such as ".spec.rules[].timeouts".
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=512
	// +optional
	Fields []string `json:"fields,omitempty"`

	// Optional lets the kind be absent. Where it is served, it must still fit.
	// +optional
	Optional bool `json:"optional,omitempty"`
}

// APIRequirementStatus says whether the cluster's CRDs satisfy the requirement.
type APIRequirementStatus struct {
	// ObservedGeneration is the generation that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions hold Ready, which is true while the live CRDs satisfy the
	// requirement, and Reconciling and Stalled while they are true.
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// BrokenUnder is set from when the requirement stops holding until it holds
	// again. It is a hash of the version, channel and digest that its CrdExtension asked for at the start of that.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	BrokenUnder string `json:"brokenUnder,omitempty"`
}

// APIRequirementList is a list of APIRequirements.
//
// +kubebuilder:object:root=true
type APIRequirementList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []APIRequirement `json:"items"`
}
