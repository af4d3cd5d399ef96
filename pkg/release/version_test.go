package release_test

import (
	"cmp"
	"testing"

	"github.com/crdpm/crdpm/pkg/release"
)

func version(t *testing.T, text string) release.Version {
	t.Helper()
	v, err := release.ParseVersion(text)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestVersionsHaveOneSpelling(t *testing.T) {
	if v := version(t, "1.2.0"); v != version(t, "v1.2.0") || v.String() != "v1.2.0" {
		t.Errorf("1.2.0 reads as %s", v)
	}
	for _, text := range []string{"", "v1", "1.2", "v01.2.0", "vv1.2.0", "latest", "v1.2.0.1", " v1.2.0", "v1.2.0-"} {
		if v, err := release.ParseVersion(text); err == nil {
			t.Errorf("%q reads as %s", text, v)
		}
	}
}

func TestMinimumMayBeShort(t *testing.T) {
	for text, want := range map[string]string{"v1": "v1.0.0", "1.2": "v1.2.0", "v1.2.3": "v1.2.3", "v1.2.3-rc": "v1.2.3-rc"} {
		if got, err := release.ParseMinimum(text); err != nil || got.String() != want {
			t.Errorf("ParseMinimum(%q) = %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestOrderIsTotal(t *testing.T) {
	ascending := []release.Version{{}}
	for _, text := range []string{"v0.0.0-a", "v0.0.0", "v1.2.0-rc.2", "v1.2.0-rc.10", "v1.2.0", "v1.2.0+a", "v1.10.0"} {
		ascending = append(ascending, version(t, text))
	}
	for i, v := range ascending {
		for j, w := range ascending {
			if got := v.Compare(w); got != cmp.Compare(i, j) {
				t.Errorf("%q.Compare(%q) = %d", v, w, got)
			}
		}
	}
	if !version(t, "v1.2.0").Reaches(version(t, "v1.2.0+a")) {
		t.Error("build metadata counts towards a minimum")
	}
}

func TestConstraint(t *testing.T) {
	for _, tt := range []struct {
		constraint, version string
		allows, invites     bool
	}{
		{"", "v1.6.0-rc.1", true, false},
		{"1.2", "v1.2.7", true, true},
		{"1.2", "v1.3.0", false, false},
		{"v1.2.0", "v1.2.1", false, false},
		{"<1.5.0, !=1.2.0", "v1.2.0", false, false},
		{">=1.1.0", "v1.6.0-rc.1", true, false},
		{">=1.6.0-0", "v1.6.0-rc.1", true, true},
		{"!=1.2.0", "v1.6.0-rc.1", true, false},
	} {
		c, err := release.ParseConstraint(tt.constraint)
		if err != nil {
			t.Fatal(err)
		}
		if v := version(t, tt.version); c.Allows(v) != tt.allows || c.Invites(v) != tt.invites {
			t.Errorf("%q on %s: allows %v, invites %v", c, v, c.Allows(v), c.Invites(v))
		}
	}
}

func TestParseKubernetes(t *testing.T) {
	for text, want := range map[string]string{
		"v1.31.4-gke.1200": "v1.31.4", "v1.30.8-eks-2d5f260": "v1.30.8", "v1.32.1+k3s1": "v1.32.1", "1.31": "v1.31.0",
	} {
		if got, err := release.ParseKubernetes(text); err != nil || got.String() != want {
			t.Errorf("ParseKubernetes(%q) = %s, %v; want %s", text, got, err, want)
		}
	}
}
