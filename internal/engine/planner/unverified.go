package planner

import (
	"maps"
	"slices"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/internal/source"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// A release that fails spec.verify never becomes one of an export's candidates,
// so nothing in the engine can believe or download it. Only the solver hears of
// it, as a stand-in that is struck out, to say who loses by it.

// rejection returns why a version fails spec.verify, or nil.
func (x *export) rejection(version release.Version) *source.Rejected {
	if i := slices.IndexFunc(x.listing.Rejected, func(r source.Rejected) bool { return r.Version == version }); i >= 0 {
		return &x.listing.Rejected[i]
	}
	return nil
}

// withStandIns returns the export as the solver gets it. What is installed has no
// stand-in: to the solver the source has lost it, so it stays and is never written.
func (x *export) withStandIns(struck bool) solver.Export {
	e := x.forSolver()
	if len(x.listing.Rejected) == 0 {
		return e
	}
	// The solver reads retractions from the highest release, which may be a stand-in.
	terms := release.Terms{Retracts: x.retracts()}
	e.Candidates, e.Struck = slices.Clone(e.Candidates), maps.Clone(e.Struck)
	for _, r := range x.listing.Rejected {
		for _, channel := range r.Claims {
			if x.installed != nil && x.installed.ID == channel.ID {
				continue
			}
			e.Candidates = append(e.Candidates, release.Candidate{
				ID:     channel.ID,
				Digest: r.Digest,
				CRDs:   ownFacts(channel.CRDs),
				Terms:  terms,
			})
			if struck {
				e.Struck[channel.ID] = solver.Obstacle{Reason: r.Reason, Remedy: r.Remedy}
			}
		}
	}
	return e
}

// ownFacts keeps of a summary what bears on its own release alone. The solver
// would take a hash or a group for that of other releases' CRDs too.
func ownFacts(crds []release.CRD) []release.CRD {
	plain := make([]release.CRD, len(crds))
	for i, c := range crds {
		plain[i] = release.CRD{Name: c.Name, Group: crd.Group(c.Name), Kind: c.Kind, Versions: c.Versions}
	}
	return plain
}

// unverified returns a finding for each release that fails spec.verify and
// matters: it stays installed, it would be selected, or somebody loses by it.
func (q *question) unverified(result *solver.Result) (findings []plan.Finding) {
	if !slices.ContainsFunc(q.exports, func(x *export) bool { return len(x.listing.Rejected) > 0 }) {
		return nil
	}
	told := map[plan.Subject]bool{}
	block := func(export string, id release.ID) bool {
		x, about := q.export(export), plan.Subject{Export: export, ID: id}
		r := x.rejection(id.Version)
		if r != nil && !told[about] && (x.installed == nil || x.installed.ID != id) {
			told[about] = true
			findings = append(findings, about.Block(v1alpha1.FindingUnverified, "%s. To use it, %s.", r.Reason, r.Remedy))
		}
		return r != nil
	}

	for _, s := range result.Selected {
		if r := q.export(s.Export).rejection(s.Version); r != nil {
			findings = append(findings, plan.Subject{Export: s.Export, ID: s.ID}.Warn(v1alpha1.FindingUnverified,
				"it stays installed, but is not repaired, since %s. To change that, %s.", r.Reason, r.Remedy))
		}
	}
	for _, conflict := range slices.Concat(result.Held, result.Unsatisfied) {
		for export, id := range conflict.Struck() {
			if block(export, id) {
				break // The conflict's message names the rest.
			}
		}
	}
	lenient := solver.Problem{Requirements: q.requirements, Kubernetes: q.server}
	for _, x := range q.exports {
		lenient.Exports = append(lenient.Exports, x.withStandIns(false))
	}
	// The answer does not hang on this one, which only the solver's budget can fail.
	if otherwise, err := solver.Solve(lenient); err == nil {
		for _, hop := range otherwise.Hops {
			block(hop.Export, hop.ID)
		}
	}
	return findings
}
