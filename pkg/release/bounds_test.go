package release_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/pkg/release"
)

// allowed returns those of some versions that a constraint allows.
func allowed(t *testing.T, constraint, versions string) string {
	t.Helper()
	c, err := release.ParseConstraint(constraint)
	if err != nil {
		t.Fatal(err)
	}
	var all []string
	for text := range strings.FieldsSeq(versions) {
		if v := version(t, text); c.Allows(v) {
			all = append(all, text)
		} else if c.Invites(v) || c.Pins(v) {
			t.Errorf("%q asks for %s, and does not allow it", c, v)
		}
	}
	return strings.Join(all, " ")
}

func TestAnUpperBoundShutsOutItsOwnPrereleases(t *testing.T) {
	const versions = "1.3.0-rc.1 1.3.0 2.0.0-0 2.0.0-alpha.1 2.0.0-rc.1+build 2.0.0"
	for want, constraints := range map[string][]string{
		"1.3.0-rc.1 1.3.0": {
			"<2", "< v2.0", "<2.x", "<2.0.*", "<2.0.0", "<2.0.0+build", "<=1", "=<1.x", "!=2", "!=2.0.x", "<2.0.0-0",
			">=1.3.0-rc.1 <2", "<2,>=1.3.0-rc.1", "^1.3.0-rc.1", "~1.3.0-rc.1", "1.3.0-rc.1 - 1", "<1 || >=1.3.0-0 <2",
			"<2 !=2.0.0-beta",
		},
		"1.3.0-rc.1 1.3.0 2.0.0-0 2.0.0-alpha.1": {"<2.0.0-beta", "<=2.0.0-alpha.1"},
		"1.3.0-rc.1 1.3.0 2.0.0-alpha.1":         {"<2 || 2.0.0-alpha.1"},
		"2.0.0-alpha.1 2.0.0-rc.1+build":         {">=2.0.0-alpha <2", "<2.0.0, >2.0.0-0"},
		"":                                       {"<1.3", ">=1.0.0-0 <1.3.0"},
		versions:                                 {"<=2.0.0", "<2.0.1", "1 - 2", "*"},
	} {
		for _, constraint := range constraints {
			if got := allowed(t, constraint, versions); got != want {
				t.Errorf("%q allows %q, want %q", constraint, got, want)
			}
		}
	}
}

func TestBuildMetadataNamesOneRelease(t *testing.T) {
	const versions = "1.2.3 1.2.3+blue.1 1.2.3+blue.2 1.2.4+blue.2"
	for constraint, want := range map[string]string{
		"v1.2.3+blue.2":                  "1.2.3+blue.2",
		"= 1.2.3+blue.2":                 "1.2.3+blue.2",
		"v1.2.3+blue.2 || v1.2.4+blue.1": "1.2.3+blue.2",
		"!=v1.2.3+blue.2":                "1.2.3 1.2.3+blue.1 1.2.4+blue.2",
		"v1.2.3":                         "1.2.3 1.2.3+blue.1 1.2.3+blue.2",
		"!=v1.2.3":                       "1.2.4+blue.2",
		">=v1.2.3+blue.2":                versions,
	} {
		if got := allowed(t, constraint, versions); got != want {
			t.Errorf("%q allows %q, want %q", constraint, got, want)
		}
	}
}

func TestNumbersInBuildMetadataOrderAsNumbers(t *testing.T) {
	ascending := strings.Fields("9 10 99999999999999999999 100000000000000000000 blue blue.1 blue.02 blue.2 blue.2.1 blue.10 blue.x k3s2 k3s10")
	for i, a := range ascending {
		for j, b := range ascending {
			if got := version(t, "1.2.3+"+a).Compare(version(t, "1.2.3+"+b)); got != cmp.Compare(i, j) {
				t.Errorf("+%s against +%s gives %d", a, b, got)
			}
		}
	}
}
