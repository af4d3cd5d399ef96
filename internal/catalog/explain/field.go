// Package explain describes the fields of an export's kinds: what their schemas
// say, and what only the export's history can.
package explain

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"

	"github.com/crdpm/crdpm/internal/admission/gate"
	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/internal/schema/crd"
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

// A describer walks one version of one CRD of one entry.
type describer struct {
	// sites are those of the feature gates there.
	sites []gate.Site
}

func newDescriber(history catalog.Catalog, entry *catalog.Entry, name, apiVersion string) *describer {
	if entry.Channel != release.Experimental {
		return &describer{}
	}
	var standard *release.Candidate
	if e := history.Find(entry.Export, release.ID{Version: entry.Version, Channel: release.Standard}); e != nil {
		standard = &e.Candidate
	}
	elsewhere := func(s gate.Site) bool { return s.CRD != name || s.Version != apiVersion }
	return &describer{slices.DeleteFunc(gate.Sites(&entry.Candidate, standard), elsewhere)}
}

// describe goes depth levels down; all the way if that is negative.
func (d *describer) describe(p *props, at cursor, path fieldpath.Path, depth int) *Field {
	f := &Field{
		Path:        path,
		Type:        typeOf(p),
		Description: p.Description,
		History:     at.history(),
		Gate:        d.gate(path),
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
			child = d.describe(&property, below, child.Path, depth-1)
		}
		child.Name, child.Required = name, slices.Contains(p.Required, name)
		f.Fields = append(f.Fields, child)
	}
	return f
}

// gate returns the innermost one that a path lies within, if any.
func (d *describer) gate(path fieldpath.Path) (name string) {
	depth := -1
	for _, s := range d.sites {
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

func constraintsOf(p *props, prefix string) (all []string) {
	add := func(holds bool, format string, args ...any) {
		if holds {
			all = append(all, prefix+fmt.Sprintf(format, args...))
		}
	}
	size := func(least, most *int64, unit string) {
		add(ptr.Deref(least, 0) > 0 && most != nil, "%d to %d %s", ptr.Deref(least, 0), ptr.Deref(most, 0), unit)
		add(ptr.Deref(least, 0) > 0 && most == nil, "%d or more %s", ptr.Deref(least, 0), unit)
		add(ptr.Deref(least, 0) == 0 && most != nil, "up to %d %s", ptr.Deref(most, 0), unit)
	}
	bound := func(value *float64, exclusive bool, sign string) {
		add(value != nil && exclusive, "%s %.15g", sign, ptr.Deref(value, 0))
		add(value != nil && !exclusive, "%s= %.15g", sign, ptr.Deref(value, 0))
	}
	add(p.Format != "", "format %s", p.Format)
	bound(p.Minimum, p.ExclusiveMinimum, ">")
	bound(p.Maximum, p.ExclusiveMaximum, "<")
	add(p.MultipleOf != nil, "a multiple of %g", ptr.Deref(p.MultipleOf, 0))
	size(p.MinLength, p.MaxLength, "characters")
	size(p.MinItems, p.MaxItems, "items")
	size(p.MinProperties, p.MaxProperties, "keys")
	add(p.Pattern != "", "matches %s", p.Pattern)
	add(p.Nullable, "may be null")
	add(ptr.Deref(p.XListType, "") == "set", "no item twice")
	add(len(p.XListMapKeys) > 0, "unique by %s", strings.Join(p.XListMapKeys, ", "))
	add(crd.IsOpen(p), "keeps unknown fields")
	for _, rule := range p.XValidations {
		add(true, "%s", strings.Join(strings.Fields(cmp.Or(rule.Message, rule.Rule)), " "))
	}
	return all
}
