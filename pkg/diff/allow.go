package diff

import (
	"regexp"
	"slices"

	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
)

// Allow returns the changes, with a reason on each breaking one that may pass the
// compatibility gate. That is one which the publisher has reviewed, or the removal of
// what Kubernetes' deprecation policy does not protect in the CRDs as they were before.
func Allow(changes []Change, before []bundle.CRD, reviewed []release.Allowance) []Change {
	changes = slices.Clone(changes)
	for i, c := range changes {
		if c.Severity != Breaking {
			continue
		}
		if at := slices.IndexFunc(reviewed, c.IsAllowedBy); at >= 0 {
			changes[i].Allowed = reviewed[at].Reason
		} else if at := slices.IndexFunc(before, func(crd bundle.CRD) bool { return crd.Name == c.CRD }); at >= 0 {
			changes[i].Allowed = c.byPolicy(&before[at].Spec)
		}
	}
	return changes
}

// Refused returns the breaking changes that are not allowed.
func Refused(changes []Change) []Change {
	return slices.DeleteFunc(Only(Breaking, changes), func(c Change) bool { return c.Allowed != "" })
}

// IsAllowedBy reports whether an allowance names the very place of the change. None covers
// what lies below it, or an entry for a CRD's names would let all its fields go.
func (c Change) IsAllowedBy(a release.Allowance) bool {
	return a.CRD == c.CRD && a.Path == c.Path && (a.APIVersion == c.Version || a.APIVersion == "" && a.Path != "")
}

func (c Change) byPolicy(was *spec) (reason string) {
	switch c.Type {
	case VersionRemoved, VersionUnserved:
		versions, _ := index(was)
		if v := versions[c.Version]; v != nil {
			return mayGo(v)
		}
	case CRDRemoved:
		if !slices.ContainsFunc(was.Versions, func(v version) bool { return v.Served && mayGo(&v) == "" }) {
			return "each of its API versions was alpha or deprecated"
		}
	}
	return ""
}

var alpha = regexp.MustCompile(`^v\d+alpha\d+$`)

func mayGo(v *version) (reason string) {
	switch {
	case v.Deprecated:
		return "the API version was deprecated"
	case alpha.MatchString(v.Name):
		return "an alpha API version may go in any release"
	}
	return ""
}
