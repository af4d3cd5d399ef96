package v1alpha1

// FindingType says what a check found.
//
// +kubebuilder:validation:MaxLength=32
type FindingType string

// The findings about stored objects. The first three block, unless they are accepted.
const (
	// FindingPruned means that objects would lose a field.
	FindingPruned FindingType = "Pruned"
	// FindingMistyped means that objects would hold a value of the wrong type.
	FindingMistyped FindingType = "Mistyped"
	// FindingUnwritable means that even an update that leaves objects as they are would fail.
	FindingUnwritable FindingType = "Unwritable"
	// FindingUnconvertible means that a conversion's rule fails on objects. It always blocks.
	FindingUnconvertible FindingType = "Unconvertible"
	// FindingInvalid means that objects could still be updated, but not created anew.
	FindingInvalid FindingType = "Invalid"
	// FindingDefaultChanged means that objects may read differently, because a default changes.
	FindingDefaultChanged FindingType = "DefaultChanged"
	// FindingStatusPaused means that the status of objects cannot be written while the fence stands.
	FindingStatusPaused FindingType = "StatusPaused"
)

// The findings about those who use an API version that stops being served.
const (
	// FindingInUse means that a client watches it, or that a Helm release has objects of it. It blocks, unless it is accepted.
	FindingInUse FindingType = "InUse"
	// FindingAppliedThrough means that kubectl, Argo CD or Flux last applied objects through it. It never blocks.
	FindingAppliedThrough FindingType = "AppliedThrough"
	// FindingNotAsked means that some API server could not be asked who watches it. It never blocks.
	FindingNotAsked FindingType = "NotAsked"
)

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

// The findings of `crdpm check` alone. Each of them blocks.
const (
	// FindingDowngrade means that a manifest is of an earlier release than the cluster's CRD.
	FindingDowngrade FindingType = "Downgrade"
	// FindingRequirementBroken means that an APIRequirement which holds now would not.
	FindingRequirementBroken FindingType = "RequirementBroken"
	// FindingRejected means that a custom object among the manifests would be refused, or lose a field.
	FindingRejected FindingType = "Rejected"
	// FindingDeleted means that Helm would delete a CRD which a chart's templates no longer have. With no objects, it only warns.
	FindingDeleted FindingType = "Deleted"
)

// FindingAdopted tells what is left to do about the installer from which CRDs are taken over. It never blocks.
const FindingAdopted FindingType = "Adopted"

// FindingNotTried means that a plan had no right to the dry run of a write, without which nothing is applied,
// or that a check cannot try a new conversion webhook. It never blocks.
const FindingNotTried FindingType = "NotTried"

// FindingUnverified means that a release has no signature that spec.verify trusts.
// It blocks, but for what is installed already, which stays as it is.
const FindingUnverified FindingType = "Unverified"

// Finding is something that a check of a release against the cluster found.
type Finding struct {
	// Type says what was found.
	Type FindingType `json:"type"`

	// Blocking is true where the release cannot be installed because of it.
	Blocking bool `json:"blocking"`

	// Accepted is true where it would block, but for the CrdExtension's spec.accept.
	// +optional
	Accepted bool `json:"accepted,omitempty"`

	// Export is the export that was checked.
	// +kubebuilder:validation:MaxLength=63
	Export string `json:"export"`

	// Version is the release that was checked.
	// +kubebuilder:validation:MaxLength=128
	Version string `json:"version"`

	// Channel is the channel that was checked.
	// +kubebuilder:validation:MaxLength=16
	Channel string `json:"channel"`

	// CRD is the definition concerned. It is empty in a finding about an admission policy or a signature.
	// +kubebuilder:validation:MaxLength=253
	CRD string `json:"crd"`

	// APIVersion is the one that stops being served, in a finding about those who use it.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	APIVersion string `json:"apiVersion,omitempty"`

	// Path is the topmost field affected, in a finding about objects.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Path string `json:"path,omitempty"`

	// Count is the number of objects affected.
	// +optional
	Count int `json:"count,omitempty"`

	// Objects are the first few of them, as namespace/name.
	// +kubebuilder:validation:MaxItems=5
	// +kubebuilder:validation:items:MaxLength=320
	// +optional
	Objects []string `json:"objects,omitempty"`

	// Message says what is wrong and what can be done.
	// +kubebuilder:validation:MaxLength=4096
	Message string `json:"message"`
}
