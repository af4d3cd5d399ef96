package source

import (
	"errors"
	"testing"

	"github.com/crdpm/crdpm/pkg/release"
)

func TestARepeatedConversionNeedsAllEarlierReleases(t *testing.T) {
	v := func(minor uint64) release.Version { return release.NewVersion(1, minor, 0) }
	rescale := release.Terms{Conversions: []release.Conversion{{CRD: "widgets.example.com", From: "v1", To: "v1"}}}
	l := Listing{
		Candidates: []release.Candidate{{ID: release.ID{Version: v(4)}, Terms: rescale}},
		Unreadable: []Unreadable{{Version: v(1), Needed: errors.New}},
	}
	for _, c := range []struct {
		from, to uint64
		needed   bool
	}{{0, 2, true}, {1, 3, false}, {2, 3, false}, {2, 4, true}, {4, 5, false}} {
		if err := l.CheckHistory(v(c.from), v(c.to)); (err != nil) != c.needed {
			t.Errorf("from %s to %s: %v", v(c.from), v(c.to), err)
		}
	}
}
