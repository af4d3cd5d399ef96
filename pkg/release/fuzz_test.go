package release_test

import (
	"regexp"
	"testing"

	"github.com/crdpm/crdpm/pkg/release"
)

// A version goes into tags, labels and messages as it is.
var plainVersion = regexp.MustCompile(`^v\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?$`)

func FuzzVersion(f *testing.F) {
	f.Add("v1.2.0", "1.2.0+build.1", "1.2")
	f.Add("1.0.0-rc.10", "1.0.0-rc.9", "1.0.0-rc.9a")
	f.Add("1.0.0-18446744073709551616", "1.0.0-9", "1.0.0--1")
	f.Add("v1.31.4-gke.1200", "1.0.0-", "01.0.0")
	f.Fuzz(func(t *testing.T, a, b, c string) {
		var versions []release.Version
		for _, text := range []string{a, b, c} {
			for _, parse := range []func(string) (release.Version, error){release.ParseVersion, release.ParseMinimum, release.ParseKubernetes} {
				v, err := parse(text)
				if err != nil {
					continue
				}
				if again, err := release.ParseVersion(v.String()); err != nil || again != v || !plainVersion.MatchString(v.String()) {
					t.Fatalf("%q is written %q, which reads back as %s, %v", text, v, again, err)
				}
				if pin, err := release.ParseConstraint(v.String()); err != nil || !pin.Pins(v) || !pin.Invites(v) {
					t.Fatalf("%q is no pin of %s", pin, v)
				}
				versions = append(versions, v)
			}
		}
		for _, u := range versions {
			for _, v := range versions {
				if u.Compare(v) != -v.Compare(u) || (u.Compare(v) == 0) != (u == v) || u.Compare(v) >= 0 && !u.Reaches(v) {
					t.Fatalf("%s and %s have no order", u, v)
				}
				for _, w := range versions {
					if u.Compare(v) < 0 && v.Compare(w) < 0 && u.Compare(w) >= 0 {
						t.Fatalf("%s < %s < %s is a cycle", u, v, w)
					}
				}
			}
		}
	})
}

func FuzzConstraint(f *testing.F) {
	f.Add(">=1.1.0 <2", "1.2.0", "2.0.0")
	f.Add("~1.2.x || ^0.0.3, !=1.2.1", "1.2.1", "0.0.3")
	f.Add("1.2 - 1.4.5-0", "1.3.0-rc.1", "1.4.5")
	f.Add("= v1.0.0+a", "1.0.0+b", "1.0.1")
	f.Fuzz(func(t *testing.T, text, a, b string) {
		c, err := release.ParseConstraint(text)
		if err != nil || c.IsZero() {
			return
		}
		again, err := release.ParseConstraint(c.String())
		if err != nil || again.String() != c.String() {
			t.Fatalf("%q reads back as %q, %v", c, again, err)
		}
		for _, text := range []string{a, b, "0.0.0", "0.0.1", "0.1.0", "1.0.0", "1.0.1", "1.1.0", "2.0.0", a} {
			v, err := release.ParseVersion(text)
			if err != nil {
				continue
			}
			switch allowed := c.Allows(v); {
			case again.Allows(v) != allowed:
				t.Fatalf("%q has two answers for %s", c, v)
			case !allowed && (c.Invites(v) || c.Pins(v)):
				t.Fatalf("%q asks for %s, and does not allow it", c, v)
			}
		}
	})
}
