package diff

import (
	"reflect"
	"slices"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// A walk visits each place of a pair of schemas once.
type walk struct {
	changes
	reworded int
}

func compareSchemas(root *place) changes {
	var w walk
	w.visit(root)
	if w.reworded > 0 {
		w.add(Safe, DocumentationChanged, "the description of %s changes", text.Count(w.reworded, "field"))
	}
	return w.changes
}

func (w *walk) at(p *place, severity Severity, typ Type, format string, args ...any) *Change {
	change := w.add(severity, typ, format, args...)
	change.Path = p.path().String()
	return change
}

func (w *walk) visit(p *place) {
	if p == nil || !w.compareExistence(p) {
		return
	}
	if p.old.Description != p.now.Description || p.old.Title != p.now.Title {
		w.reworded++
	}
	if p.doubtful || p.old.resource != p.now.resource || !sameKeywords(*p.old.props, *p.now.props) {
		if !w.compareType(p) {
			return
		}
		w.compareNullable(p)
		w.compareDefault(p)
		w.compareEmbedded(p)
		w.compareRequired(p)
		w.compareConstraints(p)
		w.compareListType(p)
		w.compareMapType(p)
		w.compareRules(p)
	}
	for _, field := range p.fields {
		w.visit(field)
	}
	w.visit(p.items)
	w.visit(p.values)
}

// sameKeywords compares two nodes without their children and their prose.
func sameKeywords(a, b props) bool {
	for _, p := range []*props{&a, &b} {
		p.Properties, p.Items, p.AdditionalProperties = nil, nil, nil
		p.Description, p.Title, p.Example, p.ExternalDocs = "", "", nil, nil
	}
	return reflect.DeepEqual(&a, &b)
}

// compareExistence reports whether old objects can hold something here that the new schema keeps.
func (w *walk) compareExistence(p *place) bool {
	others := p.step == fieldpath.Values
	switch {
	case p.gained:
		w.checkNewDefault(p)
	case p.old.props == nil && p.now.props == nil:
	case p.old.props == nil && others:
		w.at(p.parent, Safe, UnknownFieldsChanged, "keys that the schema does not name are now kept")
	case p.old.props == nil:
		w.at(p, Safe, FieldAdded, "the field is new")
	case p.now.props == nil && others:
		w.at(p.parent, Breaking, UnknownFieldsChanged, "keys that the schema does not name are no longer kept")
	case p.now.props == nil:
		w.at(p, Breaking, FieldRemoved, fieldIsGone)
	case p.old.isAssumed() && p.now.isAssumed():
		if p.old.open && !p.now.open {
			w.at(p, Breaking, UnknownFieldsChanged, "objects here are emptied, since no schema names their fields")
		}
	default:
		return true
	}
	return false
}

// checkNewDefault minds that the API server checks a default without the defaults within it.
func (w *walk) checkNewDefault(p *place) {
	if s, err := schema.CompileValue(p.now.props); err == nil {
		if value := s.Defaulted(schema.ValueOf(p.now.Default)); !s.Accepts(value) || !s.AcceptsUnchanged(value) {
			w.at(p, Breaking, DefaultChanged, "the field is new, and its default %s fails its own validation", quote(encode(value)))
			return
		}
	}
	w.at(p, Safe, FieldAdded, "the field is new, with the default %s", quote(canonical(p.now.Default)))
}

// compareType reports whether the old values are all of the new type.
func (w *walk) compareType(p *place) bool {
	from, to := quote(p.old.typeName()), quote(p.now.typeName())
	switch {
	case p.old.kinds() == p.now.kinds():
	case p.known().kinds()&^p.now.kinds() == 0:
		w.at(p, Safe, TypeChanged, "the type changes from %s to %s, which covers every old value", from, to)
	case p.old.isAssumed():
		w.at(p, Breaking, TypeChanged, "anything was kept here, and now only the type %s is", to)
		return false
	default:
		w.at(p, Breaking, TypeChanged, "the type changes from %s to %s", from, to)
		return false
	}
	return true
}

func (w *walk) compareNullable(p *place) {
	switch {
	case p.old.Nullable == p.now.Nullable:
	case p.old.Nullable:
		w.at(p, Breaking, NullableChanged, "null is no longer kept")
	case p.old.Default != nil:
		w.at(p, Breaking, NullableChanged, "null is now kept, where it used to get the default")
	default:
		w.at(p, Safe, NullableChanged, "null is now kept")
	}
}

func (w *walk) compareDefault(p *place) {
	old, now := canonical(p.old.Default), canonical(p.now.Default)
	name, isField := p.step.Name()
	switch {
	case old == now:
	case old == "" && isField && slices.Contains(p.parent.old.Required, name):
		w.at(p, Safe, DefaultChanged, "the default %s is new, and no old object lacks the field", quote(now))
	case old == "":
		w.at(p, Breaking, DefaultChanged, "the default %s is new, so objects that leave the field out change", quote(now))
	case now == "":
		w.at(p, Breaking, DefaultChanged, "the default %s is gone, so objects that leave the field out change", quote(old))
	case sameOnceDefaulted(p):
		w.at(p, Safe, DefaultChanged, "the default is written differently, and comes to the same")
	default:
		w.at(p, Breaking, DefaultChanged, "the default changes from %s to %s", quote(old), quote(now))
	}
}

// sameOnceDefaulted reports whether the defaults agree once those within them are filled in.
func sameOnceDefaulted(p *place) bool {
	s, err := schema.CompileValue(p.now.props)
	return err == nil && encode(s.Defaulted(schema.ValueOf(p.old.Default))) == encode(s.Defaulted(schema.ValueOf(p.now.Default)))
}

func (w *walk) compareEmbedded(p *place) {
	switch {
	case p.now.resource && !p.old.resource:
		w.at(p, Breaking, EmbeddedResourceChanged,
			"the value must now be a resource, with apiVersion and kind, and its metadata is pruned as such")
	case p.old.resource && !p.now.resource:
		w.at(p, Safe, EmbeddedResourceChanged, "the value need no longer be a resource")
	}
}
