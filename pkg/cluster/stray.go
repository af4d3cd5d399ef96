package cluster

import (
	"fmt"
	"maps"
	"slices"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// straysIn returns the foreign CRDs that the export would adopt, were they not of
// a later release than all its own. Whoever installed one did not decide on an
// upgrade of the others, so it sets no floor, and waits for its release to be selected.
func (x *export) straysIn(v view) []*liveCRD {
	if !x.spec.Adopt || x.spec.Mode == v1alpha1.ModeObserve {
		return nil
	}
	var own, foreign []*liveCRD
	for _, name := range slices.Sorted(maps.Keys(v)) {
		switch live := v[name]; {
		case live.marks.export == x.Name, live.lostMarks() && x.ships(name):
			own = append(own, live)
		case live.foreign() && x.ships(name):
			foreign = append(foreign, live)
		}
	}
	if len(foreign) == 0 || len(v.of(x.Name)) == 0 {
		return nil
	}
	installed := x.installed(own, v, x.identifyCRD).Version
	return only(foreign, func(live *liveCRD) bool { return x.isAhead(live, installed) })
}

// isAhead reports whether a CRD is foreign, and of a later release than the version.
func (x *export) isAhead(live *liveCRD, version release.Version) bool {
	if live == nil || !live.foreign() || live.lostMarks() {
		return false
	}
	id := x.identifyCRD(live)
	return !id.IsZero() && id.Version.Compare(version) > 0
}

// addStrays tells of the strays that a plan leaves. It holds the export if the
// selected release ships one, which could be written only by a downgrade.
func (p *planner) addStrays(plan *Plan, x *export, selected *release.Candidate, after view) (ok bool) {
	for _, live := range x.straysIn(after) {
		about, from := subject{x.Name, selected.ID, live.Name}, x.identifyCRD(live).Version
		obstacle := solver.Obstacle{
			Reason: fmt.Sprintf("%s installed %s of %s, which is later than %s", installerOf(&live.ObjectMeta).name, live.Name, from, selected.Version),
			Remedy: fmt.Sprintf("ask for %s or later in spec.version, which upgrades the whole export", from),
		}
		switch {
		case slices.ContainsFunc(p.strikes, func(f v1alpha1.Finding) bool { return f.Type == v1alpha1.FindingUnmanaged && f.CRD == live.Name }):
		case selected.CRD(live.Name) == nil || x.Fixed || x.Frozen != nil:
			plan.Findings = append(plan.Findings, about.warn(v1alpha1.FindingUnmanaged,
				"%s, so it stays as it is. To adopt it, %s.", obstacle.Reason, obstacle.Remedy)...)
		default:
			x.Frozen = &obstacle
			p.strikes = append(p.strikes, about.block(v1alpha1.FindingUnmanaged, "%s. To go on, %s.", obstacle.Reason, obstacle.Remedy)...)
			return false
		}
	}
	return true
}
