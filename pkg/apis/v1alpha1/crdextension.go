package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CrdExtension says where the export of the same name comes from, and which of
// its releases the cluster's owner allows. Deleting it uninstalls nothing.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=crdext,categories=crdpm
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations="crdpm.dev/kinds-version=v0.2.0"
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
	// Source is where the releases come from: oci://HOST/REPOSITORY with releases or with a chart,
	// the URL of a Git repository, or a chart of a chart repository as helm+https://HOST/PATH/CHART.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Source string `json:"source"`

	SourceTerms `json:",inline"`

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

	// Digest, if set, is the one that the release which version pins must have, or else it is not installed.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Digest string `json:"digest,omitempty"`

	// Preview has the controller judge a release in status.preview, and changes nothing else.
	// +optional
	Preview *Preview `json:"preview,omitempty"`

	// RollbackFrom lets version pin a release below the installed one. It has
	// effect only while it is the installed version, such as v1.3.0.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	RollbackFrom string `json:"rollbackFrom,omitempty"`

	// UpgradePolicy chooses among the releases that suit everyone: the lowest,
	// the newest patch of the lowest minor, or the highest.
	// +kubebuilder:validation:Enum=Minimum;LatestPatch;Latest
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:default=Minimum
	// +optional
	UpgradePolicy string `json:"upgradePolicy,omitempty"`

	// Mode says who decides. Manage installs the selection, Manual does so once
	// approvedPlan names it, and Observe only judges what something else installed.
	// With Preview the CrdExtension counts as absent, but for its preview.
	// +kubebuilder:validation:Enum=Manage;Manual;Observe;Preview
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:default=Manage
	// +optional
	Mode Mode `json:"mode,omitempty"`

	// ApprovedPlan is the id of the plan that may be applied in the mode Manual.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	ApprovedPlan string `json:"approvedPlan,omitempty"`

	// Suspend stops every write for this export. Requirements are still judged.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// Interval is how often the controller looks for new releases.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$`
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	// +kubebuilder:default="10m"
	// +optional
	Interval *metav1.Duration `json:"interval,omitempty"`

	// Groups are the API groups that the export may ship. Unset, it may ship any but crdpm.dev.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	Groups []string `json:"groups,omitempty"`

	// Adopt takes over CRDs that something else installed, at the release that they are at.
	// +optional
	Adopt bool `json:"adopt,omitempty"`

	// AssumeInstalled is the release of such CRDs, where nothing else identifies them.
	// +optional
	AssumeInstalled *InstalledRelease `json:"assumeInstalled,omitempty"`

	// Guard has the cluster deny deleting the CRDs, and changing them other than through crdpm.
	// +kubebuilder:default=true
	// +optional
	Guard *bool `json:"guard,omitempty"`

	// ApplyPolicies also applies the admission policies that the release carries.
	// +optional
	ApplyPolicies bool `json:"applyPolicies,omitempty"`

	// FeatureGates open and close parts of the experimental channel, by name. An
	// admission policy denies new uses of those that are false. The others are open.
	// +kubebuilder:validation:MaxProperties=256
	// +optional
	FeatureGates map[string]bool `json:"featureGates,omitempty"`

	// Accept lists what need not block a release: losses of stored data, whose
	// objects are backed up first, and API versions that go while they are in use.
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Accept []AcceptedLoss `json:"accept,omitempty"`

	// RequirementNamespaceSelector picks the namespaces whose requirements steer
	// the selection. Those of the others are only judged. Unset, all steer.
	// +optional
	RequirementNamespaceSelector *NamespaceSelector `json:"requirementNamespaceSelector,omitempty"`

	// IgnoreRequirements are only judged too. Each is a namespace/name.
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=317
	// +kubebuilder:validation:items:Pattern=`^[-a-z0-9]+/[-a-z0-9.]+$`
	// +optional
	IgnoreRequirements []string `json:"ignoreRequirements,omitempty"`

	// ConversionWebhook is where this cluster runs the publisher's conversion webhook.
	// +optional
	ConversionWebhook *ConversionWebhook `json:"conversionWebhook,omitempty"`

	// Registry is how the source is reached.
	// +optional
	Registry *RegistryAccess `json:"registry,omitempty"`

	// Verify, if set, rules out every release that is not signed as it says.
	// +optional
	Verify *Verify `json:"verify,omitempty"`

	// Conversions say how fields have moved. Those of a CRD stand in for all that its publisher gives.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Conversions []Conversion `json:"conversions,omitempty"`
}

// Mode says who decides what is installed.
type Mode string

// The modes.
const (
	ModeManage  Mode = "Manage"
	ModeManual  Mode = "Manual"
	ModeObserve Mode = "Observe"
	ModePreview Mode = "Preview"
)

// InstalledRelease names one channel of one release.
type InstalledRelease struct {
	// Version is the release, such as v1.1.0.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Version string `json:"version"`

	// Channel is its channel. Unset, the CRDs' fields tell.
	// +kubebuilder:validation:Enum=standard;experimental
	// +kubebuilder:validation:MaxLength=16
	// +optional
	Channel string `json:"channel,omitempty"`
}

// NamespaceSelector is a label selector of bounded size.
//
// +structType=atomic
type NamespaceSelector struct {
	// MatchLabels are labels that a namespace must have.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	MatchLabels map[string]LabelValue `json:"matchLabels,omitempty"`

	// MatchExpressions must all hold too.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	MatchExpressions []LabelExpression `json:"matchExpressions,omitempty"`
}

// LabelValue is the value of a label.
//
// +kubebuilder:validation:MaxLength=63
type LabelValue string

// LabelExpression tests one label.
type LabelExpression struct {
	// Key is the label.
	// +kubebuilder:validation:MaxLength=317
	Key string `json:"key"`

	// Operator relates the label to the values.
	// +kubebuilder:validation:Enum=In;NotIn;Exists;DoesNotExist
	// +kubebuilder:validation:MaxLength=16
	Operator string `json:"operator"`

	// Values are for In and NotIn.
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=63
	// +optional
	Values []string `json:"values,omitempty"`
}

// ConversionWebhook replaces the published clientConfig of each CRD that converts by webhook.
//
// +kubebuilder:validation:XValidation:rule="has(self.service) != has(self.url)",message="give either service or url"
type ConversionWebhook struct {
	// Service is the webhook's, in this cluster.
	// +optional
	Service *WebhookService `json:"service,omitempty"`

	// URL is the webhook's address, where it runs elsewhere.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^https://`
	// +optional
	URL string `json:"url,omitempty"`

	// CABundle signs the webhook's certificate. Unset, the one in the live CRD is kept.
	// +kubebuilder:validation:MaxLength=65536
	// +optional
	CABundle []byte `json:"caBundle,omitempty"`
}

// WebhookService is a Service that leads to a webhook.
type WebhookService struct {
	// Namespace is the Service's.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace"`

	// Name is the Service's.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// Path is that of the requests. Unset, it is the published one.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Path string `json:"path,omitempty"`

	// Port is the Service's. Unset, it is the published one.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	Port int32 `json:"port,omitempty"`
}

// AcceptedLoss lifts the block for one path of one CRD and all below it, or for one of its API versions.
//
// +kubebuilder:validation:XValidation:rule="has(self.path) != has(self.apiVersion)",message="give either path or apiVersion"
type AcceptedLoss struct {
	// CRD is the definition's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	CRD string `json:"crd"`

	// Path is the field, such as ".spec.rules[].retry".
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Path string `json:"path,omitempty"`

	// APIVersion, such as "v1alpha2", may stop being served although it is in use.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	APIVersion string `json:"apiVersion,omitempty"`

	// Version, if set, is the only release for which the loss is accepted.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	Version string `json:"version,omitempty"`
}

// CrdExtensionList is a list of CrdExtensions.
//
// +kubebuilder:object:root=true
type CrdExtensionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []CrdExtension `json:"items"`
}
