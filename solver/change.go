package solver

import (
	"maps"
	"slices"

	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// A wayOut is the cheapest set of changes to what bears on one export, after
// which a candidate of it suits everyone.
type wayOut struct {
	Export string
	// Target is that candidate. It is zero for an installed release that is unknown.
	Target release.ID
	// Changes has an entry for each cause that Target fails.
	Changes []change
	// GivesUp is "upgrade" or "rollback" where it comes down to keeping what is installed.
	GivesUp string
}

// A change relaxes one cause so that the target passes it.
type change struct {
	cause
	// Instead replaces the resource of a needsResource. If it is nil, the resource has to go.
	Instead *release.Resource
	// Since is the first release that has Instead.
	Since release.Version
	// Server is the version of Kubernetes to move to.
	Server release.Version
	// Gates are the feature gates to open.
	Gates []string
}

// apply returns the problem with the changes made. It leaves the given one as it is.
func (w *wayOut) apply(problem Problem) Problem {
	problem.Exports = slices.Clone(problem.Exports)
	problem.Requirements = slices.Clone(problem.Requirements)
	x := &problem.Exports[slices.IndexFunc(problem.Exports, func(x Export) bool { return x.Name == w.Export })]
	for _, c := range w.Changes {
		switch c.Kind {
		case specVersion, uninvited, isRetracted:
			x.Version = pin(w.Target.Version)
		case specChannel:
			x.Channel = w.Target.Channel
		case unfitForServer:
			problem.Kubernetes = c.Server
		case isStruck:
			x.Struck = maps.Clone(x.Struck)
			delete(x.Struck, c.Candidate)
		case needsGate:
			x.open(c.Gates)
		case isFrozen:
			x.Frozen = nil
		default:
			i := slices.IndexFunc(problem.Requirements, func(r Requirement) bool { return byNamespaceAndName(&r, c.Requirement) == 0 })
			c.applyTo(&problem.Requirements[i].Need, w.Target)
		}
	}
	return problem
}

func (c *change) applyTo(need *release.Need, target release.ID) {
	switch c.Kind {
	case needsVersion:
		need.MinVersion = target.Version
	case needsConstraint:
		if target.IsZero() {
			need.Constraint = release.Constraint{}
		} else {
			need.Constraint = widened(need.Constraint, target.Version)
		}
	case needsChannel:
		need.Channel = ""
	case needsResource:
		i := slices.IndexFunc(need.Resources, c.Resource.Equal)
		need.Resources = slices.Delete(slices.Clone(need.Resources), i, i+1)
		if c.Instead != nil {
			need.Resources = slices.Insert(need.Resources, i, *c.Instead)
		}
	}
}

// dropped returns the fields of the resource that its replacement does without.
func (c *change) dropped() []fieldpath.Path {
	if len(c.Instead.Fields) == len(c.Resource.Fields) {
		return nil
	}
	return filter(c.Resource.Fields, func(path fieldpath.Path) bool {
		return !slices.ContainsFunc(c.Instead.Fields, func(kept fieldpath.Path) bool { return slices.Equal(kept, path) })
	})
}
