package solver

import (
	"cmp"
	"maps"
	"slices"

	"github.com/crdpm/crdpm/pkg/release"
)

// A round is one selection for one export, from one installed state.
type round struct {
	export    *Export
	installed *Installed

	// outcomes are all candidates, in order of preference.
	outcomes []*outcome
	// terms are the causes that hold whatever is required.
	terms []Cause
	// admitted are the requirements that the selection meets. The first
	// protected of them are met already, and are never left out.
	admitted  []*Requirement
	protected int
	// remaining are the outcomes that pass terms and admitted.
	remaining []*outcome
}

// newRound admits the requirements, which come oldest first.
func newRound(export *Export, installed *Installed, requirements []*Requirement) *round {
	r := &round{export: export, installed: installed, outcomes: outcomes(export, installed), terms: terms(export, installed)}
	r.remaining = passing(r.outcomes, r.terms)

	var others []*Requirement
	for _, requirement := range requirements {
		if installed.Meets(requirement) {
			r.admitted = append(r.admitted, requirement)
			r.remaining = passing(r.remaining, needsOf(requirement))
		} else {
			others = append(others, requirement)
		}
	}
	r.protected = len(r.admitted)
	for _, requirement := range others {
		if remaining := passing(r.remaining, needsOf(requirement)); len(remaining) > 0 {
			r.admitted, r.remaining = append(r.admitted, requirement), remaining
		}
	}
	return r
}

// asked reports whether anybody wants a release of the export.
func (r *round) asked() bool {
	return r.installed != nil || len(r.admitted) > 0 || !r.export.Version.IsZero() || r.export.Policy == Latest || r.export.Frozen != nil
}

func (r *round) selects() bool { return r.asked() && len(r.remaining) > 0 }

func (r *round) held() bool { return r.asked() && len(r.remaining) == 0 }

// repairable returns the installed candidate, if writing it again is possible
// and breaks nobody.
func (r *round) repairable() *outcome {
	for _, o := range r.outcomes {
		if _, struck := r.export.Struck[o.ID]; o.current && !struck && r.export.Frozen == nil && holdAll(needsOfAll(r.admitted[:r.protected]), o) {
			return o
		}
	}
	return nil
}

func outcomes(export *Export, installed *Installed) []*outcome {
	var all []*outcome
	published := false
	for i := range export.Candidates {
		c := &export.Candidates[i]
		current := installed != nil && installed.ID == c.ID
		published = published || current
		all = append(all, &outcome{installed.After(c), c, current})
	}
	if installed != nil && !published {
		all = append(all, &outcome{Installed: installed, current: true})
	}
	slices.SortFunc(all, func(a, b *outcome) int { return export.Policy.compare(a.ID, b.ID) })
	return all
}

// compare puts the preferred candidate first.
func (p Policy) compare(a, b release.ID) int {
	if a.Channel != b.Channel {
		return cmp.Compare(slices.Index(release.Channels(), a.Channel), slices.Index(release.Channels(), b.Channel))
	}
	v, w := a.Version, b.Version
	if p == Latest || p == LatestPatch && v.Major() == w.Major() && v.Minor() == w.Minor() {
		return w.Compare(v)
	}
	return v.Compare(w)
}

func terms(export *Export, installed *Installed) []Cause {
	var causes []Cause
	if export.Frozen != nil {
		causes = append(causes, Cause{Kind: Frozen, Obstacle: *export.Frozen})
	}
	if installed != nil {
		causes = append(causes, Cause{Kind: Floor, Candidate: installed.ID})
	}
	if !export.Version.IsZero() {
		causes = append(causes, Cause{Kind: SpecVersion, Constraint: export.Version})
	}
	if channel := allowedChannel(export.Channel, installed); channel != Auto {
		causes = append(causes, Cause{Kind: SpecChannel, Candidate: release.ID{Channel: channel}})
	}
	causes = append(causes, Cause{Kind: Prerelease, Constraint: export.Version})
	for _, id := range slices.SortedFunc(maps.Keys(export.Struck), Minimum.compare) {
		causes = append(causes, Cause{Kind: Struck, Candidate: id, Obstacle: export.Struck[id]})
	}
	return causes
}

func allowedChannel(channel release.Channel, installed *Installed) release.Channel {
	if installed != nil && installed.Channel == release.Experimental && (channel == "" || channel == Auto) {
		return release.Experimental
	}
	return cmp.Or(channel, release.Standard)
}

func needsOfAll(requirements []*Requirement) []Cause {
	var needs []Cause
	for _, r := range requirements {
		needs = append(needs, needsOf(r)...)
	}
	return needs
}

func passing(outcomes []*outcome, causes []Cause) []*outcome {
	return slices.DeleteFunc(slices.Clone(outcomes), func(o *outcome) bool { return !holdAll(causes, o) })
}
