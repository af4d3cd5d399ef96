package convert

import (
	"slices"

	"github.com/crdpm/crdpm/pkg/release"
)

// A Dated is a conversion, and the first release that declared it. That is zero where nobody knows.
type Dated struct {
	release.Conversion
	Since release.Version
}

// History returns the conversions of the candidates, given lowest first, up to
// a version. Of the pre-releases before it, only the installed one counts. A
// release may repeat what an earlier one declared, and has the last word on how a version is left.
func History(candidates []release.Candidate, installed, upTo release.Version) (history []Dated) {
	for i := range candidates {
		candidate := &candidates[i]
		if order := candidate.Version.Compare(upTo); order > 0 ||
			order < 0 && candidate.Version.IsPrerelease() && candidate.Version != installed {
			continue
		}
		for _, c := range candidate.Conversions {
			known := slices.IndexFunc(history, func(k Dated) bool {
				return k.Equal(c) || k.CRD == c.CRD && c.From != c.To && k.From == c.From && k.From != k.To
			})
			if known >= 0 {
				history[known].Conversion = c
			} else {
				history = append(history, Dated{c, candidate.Version})
			}
		}
	}
	return history
}

// Outlasts reports whether a candidate declares a conversion that bears on which versions later releases serve.
func Outlasts(candidate release.Candidate) bool {
	return slices.ContainsFunc(candidate.Conversions, func(c release.Conversion) bool {
		published := candidate.CRD(c.CRD)
		return c.From != c.To && (c.ServeOld || published != nil && slices.Contains(published.Served(), c.From))
	})
}

// Overridden returns a history in which the owner's conversions of a CRD stand in for the publisher's.
// One that moves the same field within the same API version takes over its date, since nothing else may
// tell when it is due. The owner's last for a field stands in for all that are left, and has the latest date.
func Overridden(history []Dated, own []release.Conversion) []Dated {
	var kept, replaced []Dated
	for _, d := range history {
		if slices.ContainsFunc(own, func(c release.Conversion) bool { return c.CRD == d.CRD }) {
			replaced = append(replaced, d)
		} else {
			kept = append(kept, d)
		}
	}
	for n, c := range own {
		dated := Dated{Conversion: c}
		isLast := !slices.ContainsFunc(own[n+1:], func(later release.Conversion) bool { return movesAlike(c, later) })
		for i := range replaced {
			if movesAlike(c, replaced[i].Conversion) && (isLast || dated.Since.IsZero()) {
				dated.Since, replaced[i] = replaced[i].Since, Dated{}
			}
		}
		kept = append(kept, dated)
	}
	return kept
}

func movesAlike(a, b release.Conversion) bool {
	return a.CRD == b.CRD && a.From == a.To && b.From == a.From && b.To == a.To && slices.ContainsFunc(a.Rules, func(r release.Rule) bool {
		return slices.ContainsFunc(b.Rules, func(other release.Rule) bool { return slices.Equal(r.From, other.From) })
	})
}

// Behind reports whether objects of a release are known to have been through the conversion.
func (d Dated) Behind(from release.Version) bool {
	return !d.Since.IsZero() && !from.IsZero() && d.Since.Compare(from) <= 0
}

// Passed returns the conversions that bear on an upgrade from a release: those
// that it has not been through, and those that keep a version served.
func Passed(history []Dated, from release.Version) (passed []release.Conversion) {
	for _, d := range history {
		if d.ServeOld || !d.Behind(from) {
			passed = append(passed, d.Conversion)
		}
	}
	return passed
}
