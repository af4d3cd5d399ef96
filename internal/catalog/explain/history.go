package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// A Span is a run of releases in one channel that have a field.
type Span struct {
	Channel release.Channel `json:"channel"`
	Since   release.Version `json:"since"`
	// Removed is the first release after that without it, if there is one.
	Removed release.Version `json:"removed,omitzero"`
}

// Covers reports whether a version is within the span.
func (s Span) Covers(v release.Version) bool {
	return s.Since.Compare(v) <= 0 && (s.Removed.IsZero() || v.Compare(s.Removed) < 0)
}

// History is where a field exists.
type History []Span

// String returns a form such as "standard since v1.2.0; experimental since v1.0.0".
func (h History) String() string {
	parts := make([]string, len(h))
	for i, s := range h {
		parts[i] = fmt.Sprintf("%s since %s", s.Channel, s.Since)
		if !s.Removed.IsZero() {
			parts[i] += fmt.Sprintf(", removed in %s", s.Removed)
		}
	}
	return strings.Join(parts, "; ")
}

// A cursor is at one path of one CRD in all entries of an export at once, so that a walk never starts over.
type cursor struct {
	entries catalog.Catalog
	// trees holds, for each entry, what is below the path in each served version that has it.
	trees [][]fieldpath.Tree
}

// newCursor goes by one API version, or by all if that is empty.
func newCursor(entries catalog.Catalog, crd, apiVersion string) cursor {
	c := cursor{entries, make([][]fieldpath.Tree, len(entries))}
	for i, e := range entries {
		if summary := e.CRD(crd); summary != nil {
			for _, v := range summary.Versions {
				if v.Served && cmp.Or(apiVersion, v.Name) == v.Name {
					c.trees[i] = append(c.trees[i], v.Fields)
				}
			}
		}
	}
	return c
}

func (c cursor) down(step fieldpath.Step) cursor {
	next := cursor{c.entries, make([][]fieldpath.Tree, len(c.trees))}
	for i, trees := range c.trees {
		for _, tree := range trees {
			if below, ok := tree.Child(step); ok {
				next.trees[i] = append(next.trees[i], below)
			}
		}
	}
	return next
}

// steps returns those that lead on in any entry, sorted.
func (c cursor) steps() []fieldpath.Step {
	all := map[fieldpath.Step]bool{}
	for _, tree := range slices.Concat(c.trees...) {
		for step := range tree {
			all[step] = true
		}
	}
	return slices.Sorted(maps.Keys(all))
}

func (c cursor) history() History {
	h := History{}
	for _, channel := range release.Channels() {
		open := false
		for i, e := range c.entries {
			switch has := c.trees[i] != nil; {
			case e.Channel != channel || has == open:
			case has:
				h = append(h, Span{Channel: channel, Since: e.Version})
				open = true
			default:
				h[len(h)-1].Removed, open = e.Version, false
			}
		}
	}
	return h
}
