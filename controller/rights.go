package controller

import (
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// ownRights hold no wildcard, and no right to delete anything.
func (d Deployment) ownRights() []runtime.Object {
	own := v1alpha1.GroupVersion.Group
	return append(d.namespacedRole(rule("", []string{"secrets"}, "get", "list", "create")), d.clusterRole(name,
		rule(apiextensionsv1.GroupName, []string{"customresourcedefinitions"}, "get", "list", "watch", "create", "patch"),
		rule(apiextensionsv1.GroupName, []string{"customresourcedefinitions/status"}, "patch"),
		rule(own, []string{"crdextensions", "apirequirements"}, "get", "list", "watch"),
		rule(own, []string{"crdextensions/status", "apirequirements/status"}, "patch"),
		rule("events.k8s.io", []string{"events"}, "create", "patch"),
	)...)
}

// RightsFor returns the ClusterRole and binding that let the controller read
// and rewrite the custom objects of an export's API groups.
func (d Deployment) RightsFor(export string, groups []string) []runtime.Object {
	return d.clusterRole(name+":export:"+export, rbacv1.PolicyRule{APIGroups: groups, Resources: []string{"*"}, Verbs: []string{"get", "list", "patch"}})
}

func rule(group string, resources []string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: resources, Verbs: verbs}
}

func rbacKind(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}
}

func (d Deployment) subjects() []rbacv1.Subject {
	return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: name, Namespace: d.namespace()}}
}

func (d Deployment) clusterRole(role string, rules ...rbacv1.PolicyRule) []runtime.Object {
	meta, ref := metav1.ObjectMeta{Name: role, Labels: labels()}, rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role}
	return []runtime.Object{
		&rbacv1.ClusterRole{TypeMeta: rbacKind("ClusterRole"), ObjectMeta: meta, Rules: rules},
		&rbacv1.ClusterRoleBinding{TypeMeta: rbacKind("ClusterRoleBinding"), ObjectMeta: meta, RoleRef: ref, Subjects: d.subjects()},
	}
}

func (d Deployment) namespacedRole(rules ...rbacv1.PolicyRule) []runtime.Object {
	ref := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name}
	return []runtime.Object{
		&rbacv1.Role{TypeMeta: rbacKind("Role"), ObjectMeta: d.meta(), Rules: rules},
		&rbacv1.RoleBinding{TypeMeta: rbacKind("RoleBinding"), ObjectMeta: d.meta(), RoleRef: ref, Subjects: d.subjects()},
	}
}
