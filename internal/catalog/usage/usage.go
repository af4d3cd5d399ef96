// Package usage drafts a requirement from what a chart or a cluster shows of how an export
// is used. Each line of a draft has its evidence, and the draft says what no evidence told.
package usage

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

// A Draft is the parts of a requirement that evidence gave. Its sentences may hold text from anywhere.
type Draft struct {
	MinVersion, Channel Claim
	Lines               []Line
	// ShowsUse is false where there is no sign of the export at all.
	ShowsUse bool
	// Gaps say what could not be known, and Failures what could not be looked at.
	Gaps, Failures []string
}

// A Claim is a value, if there is one, and the evidence for it.
type Claim struct{ Value, Evidence string }

// A Line is one resource, and the evidence for it.
type Line struct {
	v1alpha1.RequiredResource
	Evidence []string
	// VersionUnknown is set where any API version meets the line only because nothing tells which is needed.
	VersionUnknown bool
}

func (d *Draft) gap(format string, args ...any) {
	if gap := fmt.Sprintf(format, args...); !slices.Contains(d.Gaps, gap) {
		d.Gaps = append(d.Gaps, gap)
	}
}

func (l *Line) because(format string, args ...any) {
	l.Evidence = append(l.Evidence, fmt.Sprintf(format, args...))
}

func lineOf(crd *release.CRD, versions ...string) Line {
	return Line{RequiredResource: v1alpha1.RequiredResource{Group: crd.Group, Kind: crd.Kind, Versions: versions}}
}

// tidy sorts the lines, and leaves a group only where the export has the kind in several.
func (d *Draft) tidy(crds []*release.CRD) {
	slices.SortStableFunc(d.Lines, func(a, b Line) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Group, b.Group), slices.Compare(a.Versions, b.Versions))
	})
	for i, l := range d.Lines {
		if !slices.ContainsFunc(crds, func(c *release.CRD) bool { return c.Kind == l.Kind && c.Group != l.Group }) {
			d.Lines[i].Group = ""
		}
	}
}

// Lowest returns the first candidate of each channel that meets a need by itself. A pre-release counts only if no other does.
func Lowest(need release.Need, candidates []release.Candidate) (lowest []release.ID) {
	for _, channel := range release.Channels() {
		if c := first(candidates, func(c *release.Candidate) bool { return c.Channel == channel && meets(c, need) }); c != nil {
			lowest = append(lowest, c.ID)
		}
	}
	return lowest
}

// first prefers a candidate that is no pre-release. It returns nil if none will do.
func first(candidates []release.Candidate, does func(*release.Candidate) bool) (found *release.Candidate) {
	for i := range candidates {
		if c := &candidates[i]; does(c) {
			if !c.Version.IsPrerelease() {
				return c
			}
			found = cmp.Or(found, c)
		}
	}
	return found
}

func meets(c *release.Candidate, need release.Need) bool {
	lacks := func(r release.Resource) bool {
		i := slices.IndexFunc(c.CRDs, func(crd release.CRD) bool { return r.Names(&crd) && crd.Served() != nil })
		return i < 0 && !r.Optional || i >= 0 && !r.Fits(&c.CRDs[i])
	}
	return (need.MinVersion.IsZero() || c.Version.Reaches(need.MinVersion)) && need.Constraint.Allows(c.Version) &&
		(need.Channel != release.Experimental || c.Channel == release.Experimental) && !slices.ContainsFunc(need.Resources, lacks)
}
