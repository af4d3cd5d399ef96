// Package retext gives a YAML or JSON document new content, and keeps the text
// of whatever stays or only moves: its comments, order, quoting and layout.
//
// It edits lines, because kustomize's kyaml prints a parsed tree anew and so cannot
// keep a file's form. kyaml v0.21 drops blank lines, the comment before a first "---"
// and that after a "[", changes indentation and quoting, in untouched documents
// too, writes "<<" as "!!merge <<", and puts JSON on one line.
package retext

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// An Edit is a change to the content of a document.
type Edit struct {
	Before, After schema.Object
	// Follow returns where a field of Before is in After, given its index in
	// each list on the way. It is not exact at and below a value that is made anew.
	Follow func(path fieldpath.Path, indices []int) (_ fieldpath.Path, exact bool)
	// Expand writes out what aliases stand for, since an edit can change or move their anchors.
	Expand bool
}

// Apply returns the text, whose lines end in line feeds, with the new content.
// YAML has too many forms to be sure of the result: read it again.
func (e Edit) Apply(text string) (string, error) {
	parse := parseYAML
	if json.Valid([]byte(text)) {
		parse = parseJSON
	}
	root, write, err := parse(text)
	if err != nil {
		return "", err
	}
	m := matcher{Edit: e, origins: map[string]*entry{}}
	m.index(root, e.Before, nil, nil)
	return write(m.match("", e.After, root, nil, nil))
}

// An entry is a field or an item of the old document.
type entry struct {
	name     string
	isItem   bool
	children []*entry
	content  any
	order    int

	// key and value are YAML's. In a block, head are the comments above, and body the lines, which start at column.
	key, value *yaml.Node
	head, body []string
	column     int
	// raw is JSON's text of the value.
	raw string
}

// A part is a field or an item of the new document.
type part struct {
	name     string
	content  any
	children []*part
	// from is the entry that it stems from, or nil; same is set where that has its content.
	from  *entry
	same  bool
	order int
}

func (p *part) isList() bool { _, ok := p.content.([]any); return ok }

type matcher struct {
	Edit
	// origins are the old fields by their new place.
	origins map[string]*entry
	seen    int
}

func place(path fieldpath.Path, indices []int) string { return fmt.Sprint(path, indices) }

// has reports whether there is a value at one place.
func has(value any, path fieldpath.Path, indices []int) bool {
	for _, step := range path {
		items, _ := value.([]any)
		fields, _ := value.(schema.Object)
		name, named := step.Name()
		if field, ok := fields[name]; named && ok {
			value = field
		} else if !named && len(indices) > 0 && indices[0] < len(items) {
			value, indices = items[indices[0]], indices[1:]
		} else {
			return false
		}
	}
	return true
}

func (m *matcher) index(e *entry, content any, path fieldpath.Path, indices []int) {
	m.seen++
	e.content, e.order = content, m.seen
	if to, exact := m.Follow(path, indices); !e.isItem && len(path) > 0 {
		// Of the fields within a value that is made anew, the outermost comes first. Otherwise what moves beats what it meets.
		if known := m.origins[place(to, indices)]; known == nil || exact && !slices.Equal(to, path) {
			m.origins[place(to, indices)] = e
		}
		if exact && len(e.children) > 0 && !has(m.After, to, indices) {
			e.leaveComments()
		}
	}
	fields, _ := content.(schema.Object)
	items, _ := content.([]any)
	for i, child := range e.children {
		if value, ok := fields[child.name]; ok {
			m.index(child, value, path.Child(fieldpath.Field(child.name)), indices)
		} else if child.isItem && i < len(items) {
			m.index(child, items[i], path.Child(fieldpath.Items), append(slices.Clip(indices), i))
		}
	}
}

func (m *matcher) match(name string, content any, from *entry, path fieldpath.Path, indices []int) *part {
	p := &part{name: name, content: content, from: from, order: math.MaxInt}
	var old []*entry
	if from != nil {
		p.order, old = from.order, from.children
		if p.same = from.order > 0 && reflect.DeepEqual(from.content, content) && (!m.Expand || !hasAlias(from.value)); p.same {
			return p
		}
	}
	switch content := content.(type) {
	case schema.Object:
		namesakes := map[string]*entry{}
		for _, e := range slices.Backward(old) {
			if !e.isItem {
				namesakes[e.name] = e
			}
		}
		for _, key := range slices.Sorted(maps.Keys(content)) {
			at := path.Child(fieldpath.Field(key))
			origin := cmp.Or(m.origins[place(at, indices)], namesakes[key])
			if origin != nil && origin == from {
				// The value has moved below its own field, which keeps the comments.
				origin = origin.bare()
			}
			p.children = append(p.children, m.match(key, content[key], origin, at, indices))
		}
		slices.SortStableFunc(p.children, func(a, b *part) int { return cmp.Compare(a.order, b.order) })
	case []any:
		for i, item := range content {
			var origin *entry
			if i < len(old) && old[i].isItem {
				origin = old[i]
			} else if from != nil && i == 0 && reflect.DeepEqual(from.content, item) {
				origin = from.bare()
			}
			p.children = append(p.children, m.match("", item, origin, path.Child(fieldpath.Items), append(slices.Clip(indices), i)))
		}
	}
	if from == nil && len(p.children) > 0 {
		p.order = p.children[0].order
	}
	return p
}

// bare returns the value of an entry without its own line.
func (e *entry) bare() *entry {
	return &entry{children: e.children, content: e.content, order: e.order, value: e.value, raw: e.raw}
}

// open returns the children of a part, even if it is the same as before.
func (p *part) open() []*part {
	if !p.same {
		return p.children
	}
	children := make([]*part, len(p.from.children))
	for i, e := range p.from.children {
		children[i] = &part{name: e.name, content: e.content, from: e, same: true}
	}
	return children
}
