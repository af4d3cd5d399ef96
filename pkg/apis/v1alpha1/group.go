// Package v1alpha1 holds the kinds of crdpm.dev. An export has one name
// in all of them: that of its APIExport, its CrdExtension and its
// APIDeployment, and the spec.export of its APIRequirements.
//
// +kubebuilder:object:generate=true
// +groupName=crdpm.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

//go:generate go tool controller-gen object crd paths=. output:crd:dir=../../../internal/kinds/crds

// GroupVersion is the API group and version of the kinds.
var GroupVersion = schema.GroupVersion{Group: "crdpm.dev", Version: "v1alpha1"}

// AddToScheme registers the kinds that live in a cluster.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&CrdExtension{}, &CrdExtensionList{}, &APIRequirement{}, &APIRequirementList{}, &APIDeployment{}, &APIDeploymentList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// The condition types of the cluster kinds, as kstatus defines them. Ready is
// always present; the others only while they are true.
const (
	ConditionReady       = "Ready"
	ConditionReconciling = "Reconciling"
	ConditionStalled     = "Stalled"
)

// ReasonWaiting is that of a requirement which is not ready, and is not told of anything in its way.
const ReasonWaiting = "Waiting"

// ConditionMigrated says of a CrdExtension with something installed whether
// its objects depend on no older API version. Ready does not wait for it.
const ConditionMigrated = "Migrated"

// ConditionGuarded is present, and false, on a CrdExtension that asks for the
// guard in a cluster where that is known to be off.
const ConditionGuarded = "Guarded"
