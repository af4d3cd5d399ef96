package release

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unique"

	"github.com/Masterminds/semver/v3"
	kubeversion "k8s.io/apimachinery/pkg/util/version"
)

// A Version is a semantic version, always written with a leading "v".
// Versions can be compared with ==. The zero Version is below every other.
type Version struct {
	// The numbers settle nearly every comparison, of which the solver makes millions.
	major, minor, patch uint64
	whole               unique.Handle[semver.Version]
}

func (v Version) parsed() *semver.Version {
	if v.IsZero() {
		return &semver.Version{}
	}
	return new(v.whole.Value())
}

// ParseVersion reads a three-part version, with or without its "v".
func ParseVersion(text string) (Version, error) {
	v, err := semver.StrictNewVersion(strings.TrimPrefix(text, "v"))
	if err != nil {
		return Version{}, fmt.Errorf("invalid version %q: want three parts, as in v1.2.0 or v1.2.0-rc.1", text)
	}
	return Version{v.Major(), v.Minor(), v.Patch(), unique.Make(*v)}, nil
}

// NewVersion returns the version of three numbers.
func NewVersion(major, minor, patch uint64) Version {
	v, _ := ParseVersion(fmt.Sprintf("%d.%d.%d", major, minor, patch)) // That always parses.
	return v
}

// ParseKubernetes reads a server's version, such as v1.31.4-gke.1200 or 1.31,
// without whatever a provider has added to its numbers.
func ParseKubernetes(text string) (Version, error) {
	v, err := kubeversion.ParseGeneric(text)
	if err != nil {
		return Version{}, fmt.Errorf("invalid Kubernetes version %q: want one such as v1.31.4", text)
	}
	return NewVersion(uint64(v.Major()), uint64(v.Minor()), uint64(v.Patch())), nil
}

// ParseMinimum reads a lower bound, where v1.2 may stand for v1.2.0.
func ParseMinimum(text string) (Version, error) {
	for _, zeros := range []string{".0", ".0.0"} {
		if v, err := ParseVersion(text + zeros); err == nil && !strings.ContainsAny(text, "-+") {
			return v, nil
		}
	}
	return ParseVersion(text)
}

// IsZero reports whether v is no version at all.
func (v Version) IsZero() bool { return v.whole == unique.Handle[semver.Version]{} }

// Major returns the first part.
func (v Version) Major() uint64 { return v.major }

// Minor returns the second part.
func (v Version) Minor() uint64 { return v.minor }

// Patch returns the third part.
func (v Version) Patch() uint64 { return v.patch }

// IsPrerelease reports whether v is a pre-release, such as v1.2.0-rc.1.
func (v Version) IsPrerelease() bool { return !v.IsZero() && v.whole.Value().Prerelease() != "" }

// Core returns v without its pre-release and its build metadata.
func (v Version) Core() Version {
	if !v.IsPrerelease() && v.build() == "" {
		return v
	}
	return NewVersion(v.major, v.minor, v.patch)
}

func (v Version) build() string {
	if v.IsZero() {
		return ""
	}
	return v.whole.Value().Metadata()
}

// Compare orders versions by precedence. Build metadata breaks ties, so that
// the order is total. Numbers in it order as numbers: +blue.2 is below +blue.10.
func (v Version) Compare(w Version) int {
	if order := v.precedence(w); order != 0 || v == w {
		return order
	}
	a, b := v.build(), w.build()
	return cmp.Or(slices.CompareFunc(runs.FindAllString(a, -1), runs.FindAllString(b, -1), compareRuns), cmp.Compare(a, b))
}

var runs = regexp.MustCompile(`\d+|\D+`)

// compareRuns orders two runs of digits by their value, however long they are, and all else as text.
func compareRuns(a, b string) int {
	if !unicode.IsDigit(rune(a[0])) || !unicode.IsDigit(rune(b[0])) {
		return cmp.Compare(a, b)
	}
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

// Reaches reports whether v is at least minimum, whatever their build metadata.
func (v Version) Reaches(minimum Version) bool { return v.precedence(minimum) >= 0 }

func (v Version) precedence(w Version) int {
	switch {
	case v.major != w.major:
		return cmp.Compare(v.major, w.major)
	case v.minor != w.minor:
		return cmp.Compare(v.minor, w.minor)
	case v.patch != w.patch:
		return cmp.Compare(v.patch, w.patch)
	case v == w:
		return 0
	case v.IsZero():
		return -1
	case w.IsZero():
		return 1
	}
	return v.parsed().Compare(w.parsed())
}

// String returns the version with its "v", or "" for the zero Version.
func (v Version) String() string {
	if v.IsZero() {
		return ""
	}
	return "v" + v.parsed().Original()
}

// MarshalText implements [encoding.TextMarshaler].
func (v Version) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (v *Version) UnmarshalText(text []byte) (err error) {
	*v, err = ParseVersion(string(text))
	return err
}
