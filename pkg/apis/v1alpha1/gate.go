package v1alpha1

// FeatureGate names a part of the experimental channel, so that a cluster's
// owner can open or close it by itself. Entries of one name make one gate.
type FeatureGate struct {
	// Name is the gate's, such as HTTPRouteRetry.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// CRD is the name of a definition in the experimental channel.
	// +kubebuilder:validation:MaxLength=253
	CRD string `json:"crd"`

	// Paths are its fields, such as ".spec.rules[].retry". Without any, it is the whole CRD.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=1024
	// +optional
	Paths []string `json:"paths,omitempty"`
}

// FeatureGatesStatus says who uses the experimental channel.
type FeatureGatesStatus struct {
	// Gates are those of the installed release. There are none where the objects could not be counted.
	// +kubebuilder:validation:MaxItems=257
	// +optional
	Gates []GateStatus `json:"gates,omitempty"`

	// StandardIsFree is true where no object uses a gate, and a plan for the
	// standard channel of the installed release passes every check.
	StandardIsFree bool `json:"standardIsFree"`

	// Message says that, or what stands in the way.
	// +kubebuilder:validation:MaxLength=4096
	Message string `json:"message"`
}

// GateStatus is one feature gate, and who uses it.
type GateStatus struct {
	// Name is the gate's.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// Open is false where new uses are denied.
	Open bool `json:"open"`

	// Count is the number of objects that use it.
	Count int `json:"count"`

	// Objects are the first few of them, as "Kind namespace/name".
	// +kubebuilder:validation:MaxItems=5
	// +kubebuilder:validation:items:MaxLength=384
	// +optional
	Objects []string `json:"objects,omitempty"`
}
