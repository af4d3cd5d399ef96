// Package explain describes the fields of an export's kinds: what their schemas
// say, and what only the export's history can.
package explain

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/admission/gate"
	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

type props = apiextensionsv1.JSONSchemaProps

// A Field is one of a kind, or the kind as a whole.
type Field struct {
	Name string         `json:"name"`
	Path fieldpath.Path `json:"path"`
	// Absent is set for a field that only other releases or channels have. Only its history is told.
	Absent      bool              `json:"absent,omitempty"`
	Type        string            `json:"type,omitempty"`
	Required    bool              `json:"required,omitempty"`
	Description string            `json:"description,omitempty"`
	Default     json.RawMessage   `json:"default,omitempty"`
	Enum        []json.RawMessage `json:"enum,omitempty"`
	// Constraints are its bounds, patterns and rules, in words.
	Constraints []string `json:"constraints,omitempty"`
	History     History  `json:"history"`
	// Gate is the feature gate that it falls under, if any.
	Gate   string   `json:"gate,omitempty"`
	Fields []*Field `json:"fields,omitempty"`
}

// News returns the field's history and gate, as far as they are not just its parent's.
func (f *Field) News(parent *Field) string {
	var notes []string
	if !slices.Equal(f.History, parent.History) {
		notes = append(notes, f.History.String())
	}
	if f.Gate != parent.Gate && f.Gate != "" {
		notes = append(notes, "gate "+f.Gate)
	}
	return strings.Join(notes, "; ")
}

// An Outline describes the fields of one served API version of a CRD, as one entry has it.
type Outline struct {
	Version *apiextensionsv1.CustomResourceDefinitionVersion
	kind    string
	root    cursor
	// sites are those of the feature gates there.
	sites []gate.Site
}

// NewOutline returns one whose histories are those of that API version alone.
func NewOutline(history catalog.Catalog, entry *catalog.Entry, def bundle.CRD, apiVersion string) *Outline {
	o := &Outline{Version: crd.Version(&def.Spec, apiVersion), kind: def.Spec.Names.Kind, root: newCursor(history, def.Name, apiVersion)}
	if entry.Channel != release.Experimental {
		return o
	}
	var standard *release.Candidate
	if e := history.Find(entry.Export, release.ID{Version: entry.Version, Channel: release.Standard}); e != nil {
		standard = &e.Candidate
	}
	elsewhere := func(s gate.Site) bool { return s.CRD != def.Name || s.Version != apiVersion }
	o.sites = slices.DeleteFunc(gate.Sites(&entry.Candidate, standard), elsewhere)
	return o
}

// Field describes a field that the version has, and depth levels below it; all of them if that is negative.
func (o *Outline) Field(path fieldpath.Path, depth int) *Field {
	// A map may allow its values without giving them a schema.
	schemaAt := func(path fieldpath.Path) *props { return cmp.Or(crd.Schema(o.Version, path), &props{}) }
	at := o.root
	for _, step := range path {
		at = at.down(step)
	}
	f := o.describe(schemaAt(path), at, path, depth)
	f.Name = o.kind
	for i, step := range path {
		if name, named := step.Name(); named {
			f.Name = name
			f.Required = i == len(path)-1 && slices.Contains(schemaAt(path[:i]).Required, name)
		}
	}
	return f
}

func (o *Outline) describe(p *props, at cursor, path fieldpath.Path, depth int) *Field {
	f := &Field{
		Path:        path,
		Type:        typeOf(p),
		Description: p.Description,
		History:     at.history(),
		Gate:        o.gate(path),
		Constraints: constraintsOf(p, ""),
	}
	if p.Default != nil {
		f.Default = p.Default.Raw
	}
	// As with kubectl, the fields of a list or a map are those of what it holds.
	for step, held := contentOf(p); held != nil; step, held = contentOf(p) {
		p, at, path = held, at.down(step), path.Child(step)
		f.Constraints = append(f.Constraints, constraintsOf(p, "each: ")...)
		if !strings.Contains(f.Description, p.Description) {
			f.Description = strings.TrimSpace(f.Description + "\n\n" + p.Description)
		}
	}
	for _, value := range p.Enum {
		f.Enum = append(f.Enum, json.RawMessage(cmp.Or(string(value.Raw), "null")))
	}
	for _, step := range at.steps() {
		name, named := step.Name()
		if !named || depth == 0 {
			continue
		}
		below := at.down(step)
		child := &Field{Path: path.Child(step), Absent: true, History: below.history()}
		if property, ok := p.Properties[name]; ok {
			child = o.describe(&property, below, child.Path, depth-1)
		}
		child.Name, child.Required = name, slices.Contains(p.Required, name)
		f.Fields = append(f.Fields, child)
	}
	return f
}

// gate returns the innermost one that a path lies within, if any.
func (o *Outline) gate(path fieldpath.Path) (name string) {
	depth := -1
	for _, s := range o.sites {
		if s.Path.Covers(path) && len(s.Path) > depth {
			name, depth = s.Gate, len(s.Path)
		}
	}
	return name
}

func contentOf(p *props) (fieldpath.Step, *props) {
	if p.Items != nil {
		return fieldpath.Items, p.Items.Schema
	}
	return fieldpath.Values, crd.Child(p, fieldpath.Values)
}

func typeOf(p *props) string {
	switch step, held := contentOf(p); {
	case held != nil && step == fieldpath.Items:
		return "[]" + typeOf(held)
	case held != nil:
		return "map[string]" + typeOf(held)
	default:
		return cmp.Or(crd.Type(p), "any")
	}
}
