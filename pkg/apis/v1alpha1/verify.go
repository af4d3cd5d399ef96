package v1alpha1

// Verify says who must have signed a release with cosign. A signature by any
// one of the keys or identities suffices.
//
// +kubebuilder:validation:XValidation:rule="has(self.publicKeys) || has(self.keyless)",message="give publicKeys or keyless, or leave verify out"
// +kubebuilder:validation:XValidation:rule="has(self.keyless) == has(self.trustedRoot)",message="keyless and trustedRoot go together"
type Verify struct {
	// PublicKeys are ECDSA, RSA or Ed25519 keys, each in PEM.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=4096
	// +optional
	PublicKeys []string `json:"publicKeys,omitempty"`

	// Keyless are identities that sign with certificates from Sigstore.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +optional
	Keyless []Identity `json:"keyless,omitempty"`

	// TrustedRoot is the text of the trusted_root.json of the Sigstore instance
	// that vouches for those identities. It is never fetched.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=131072
	// +optional
	TrustedRoot string `json:"trustedRoot,omitempty"`
}

// Identity is whom a signing certificate names.
//
// +kubebuilder:validation:XValidation:rule="has(self.subject) != has(self.subjectRegexp)",message="give either subject or subjectRegexp"
type Identity struct {
	// Issuer is the URL of the OIDC provider.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Issuer string `json:"issuer"`

	// Subject is the e-mail address or URI of the signer.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Subject string `json:"subject,omitempty"`

	// SubjectRegexp must match the whole subject. It is for a workflow whose URI
	// ends in the tag of each release.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	SubjectRegexp string `json:"subjectRegexp,omitempty"`
}
