package controller

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/crdpm/crdpm/internal/admission/guard"
	"github.com/crdpm/crdpm/internal/admission/policy"
	"github.com/crdpm/crdpm/internal/convert/webhook"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// ownRights hold no wildcard, and no right to delete but Secrets of its own namespace, where a backup replaces an earlier one.
func (d Deployment) ownRights() []runtime.Object {
	own := v1alpha1.GroupVersion.Group
	atHome := d.namespacedRole(
		rule("", []string{"secrets"}, "get", "list", "watch", "create", "delete"),
		rbacv1.PolicyRule{
			APIGroups:     []string{""},
			Resources:     []string{"secrets"},
			ResourceNames: []string{webhook.SecretName},
			Verbs:         []string{"update"},
		},
		rule(coordinationv1.GroupName, []string{"leases"}, "get", "create", "update"),
		rule("", []string{"events"}, "create", "patch"), // Leader election uses the older API.
	)
	return append(atHome, d.clusterRole(name, append(kube.MetricsRules(),
		rule(apiextensionsv1.GroupName, []string{"customresourcedefinitions"}, "get", "list", "watch", "create", "patch"),
		rule(apiextensionsv1.GroupName, []string{"customresourcedefinitions/status"}, "patch"),
		rule("", []string{"namespaces"}, "get", "list", "watch"),
		rule(own, []string{"crdextensions", "apirequirements", "apideployments"}, "get", "list", "watch"),
		rule(own, []string{"crdextensions/status", "apirequirements/status", "apideployments/status"}, "patch"),
		rule("events.k8s.io", []string{"events"}, "create", "patch"),
		rule(webhook.Probes.Group, []string{webhook.Probes.Resource}, "create"),
		rbacv1.PolicyRule{
			APIGroups:     []string{admissionv1.GroupName},
			Resources:     []string{policy.Binding.Resource().Resource},
			ResourceNames: []string{webhook.PolicyName},
			Verbs:         []string{"get", "create", "patch"},
		},
		rbacv1.PolicyRule{
			APIGroups:     []string{admissionv1.GroupName},
			Resources:     policyResources(),
			ResourceNames: []string{guard.Name},
			Verbs:         []string{"get"},
		},
	)...)...)
}

// RightsFor returns the ClusterRole and binding that let the controller read
// and rewrite the custom objects of an export's API groups.
func (d Deployment) RightsFor(export string, groups []string) []runtime.Object {
	return d.clusterRole(name+":export:"+export, rbacv1.PolicyRule{
		APIGroups: groups,
		Resources: []string{"*"},
		Verbs:     []string{"get", "list", "watch", "patch"},
	})
}

// policyRights are apart, since whoever writes admission policies can refuse any request in the cluster.
func (d Deployment) policyRights() []runtime.Object {
	return d.clusterRole(name+":policies", rule(admissionv1.GroupName, policyResources(), "get", "list", "create", "patch", "delete"))
}

func policyResources() []string {
	return []string{policy.Policy.Resource().Resource, policy.Binding.Resource().Resource}
}

// askFor says what is missing in one line, and then prints the role and binding
// that grant it. The extension is the one being told, and may be nil.
func (d Deployment) askFor(missing *cluster.RightsError, extension *v1alpha1.CrdExtension) string {
	what, rights := "manage admission policies", d.policyRights()
	switch {
	case missing.Metrics:
		what, rights = "read the API server's metrics. It "+missing.Error(), d.clusterRole(name+":metrics", kube.MetricsRules()...)
	case !missing.Policies:
		// The role replaces any of its name, so it must keep the export's other groups.
		groups := []string{missing.Group}
		if extension != nil && extension.Name == missing.Export {
			for _, installed := range extension.Status.CRDs {
				groups = append(groups, crd.Group(installed.Name))
			}
		}
		slices.Sort(groups)
		what = "read and patch the objects of " + missing.Group
		rights = d.RightsFor(missing.Export, slices.Compact(groups))
	}
	message := fmt.Sprintf("For %s, the controller needs the right to %s.\nIt carries on once this is applied:\n", missing.Export, what)
	for _, object := range rights {
		document, _ := yaml.Marshal(object) // Roles and bindings hold nothing but strings.
		message += "---\n" + string(document)
	}
	return message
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
	return clusterRoleFor(d.subjects(), role, rules...)
}

func clusterRoleFor(subjects []rbacv1.Subject, role string, rules ...rbacv1.PolicyRule) []runtime.Object {
	meta := metav1.ObjectMeta{Name: role, Labels: guard.Labels()}
	ref := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role}
	return []runtime.Object{
		&rbacv1.ClusterRole{TypeMeta: rbacKind("ClusterRole"), ObjectMeta: meta, Rules: rules},
		&rbacv1.ClusterRoleBinding{TypeMeta: rbacKind("ClusterRoleBinding"), ObjectMeta: meta, RoleRef: ref, Subjects: subjects},
	}
}

func (d Deployment) namespacedRole(rules ...rbacv1.PolicyRule) []runtime.Object {
	ref := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name}
	return []runtime.Object{
		&rbacv1.Role{TypeMeta: rbacKind("Role"), ObjectMeta: d.meta(), Rules: rules},
		&rbacv1.RoleBinding{TypeMeta: rbacKind("RoleBinding"), ObjectMeta: d.meta(), RoleRef: ref, Subjects: d.subjects()},
	}
}
