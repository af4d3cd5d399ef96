package v1alpha1

// Conversion says how the fields of a CRD move, so that stored objects can follow.
type Conversion struct {
	// CRD is the definition's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	CRD string `json:"crd"`

	// From is the API version that has the old fields.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z][-a-z0-9]*$`
	From string `json:"from"`

	// To is the API version that has the new ones. It may be the same.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z][-a-z0-9]*$`
	To string `json:"to"`

	// ServeOld keeps serving the old API version, through the controller's conversion webhook.
	// +optional
	ServeOld bool `json:"serveOld,omitempty"`

	// Rules apply in order, each to the result of those before it.
	// +kubebuilder:validation:MaxItems=128
	// +optional
	Rules []ConversionRule `json:"rules,omitempty"`
}

// ConversionRule moves one field, if it is there.
type ConversionRule struct {
	// From is the old path, such as ".spec.rules[].tls".
	// +kubebuilder:validation:MaxLength=512
	From string `json:"from"`

	// To is the new path. It leads through the same lists and maps.
	// +kubebuilder:validation:MaxLength=512
	To string `json:"to"`

	// Value is CEL that makes the new value of the old, which is self.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Value string `json:"value,omitempty"`

	// Reverse is CEL that makes the old value of the new. With serveOld, a value needs it.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Reverse string `json:"reverse,omitempty"`
}
