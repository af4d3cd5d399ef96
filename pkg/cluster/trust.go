package cluster

import (
	"context"
	"maps"
	"slices"

	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
	"github.com/crdpm/crdpm/solver"
)

// A release that fails spec.verify never becomes one of an export's candidates,
// so nothing in the engine can believe or download it. Only the solver hears of
// it, as a stand-in that is struck out, to say who loses by it.

// verify leaves in the listing only what passes spec.verify, or may.
func (x *export) verify(ctx context.Context, repair bool) (err error) {
	if x.signers == nil {
		return nil
	}
	l := &x.listing
	if l.Releases, err = x.trusted(ctx, l.Releases, repair); err != nil {
		return err
	}
	l.Bad = slices.DeleteFunc(l.Bad, func(b *registry.BadTag) bool { return x.registry.Unsigned(ctx, b, x.signers) })
	for _, r := range x.rejected {
		if r.Bad != nil {
			l.Bad = append(l.Bad, r.Bad)
		}
	}
	slices.SortFunc(l.Bad, func(a, b *registry.BadTag) int { return a.Version.Compare(b.Version) })
	x.rejected = slices.DeleteFunc(x.rejected, func(r registry.Rejection) bool { return r.Bad != nil })
	return nil
}

// trusted returns the releases that pass spec.verify, and notes the others.
func (x *export) trusted(ctx context.Context, releases []*registry.Release, repair bool) (trusted []*registry.Release, err error) {
	if trusted, x.rejected, err = x.registry.Verify(ctx, releases, x.signers); err == nil || !repair {
		return trusted, err
	}
	// A repair selects nothing new, so it need not wait for the signatures of what is new.
	for _, r := range releases {
		passed, rejected, err := x.registry.Verify(ctx, []*registry.Release{r}, x.signers)
		if err != nil {
			rejected = []registry.Rejection{{Release: r, Reason: "its signatures cannot be read", Remedy: "bring the registry back"}}
		}
		trusted = append(trusted, passed...)
		x.rejected = append(x.rejected, rejected...)
	}
	return trusted, ctx.Err()
}

// rejection returns why a version fails spec.verify, or nil.
func (x *export) rejection(version release.Version) *registry.Rejection {
	if i := slices.IndexFunc(x.rejected, func(r registry.Rejection) bool { return r.Version == version }); i >= 0 {
		return &x.rejected[i]
	}
	return nil
}

// withStandIns returns the export as the solver gets it. What is installed has no
// stand-in: to the solver the source has lost it, so it stays and is never written.
func (x *export) withStandIns(struck bool) solver.Export {
	e := x.Export
	if len(x.rejected) == 0 {
		return e
	}
	// The solver reads retractions from the highest release, which may be a stand-in.
	var terms release.Terms
	for _, c := range x.Candidates {
		if !c.Version.IsPrerelease() {
			terms.Retracts = c.Retracts
		}
	}
	e.Candidates, e.Struck = slices.Clone(e.Candidates), maps.Clone(e.Struck)
	for _, r := range x.rejected {
		for _, channel := range r.Channels {
			if x.Installed != nil && x.Installed.ID == channel.ID {
				continue
			}
			e.Candidates = append(e.Candidates, release.Candidate{
				ID:     channel.ID,
				Digest: r.Digest,
				CRDs:   disarmed(channel.CRDs),
				Terms:  terms,
			})
			if struck {
				e.Struck[channel.ID] = solver.Obstacle{Reason: r.Reason, Remedy: r.Remedy}
			}
		}
	}
	return e
}

// disarmed keeps of a summary what bears on its own release alone. The solver
// would take a hash or a group for that of other releases' CRDs too.
func disarmed(crds []release.CRD) []release.CRD {
	plain := make([]release.CRD, len(crds))
	for i, c := range crds {
		plain[i] = release.CRD{Name: c.Name, Group: crd.Group(c.Name), Kind: c.Kind, Versions: c.Versions}
	}
	return plain
}

// unverified returns a finding for each release that fails spec.verify and
// matters: it stays installed, it would be selected, or somebody loses by it.
func (q *question) unverified(result *solver.Result) (findings []v1alpha1.Finding) {
	if !slices.ContainsFunc(q.exports, func(x *export) bool { return len(x.rejected) > 0 }) {
		return nil
	}
	told := map[subject]bool{}
	block := func(export string, id release.ID) bool {
		x, about := q.export(export), subject{export: export, ID: id}
		r := x.rejection(id.Version)
		if r != nil && !told[about] && (x.Installed == nil || x.Installed.ID != id) {
			told[about] = true
			findings = append(findings, about.block(v1alpha1.FindingUnverified, "%s. To use it, %s.", r.Reason, r.Remedy)...)
		}
		return r != nil
	}

	for _, s := range result.Selected {
		if r := q.export(s.Export).rejection(s.Version); r != nil {
			findings = append(findings, subject{export: s.Export, ID: s.ID}.warn(v1alpha1.FindingUnverified,
				"it stays installed, but is not repaired, since %s. To change that, %s.", r.Reason, r.Remedy)...)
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
