package release

import (
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// A span is one alternative of a constraint: bounds that must all hold.
type span struct {
	bounds []bound
	// invites is set where a bound names a pre-release.
	invites bool
}

// A bound is one comparison, such as "<2" or "^1.2.0". Masterminds/semver judges
// it by precedence, to which v2.0.0-rc.1 is below 2 and all builds are equal.
type bound struct {
	byPrecedence *semver.Constraints
	operator     string
	// version is zero where it is not written out, as in 1.2 or 1.x.
	version    Version
	prerelease bool
}

// parseSpans takes a constraint apart by the library's own rendering of it, in
// which a bound has no space and "1 - 2" has become two bounds.
func parseSpans(text string) (spans []span, _ error) {
	whole, err := semver.NewConstraint(text)
	if err != nil {
		return nil, err
	}
	for alternative := range strings.SplitSeq(whole.String(), " || ") {
		var s span
		for comparison := range strings.FieldsSeq(alternative) {
			b, err := parseBound(comparison)
			if err != nil {
				return nil, err
			}
			s.bounds, s.invites = append(s.bounds, b), s.invites || b.prerelease
		}
		spans = append(spans, s)
	}
	return spans, nil
}

func parseBound(text string) (b bound, err error) {
	if b.byPrecedence, err = semver.NewConstraint(text); err != nil {
		return b, err
	}
	b.byPrecedence.IncludePrerelease = true
	operand := strings.TrimLeft(text, "<>=!~^")
	b.operator = strings.TrimSuffix(text, operand)
	b.version, _ = ParseVersion(operand)
	withoutBuild, _, _ := strings.Cut(operand, "+")
	b.prerelease = strings.Contains(withoutBuild, "-")
	return b, nil
}

func (s span) allows(v Version) bool {
	for _, b := range s.bounds {
		judged := v
		if v.IsPrerelease() && b.coversPrereleases() && !s.startsAmongPrereleasesOf(v) {
			judged = v.Core()
		}
		if !b.allows(judged) {
			return false
		}
	}
	return true
}

// startsAmongPrereleasesOf holds for ">=2.0.0-rc.1 <2" and v2.0.0-rc.2: that span can mean nothing else.
func (s span) startsAmongPrereleasesOf(v Version) bool {
	return slices.ContainsFunc(s.bounds, func(b bound) bool {
		return b.prerelease && b.version.Core() == v.Core() && !slices.Contains([]string{"<", "<=", "=<", "!="}, b.operator)
	})
}

// coversPrereleases reports whether b shuts out a version's pre-releases along with
// it, as "<2" and "!=1.2" do. The library sees to that for "^1", "~1.2" and "<=1.x".
func (b bound) coversPrereleases() bool {
	return !b.prerelease && (b.operator == "<" || b.operator == "!=" && b.version.IsZero())
}

func (b bound) allows(v Version) bool {
	if b.version.build() != "" {
		switch b.operator {
		case "", "=":
			return v == b.version
		case "!=":
			return v != b.version
		}
	}
	return b.byPrecedence.Check(v.parsed())
}
