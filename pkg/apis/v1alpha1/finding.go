package v1alpha1

// FindingType says what a check found.
//
// +kubebuilder:validation:MaxLength=32
type FindingType string

// The findings about a CRD itself. Each of them blocks.
const (
	// FindingRefused means that the API server would not accept the CRD.
	FindingRefused FindingType = "Refused"
	// FindingTooLarge means that etcd could not store the CRD.
	FindingTooLarge FindingType = "TooLarge"
	// FindingNameConflict means that another CRD of the group has one of its names.
	FindingNameConflict FindingType = "NameConflict"
	// FindingNotAllowed means that an export may not ship such a CRD.
	FindingNotAllowed FindingType = "NotAllowed"
	// FindingUnmanaged means that something else installed the CRD.
	FindingUnmanaged FindingType = "Unmanaged"
)

// Finding is something that a check of a release against the cluster found.
type Finding struct {
	// Type says what was found.
	Type FindingType `json:"type"`

	// Blocking is true where the release cannot be installed because of it.
	Blocking bool `json:"blocking"`

	// Export is the export that was checked.
	// +kubebuilder:validation:MaxLength=63
	Export string `json:"export"`

	// Version is the release that was checked.
	// +kubebuilder:validation:MaxLength=128
	Version string `json:"version"`

	// Channel is the channel that was checked.
	// +kubebuilder:validation:MaxLength=16
	Channel string `json:"channel"`

	// CRD is the definition concerned.
	// +kubebuilder:validation:MaxLength=253
	CRD string `json:"crd"`

	// Message says what is wrong and what can be done.
	// +kubebuilder:validation:MaxLength=4096
	Message string `json:"message"`
}
