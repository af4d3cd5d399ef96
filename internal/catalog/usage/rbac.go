package usage

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/internal/text/suggest"
	"github.com/crdpm/crdpm/pkg/release"
)

// A sign is how strongly a rule shows that a program needs a kind.
type sign int

const (
	noSign sign = iota
	// covered is by a wildcard over the kind's group.
	covered
	// used is by name, without the verb watch or only through a subresource.
	used
	watched
)

// An access is the strongest sign of a kind, and the roles that give it.
type access struct {
	sign  sign
	roles []string
}

func (a access) String() string {
	roles := text.List(a.roles, 3)
	switch a.sign {
	case watched:
		return "May be watched: " + roles + "."
	case used:
		return "May be read or written, but not watched: " + roles + "."
	default:
		return "Covered by a wildcard over its group: " + roles + "."
	}
}

// rights holds the access to each CRD, by name.
type rights map[string]access

func (r rights) grant(crd *release.CRD, s sign, role string) {
	switch a := r[crd.Name]; {
	case s > a.sign:
		r[crd.Name] = access{s, []string{role}}
	case s == a.sign && !slices.Contains(a.roles, role):
		r[crd.Name] = access{s, append(a.roles, role)}
	}
}

// readRights goes through the Roles and ClusterRoles. One that is not bound counts too, since it may be bound elsewhere.
func (c *chart) readRights() rights {
	var (
		all   = rights{}
		bound []string
		roles = map[string]bool{}
	)
	for _, o := range c.rbac("RoleBinding") {
		var binding rbacv1.RoleBinding
		if err := o.DecodeKnown(&binding); err != nil {
			c.warn(err)
		} else if slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool { return s.Kind == rbacv1.ServiceAccountKind }) {
			bound = append(bound, binding.RoleRef.Kind+" "+binding.RoleRef.Name)
		}
	}
	for _, o := range c.rbac("Role") {
		var role rbacv1.ClusterRole
		name := o.Kind + " " + o.Name
		roles[name] = true
		if err := o.DecodeKnown(&role); err != nil {
			c.warn(err)
			continue
		}
		if isForPeople(role.Labels) && !slices.Contains(bound, name) {
			continue
		}
		if role.AggregationRule != nil {
			c.gap("%s gathers the rules of other roles, which may be outside the manifests.", name)
		}
		for _, rule := range role.Rules {
			c.readRule(all, name, rule)
		}
	}
	for _, name := range bound {
		if !roles[name] && name != "ClusterRole system:auth-delegator" && name != "Role extension-apiserver-authentication-reader" {
			c.gap("A ServiceAccount is bound to %s, whose rules are not in the manifests.", name)
		}
	}
	return all
}

// rbac returns the objects of a kind, and of its twin for the whole cluster.
func (c *chart) rbac(kind string) []manifest.Object {
	return slices.DeleteFunc(slices.Clone(c.Objects), func(o manifest.Object) bool {
		return !strings.HasPrefix(o.APIVersion, rbacv1.GroupName+"/") || strings.TrimPrefix(o.Kind, "Cluster") != kind
	})
}

// isForPeople reports whether a role extends one of Kubernetes' user-facing roles.
func isForPeople(labels map[string]string) bool {
	return slices.ContainsFunc([]string{"view", "edit", "admin"}, func(role string) bool {
		return labels[rbacv1.GroupName+"/aggregate-to-"+role] == "true"
	})
}

func (c *chart) readRule(all rights, role string, rule rbacv1.PolicyRule) {
	watches := slices.Contains(rule.Verbs, "watch") || slices.Contains(rule.Verbs, rbacv1.VerbAll)
	for _, group := range rule.APIGroups {
		crds := c.in(group)
		if group == rbacv1.APIGroupAll {
			crds = c.crds
		}
		if len(crds) == 0 {
			continue
		}
		for _, resource := range rule.Resources {
			plural, _, isSubresource := strings.Cut(resource, "/")
			if plural == rbacv1.ResourceAll && group == rbacv1.APIGroupAll {
				c.gap("%s has a rule for every resource of every group, which does not tell what the program uses.", role)
				continue
			}
			var plurals []string
			for _, crd := range crds {
				own, _, _ := strings.Cut(crd.Name, ".")
				switch plurals = append(plurals, own); {
				case plural == rbacv1.ResourceAll:
					all.grant(crd, covered, role)
				case plural != own:
				case watches && !isSubresource:
					all.grant(crd, watched, role)
				default:
					all.grant(crd, used, role)
				}
			}
			if group != rbacv1.APIGroupAll && plural != rbacv1.ResourceAll && !slices.Contains(plurals, plural) {
				c.gap("Left out, since no release in the source has it: %s.%s, which %s names%s", plural, group, role,
					cmp.Or(suggest.Hint(plural, plurals), "."))
			}
		}
	}
}
