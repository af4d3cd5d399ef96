package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const (
	// MemberLabel makes a Secret in the hub controller's namespace a member, and holds the member's name.
	MemberLabel = "crdpm.dev/cluster"
	// HubLabel is on each CrdExtension that a hub has made, and holds that hub's id.
	// On an APIDeployment, it stands in for the id of the hub.
	HubLabel = "crdpm.dev/hub"
	// RollCallAnnotation on a CrdExtension has its controller look at the export, and repeat the value in status.rollCall.
	RollCallAnnotation = "crdpm.dev/roll-call"
	// MaxMembers is how many members one APIDeployment may select, so that its status fits etcd.
	MaxMembers = 2000
)

// APIDeployment rolls one release of the export of the same name over the
// members of a fleet, once each of them has found that it fits. Deleting it
// changes no member.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=apideploy,categories=crdpm
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations="crdpm.dev/kinds-version=v0.2.0"
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="an export's name has at most 63 characters"
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name=Channel,type=string,JSONPath=`.status.channel`,priority=1
// +kubebuilder:printcolumn:name=Wave,type=string,JSONPath=`.status.wave`
// +kubebuilder:printcolumn:name=Done,type=string,JSONPath=`.status.done`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type APIDeployment struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec APIDeploymentSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status APIDeploymentStatus `json:"status,omitzero"`
}

// APIDeploymentSpec says what the members get, and in which order.
type APIDeploymentSpec struct {
	// Template is the spec of each member's CrdExtension. The hub pins it to one release.
	// +kubebuilder:validation:XValidation:rule="!has(self.preview)",message="the hub sets preview itself"
	// +kubebuilder:validation:XValidation:rule="!has(self.suspend) || !self.suspend",message="set the APIDeployment's own spec.suspend instead"
	// +kubebuilder:validation:XValidation:rule="self.mode in ['Manage', 'Manual']",message="mode must be Manage or Manual"
	Template CrdExtensionSpec `json:"template"`

	// Waves go in order. A member belongs to the first that selects it, or to none.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.name == b.name))",message="each wave needs a name of its own"
	Waves []Wave `json:"waves"`

	// Suspend stops the hub from writing to members. One that is being updated finishes.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// TolerateIgnored lets the rollout go on when it breaks a requirement that the template keeps from steering.
	// +optional
	TolerateIgnored bool `json:"tolerateIgnored,omitempty"`
}

// Wave is some members that are updated together.
type Wave struct {
	// Name is what the status calls it.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-A-Za-z0-9_.]*$`
	Name string `json:"name"`

	// Selector matches the labels of the members' Secrets. {} matches all.
	Selector metav1.LabelSelector `json:"selector"`

	// Soak is how long each member must have been steady before the next wave starts.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$`
	// +kubebuilder:validation:XValidation:rule="duration(self) <= duration('8760h')",message="must be at most a year"
	// +optional
	Soak *metav1.Duration `json:"soak,omitempty"`

	// MaxConcurrent is how many members are updated at once. Unset, all of the wave are.
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxConcurrent int32 `json:"maxConcurrent,omitempty"`
}

// APIDeploymentStatus is how far the rollout has come. It is all that the hub remembers.
type APIDeploymentStatus struct {
	// ObservedGeneration is the generation that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions hold Ready, which is true while every member is done, and
	// Reconciling and Stalled while they are true.
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Version is the release that the template was resolved to.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Version string `json:"version,omitempty"`

	// Channel is its channel.
	// +kubebuilder:validation:MaxLength=16
	// +optional
	Channel string `json:"channel,omitempty"`

	// Digest is its digest.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Digest string `json:"digest,omitempty"`

	// Template is a hash of the template that was resolved.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	Template string `json:"template,omitempty"`

	// Completed is true once the release has been through every wave. Only then does the hub look for a newer one.
	// +optional
	Completed bool `json:"completed,omitempty"`

	// Wave is the one whose turn it is.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Wave string `json:"wave,omitempty"`

	// Done counts the members that are done, and all of them, as in "3/10".
	// +kubebuilder:validation:MaxLength=16
	// +optional
	Done string `json:"done,omitempty"`

	// Members are those that a wave selects, by wave and then by name.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=2000
	// +optional
	Members []MemberStatus `json:"members,omitempty"`
}

// MemberState is where a member stands in a rollout.
//
// +kubebuilder:validation:Enum=Pending;Blocked;Updating;Done;Unreachable
type MemberState string

// The states of a member.
const (
	MemberPending     MemberState = "Pending"
	MemberBlocked     MemberState = "Blocked"
	MemberUpdating    MemberState = "Updating"
	MemberDone        MemberState = "Done"
	MemberUnreachable MemberState = "Unreachable"
)

// MemberStatus is one member of a rollout.
type MemberStatus struct {
	// Name is the value of its Secret's label crdpm.dev/cluster.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// Wave is the one that it belongs to.
	// +kubebuilder:validation:MaxLength=63
	Wave string `json:"wave"`

	// Version is the release that it has installed.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Version string `json:"version,omitempty"`

	// State is where it stands.
	State MemberState `json:"state"`

	// Message says why. Where very many members have one, only the first are kept.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	Message string `json:"message,omitempty"`

	// Soak is set while it is steady, if its wave has a soak.
	// +optional
	Soak *Soak `json:"soak,omitempty"`
}

// Soak is for how long the hub has known a member to be steady.
type Soak struct {
	// Since is when the hub first saw that, by the hub's clock.
	Since metav1.MicroTime `json:"since"`

	// SteadySince is what the member said then. If it says anything else, it has faltered meanwhile.
	SteadySince metav1.MicroTime `json:"steadySince"`
}

// APIDeploymentList is a list of APIDeployments.
//
// +kubebuilder:object:root=true
type APIDeploymentList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []APIDeployment `json:"items"`
}
