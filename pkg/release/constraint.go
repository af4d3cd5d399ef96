package release

import (
	"fmt"
	"slices"
	"strings"
)

// A Constraint is a set of versions in the syntax of Masterminds/semver, such
// as ">=1.1.0 <2". An upper bound also shuts out its own pre-releases, and a
// version with build metadata stands for that build alone. The zero Constraint
// allows every version.
type Constraint struct {
	text string
	// spans is a pointer so that constraints can be compared.
	spans *[]span
}

// ParseConstraint reads a constraint. The empty string is the zero Constraint.
func ParseConstraint(text string) (Constraint, error) {
	// Messages quote the text, so line breaks within it are folded.
	text = strings.Join(strings.Fields(text), " ")
	if text == "" {
		return Constraint{}, nil
	}
	spans, err := parseSpans(text)
	if err != nil {
		return Constraint{}, fmt.Errorf(`invalid version constraint %q: want one such as "v1.2.0", "1.2" or ">=1.1.0 <2"`, text)
	}
	return Constraint{text, &spans}, nil
}

// IsZero reports whether c constrains nothing because none was given.
func (c Constraint) IsZero() bool { return c.spans == nil }

// Allows reports whether v is within c, pre-release or not.
func (c Constraint) Allows(v Version) bool {
	return c.IsZero() || slices.ContainsFunc(*c.spans, func(s span) bool { return s.allows(v) })
}

// Invites reports whether c asks for the pre-release v: it allows v by a range
// that names a pre-release itself, as ">=1.6.0-0" does.
func (c Constraint) Invites(v Version) bool {
	return !c.IsZero() && slices.ContainsFunc(*c.spans, func(s span) bool { return (s.invites || !v.IsPrerelease()) && s.allows(v) })
}

// Pins reports whether c is that one version, written out.
func (c Constraint) Pins(v Version) bool { return !c.Pin().IsZero() && c.Allows(v) }

// Pin returns the one version that c is, written out. For any other constraint it is zero.
func (c Constraint) Pin() Version {
	pinned, _ := ParseVersion(strings.TrimLeft(c.text, "= "))
	return pinned
}

// PinsBelow reports whether c is one version, written out, that is lower than v and does not allow it.
func (c Constraint) PinsBelow(v Version) bool {
	pinned := c.Pin()
	return !pinned.IsZero() && pinned.Compare(v) < 0 && !c.Allows(v)
}

// MarshalText implements [encoding.TextMarshaler].
func (c Constraint) MarshalText() ([]byte, error) { return []byte(c.text), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *Constraint) UnmarshalText(text []byte) (err error) {
	*c, err = ParseConstraint(string(text))
	return err
}

// String returns the constraint as it was written.
func (c Constraint) String() string { return c.text }
