package usage

import (
	"cmp"
	"reflect"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// A Tally gathers the fields that stored objects set. It keeps no object, so its size is bounded by the schema's.
type Tally struct {
	Objects        int
	declared, used fieldpath.Tree
	defaults       *defaults
}

// NewTally is for objects that are read through a version of a CRD, which declares the fields.
func NewTally(def *apiextensionsv1.CustomResourceDefinition, declared fieldpath.Tree) *Tally {
	t := &Tally{declared: declared, used: fieldpath.Tree{}, defaults: &defaults{}}
	// An object has the defaults of the version that it was written through, which may be any.
	for i := range def.Spec.Versions {
		if root := crd.Schema(&def.Spec.Versions[i], nil); root != nil {
			t.defaults.add(root)
		}
	}
	t.defaults.reduce()
	return t
}

// Add counts an object, which it uses up.
func (t *Tally) Add(obj schema.Object) {
	content := written(obj)
	t.Objects++
	t.defaults.strip(content)
	record(content, t.declared, t.used, nil, func(fieldpath.Path, string) {})
}

// defaults are the values that a server may have filled in at one path, and below it.
type defaults struct {
	values []any
	below  map[fieldpath.Step]*defaults
}

func (d *defaults) add(node *apiextensionsv1.JSONSchemaProps) {
	if node.Default != nil {
		d.values = append(d.values, schema.ValueOf(node.Default))
	}
	for step, child := range crd.Children(node) {
		if d.below == nil {
			d.below = map[fieldpath.Step]*defaults{}
		}
		if d.below[step] == nil {
			d.below[step] = &defaults{}
		}
		d.below[step].add(child)
	}
}

// reduce strips each default of those within it, so that it compares equal to a stored value that is stripped.
func (d *defaults) reduce() {
	for _, child := range d.below {
		child.reduce()
	}
	for _, value := range d.values {
		d.strip(value)
	}
}

// strip removes each field within a value that has its default.
func (d *defaults) strip(value any) {
	switch value := value.(type) {
	case []any:
		if items := d.below[fieldpath.Items]; items != nil {
			for _, item := range value {
				items.strip(item)
			}
		}
	case map[string]any:
		for key, inner := range value {
			if child := cmp.Or(d.below[fieldpath.Field(key)], d.below[fieldpath.Values]); child != nil {
				child.strip(inner)
				if slices.ContainsFunc(child.values, func(filled any) bool { return reflect.DeepEqual(filled, inner) }) {
					delete(value, key)
				}
			}
		}
	}
}

// A Kind is what a cluster shows of one CRD.
type Kind struct {
	*release.CRD
	// Asked has the versions that clients are known to need.
	Asked []Asked
	// Stored is of the objects, read through a version that shows all their fields. It is nil if they cannot be read.
	Stored *Tally
}

// Asked is an API version that clients need.
type Asked struct {
	Version, Evidence string
	// Tally is of the objects, read through that version. It may be nil.
	Tally *Tally
}

// OfCluster tells what the clients and the objects of a cluster need. The failures are those of the look at it.
func OfCluster(kinds []Kind, failures []string) *Draft {
	d := &Draft{Failures: failures, ShowsUse: true}
	var crds []*release.CRD
	var idle []string
	for _, k := range kinds {
		crds = append(crds, k.CRD)
		before, listed := len(d.Lines), fieldpath.Tree{}
		for _, asked := range k.Asked {
			l := lineOf(k.CRD, asked.Version)
			l.because("%s", asked.Evidence)
			if asked.Tally != nil {
				l.set(asked.Tally)
				union(listed, asked.Tally.used)
			}
			d.Lines = append(d.Lines, l)
		}
		if l := lineOf(k.CRD); k.Stored != nil && k.Stored.Objects > 0 {
			switch {
			case k.Asked == nil:
				l.VersionUnknown = true
				l.because("VERSION UNKNOWN: no client was seen to watch it. Add the one of %s that clients ask for.", text.List(k.Served(), 16))
			case !reflect.DeepEqual(union(union(nil, listed), k.Stored.used), listed):
				l.because("Objects have fields that the versions in use do not show.")
			default:
				continue
			}
			l.set(k.Stored)
			d.Lines = append(d.Lines, l)
		}
		if len(d.Lines) == before && k.Stored != nil {
			idle = append(idle, k.Kind)
		}
	}
	if idle != nil {
		d.gap("Left out, since they have no object and no client was seen: %s.", text.List(idle, 20))
	}
	d.gap("A client that only polls, that is not running now, or that watches every kind there is.")
	d.gap("Whose each watch and object is: this is what all clients of the cluster use together.")
	d.gap("The fields that clients only read, those of status, and those that have their default value in every object.")
	d.tidy(crds)
	return d
}

func (l *Line) set(t *Tally) {
	if l.Fields = leaves(t.used, ""); l.Fields != nil {
		l.because("The fields are those set in %s.", text.Count(t.Objects, "stored object"))
	} else if t.Objects > 0 {
		l.because("It has %s, with nothing but defaults.", text.Count(t.Objects, "stored object"))
	}
}
