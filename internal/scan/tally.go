package scan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

const (
	// maxNamed is how many objects a Found names.
	maxNamed = 5
	// maxPaths bounds a tally, since objects can hold any number of unknown keys.
	// Beyond it, those are counted under the step to a map's values.
	maxPaths = 200
)

// Found is one hit, and the objects that have it.
type Found struct {
	Hit
	Count   int
	Objects []string
	// First is the first of them, and is kept only where they are converted.
	First schema.Object
}

// A Tally sums up the hits on the objects of one list, in bounded memory.
// The zero Tally is empty.
type Tally struct {
	Objects int
	found   map[tallyKey]*Found
}

type tallyKey struct {
	typ  v1alpha1.FindingType
	path string
}

func (h Hit) key() tallyKey { return tallyKey{h.Type, h.Path.String()} }

// Add counts an object with its hits.
func (t *Tally) Add(obj schema.Object, hits []Hit) {
	t.Objects++
	if len(hits) == 0 {
		return
	}
	if t.found == nil {
		t.found = map[tallyKey]*Found{}
	}
	counted := map[*Found]bool{}
	for _, hit := range hits {
		if t.found[hit.key()] == nil && len(t.found) >= maxPaths && hit.Type == v1alpha1.FindingPruned {
			hit.Path = hit.Path[:len(hit.Path)-1].Child(fieldpath.Values)
		}
		if t.found[hit.key()] == nil {
			t.found[hit.key()] = (&Found{Hit: hit})
			if hit.Type == Converted {
				t.found[hit.key()].First = obj
			}
		}
		if f := t.found[hit.key()]; !counted[f] {
			f.Count, counted[f] = f.Count+1, true
			if len(f.Objects) < maxNamed {
				f.Objects = append(f.Objects, schema.NameOf(obj))
			}
		}
	}
}

// Merge takes in the tally of the same objects, seen through another version.
func (t *Tally) Merge(other *Tally) {
	t.Objects = max(t.Objects, other.Objects)
	if t.found == nil {
		t.found = map[tallyKey]*Found{}
	}
	for key, f := range other.found {
		if known := t.found[key]; known == nil || known.Count < f.Count {
			t.found[key] = f
		}
	}
}

// Of returns the sum of a type of hit on objects as a whole, or nil.
func (t *Tally) Of(typ v1alpha1.FindingType) *Found { return t.found[Hit{Type: typ}.key()] }

// Found returns the sums, by path.
func (t *Tally) Found() []*Found {
	return slices.SortedFunc(maps.Values(t.found), func(a, b *Found) int {
		return cmp.Or(cmp.Compare(a.Path.String(), b.Path.String()), cmp.Compare(a.Type, b.Type))
	})
}
