package solver_test

import (
	"slices"

	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// Here the oracle judges whether a conflict is real.

// standing returns whether a choice is in question at all when a conflict is judged.
func (t *turn) standing(conflict *solver.Conflict, x *solver.Export, c choice) bool {
	if conflict.Requirement == nil && x.Name == conflict.Export {
		return c.Candidate != nil
	}
	return c.Candidate != nil || t.held[x.Name] || !t.asked(x)
}

// possible reports whether an assignment passes some causes of a conflict, whatever else it fails.
func (t *turn) possible(conflict *solver.Conflict, causes []solver.Evidence) bool {
	return nil != t.assignments(func(x *solver.Export, c choice) bool {
		return t.standing(conflict, x, c) && every(causes, func(e solver.Evidence) bool { return e.Export != x.Name || t.passesCause(x, c, e.Cause()) })
	}, func(from, to string) bool {
		return slices.ContainsFunc(causes, func(e solver.Evidence) bool {
			return e.Kind == solver.Requires && e.Export == from && e.Dependency == to
		})
	})
}

func (t *turn) passesCause(x *solver.Export, c choice, cause solver.Cause) bool {
	switch r := cause.Requirement; cause.Kind {
	case solver.NeedsExport:
		return c.after != nil
	case solver.NeedsVersion:
		return meets(c.after, release.Need{MinVersion: r.MinVersion})
	case solver.NeedsConstraint:
		return meets(c.after, release.Need{Constraint: r.Constraint})
	case solver.NeedsChannel:
		return meets(c.after, release.Need{Channel: r.Channel})
	case solver.NeedsResource:
		if c.after == nil {
			return false
		}
		// What a release ships is as new as it is, and its version is a cause of its own.
		shipped := c.Candidate != nil && slices.ContainsFunc(c.CRDs, func(crd release.CRD) bool { return cause.Resource.Names(&crd) })
		kept := c.Candidate == nil || t.isInstalled(x, c)
		return offers(c.after, *cause.Resource, r.MinVersion) || shipped && offers(c.after, *cause.Resource, release.Version{}) ||
			kept && offers(c.after, *cause.Resource, c.after.Version)
	case solver.Held:
		return c.Candidate == nil || !t.held[x.Name]
	case solver.Requires:
		return true
	case solver.Retracted:
		return t.passes(x, c, cause.Kind) || c.Version != cause.Candidate.Version
	case solver.Struck:
		return t.passes(x, c, cause.Kind) || c.ID != cause.Candidate
	default:
		return t.passes(x, c, cause.Kind)
	}
}

// possibleWith reports whether what a conflict is about can be had beside some requirements and all terms.
func (t *turn) possibleWith(conflict *solver.Conflict, others []*solver.Requirement) bool {
	var requirements []solver.Requirement
	for _, r := range append(slices.Clone(others), conflict.Requirement) {
		if r != nil {
			requirements = append(requirements, *r)
		}
	}
	return nil != t.assignments(func(x *solver.Export, c choice) bool {
		stays := t.held[x.Name] && (conflict.Requirement != nil || x.Name != conflict.Export)
		return t.standing(conflict, x, c) && t.allows(x, c) && t.suits(x, c, requirements) && (!stays || c.Candidate == nil)
	}, nil)
}
