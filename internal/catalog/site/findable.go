package site

import (
	"maps"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/internal/catalog/explain"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// A findable is a field or a kind, as a search sees it.
type findable struct {
	Kind, Type string
	Labels     []string
	// Absent is set for one that only other candidates have. Only its path is known.
	Absent                       bool
	crd, apiVersion, description string
	path                         fieldpath.Path
	// key is as in ".httproute.spec.rules.timeouts", and text has the description and the labels. Both are in lower case.
	key, text string
}

// findablesOf returns each field of an export once: from the most mature API version of e that has it, or else as absent. Size is in bytes, roughly.
func findablesOf(h history, e *catalog.Entry, crds []bundle.CRD) (all []*findable, size int) {
	seen := map[string]bool{}
	add := func(c *release.CRD, f findable) {
		path := strings.TrimSuffix(f.path.String(), ".")
		if seen[c.Name+path] {
			return
		}
		seen[c.Name+path] = true
		f.Kind, f.crd = c.Kind, c.Name
		f.key = strings.ToLower("." + c.Kind + intoContent.ReplaceAllString(path, ""))
		f.text = strings.ToLower(f.description + "\n" + strings.Join(f.Labels, "\n"))
		all, size = append(all, &f), size+200+16*len(f.path)+len(f.key)+2*len(f.text)
	}
	for _, c := range kindsOf(e) {
		for _, apiVersion := range byMaturity(&c) {
			var walk func(f, parent *explain.Field)
			walk = func(f, parent *explain.Field) {
				if !f.Absent {
					add(&c, findable{Type: f.Type, Labels: h.news(e.ID, f, parent), apiVersion: apiVersion, description: f.Description, path: f.Path})
				}
				for _, child := range f.Fields {
					walk(child, f)
				}
			}
			root := explain.NewOutline(h.entries, e, definitionOf(crds, c.Name), apiVersion).Field(nil, -1)
			walk(root, root)
		}
	}

	kinds, trees := map[string]release.CRD{}, map[string]fieldpath.Tree{}
	for _, other := range h.entries.Where(func(other *catalog.Entry) bool { return other != e }) {
		for _, c := range kindsOf(other) {
			if kinds[c.Name].SpecHash == c.SpecHash {
				continue
			}
			kinds[c.Name] = c
			for _, v := range c.Versions {
				trees[c.Name] = merged(trees[c.Name], v.Fields)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		var walk func(fieldpath.Path, fieldpath.Tree)
		c := kinds[name]
		walk = func(path fieldpath.Path, below fieldpath.Tree) {
			add(&c, findable{Absent: true, path: named(path)})
			for _, step := range slices.Sorted(maps.Keys(below)) {
				walk(path.Child(step), below[step])
			}
		}
		walk(nil, trees[name])
	}
	return all, size
}

// merged adds a tree's fields to another, which shares no memory with it.
func merged(into, from fieldpath.Tree) fieldpath.Tree {
	if into == nil && len(from) > 0 {
		into = fieldpath.Tree{}
	}
	for step, below := range from {
		into[step] = merged(into[step], below)
	}
	return into
}
