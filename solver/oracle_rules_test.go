package solver_test

import (
	"cmp"
	"maps"
	"slices"

	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// These are the tests that the oracle puts to a single choice.

func install(in *solver.Installed, c *release.Candidate) *solver.Installed {
	live := map[string]solver.LiveCRD{}
	if in != nil {
		for _, crd := range in.CRDs {
			live[crd.Name] = crd
		}
	}
	for i := range c.CRDs {
		live[c.CRDs[i].Name] = solver.LiveCRD{CRD: &c.CRDs[i], From: c.Version}
	}
	return &solver.Installed{ID: c.ID, CRDs: slices.Collect(maps.Values(live))}
}

func meets(in *solver.Installed, need release.Need) bool {
	return in != nil && in.Version.Reaches(need.MinVersion) && within(need.Constraint, in.Version) &&
		(need.Channel != release.Experimental || in.Channel == release.Experimental) &&
		every(need.Resources, func(r release.Resource) bool { return offers(in, r, need.MinVersion) })
}

func within(constraint release.Constraint, version release.Version) bool {
	return constraint.IsZero() || !version.IsZero() && constraint.Allows(version)
}

func offers(in *solver.Installed, r release.Resource, minimum release.Version) bool {
	var served []solver.LiveCRD
	for _, live := range in.CRDs {
		if r.Names(live.CRD) && len(live.Served()) > 0 {
			served = append(served, live)
		}
	}
	if len(served) != 1 {
		return len(served) == 0 && r.Optional
	}
	return r.Fits(served[0].CRD) && (r.Optional || served[0].From.Reaches(minimum))
}

// allows applies the tests that hold whatever is required.
func (t *turn) allows(x *solver.Export, c choice) bool {
	return every([]solver.CauseKind{
		solver.SpecVersion, solver.Floor, solver.SpecChannel, solver.Prerelease, solver.Retracted, solver.Kubernetes, solver.Struck, solver.Frozen,
	}, func(kind solver.CauseKind) bool { return t.passes(x, c, kind) })
}

func (t *turn) passes(x *solver.Export, c choice, kind solver.CauseKind) bool {
	if c.Candidate == nil {
		return true
	}
	in, exempt := t.now[x.Name], t.isInstalled(x, c)
	switch kind {
	case solver.SpecVersion:
		return within(x.Version, c.Version)
	case solver.Floor:
		return in == nil || c.Version.Compare(in.Version) >= 0
	case solver.SpecChannel:
		if in != nil && in.Channel == release.Experimental && x.Channel != release.Standard {
			return c.Channel == release.Experimental
		}
		return x.Channel == solver.Auto || cmp.Or(c.Channel, release.Standard) == cmp.Or(x.Channel, release.Standard)
	case solver.Prerelease:
		return exempt || !c.Version.IsPrerelease() || x.Version.Invites(c.Version)
	case solver.Retracted:
		return exempt || x.Version.Pins(c.Version) || !retracted(x, c.Version)
	case solver.Kubernetes:
		return exempt || t.server.IsZero() || c.Kubernetes.Allows(t.server)
	case solver.Struck:
		_, struck := x.Struck[c.ID]
		return !struck
	default:
		return x.Frozen == nil
	}
}

func retracted(x *solver.Export, version release.Version) bool {
	var highest release.Candidate
	for _, c := range x.Candidates {
		if !c.Version.IsPrerelease() && c.Version.Compare(highest.Version) > 0 {
			highest = c
		}
	}
	return slices.ContainsFunc(highest.Retracts, func(r release.Retraction) bool { return r.Version == version })
}
