package v1alpha1

// RegistryAccess is how a source is reached. The controller reads its Secrets
// from its own namespace, on each run. The CLI uses its user's credentials and flags instead.
type RegistryAccess struct {
	// PullSecretRef names a Secret of the type kubernetes.io/dockerconfigjson.
	// +optional
	PullSecretRef *SecretReference `json:"pullSecretRef,omitempty"`

	// CASecretRef names a Secret whose ca.crt signs the registry's certificate.
	// +optional
	CASecretRef *SecretReference `json:"caSecretRef,omitempty"`

	// PlainHTTP does without TLS.
	// +optional
	PlainHTTP bool `json:"plainHTTP,omitempty"`
}

// SecretReference names a Secret of the controller's namespace.
type SecretReference struct {
	// Name is the Secret's.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
}
