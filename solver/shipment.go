package solver

import (
	"slices"

	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// A shipment is one CRD across all options.
type shipment struct {
	first         *release.CRD
	ships, serves set
	forms         []form
	// versions has the root of each API version that some option serves.
	versions []apiVersion
}

// A form is a CRD, and the options that ship it so.
type form struct {
	*release.CRD
	options set
}

type apiVersion struct {
	name string
	root *field
}

// A field is one path of an API version across all options. What lies below it
// is looked up when first asked for, and once.
type field struct {
	// options are those that serve the API version.
	options set
	trees   []subtree
	// below has the options that have each step, and inner where it leads.
	below map[fieldpath.Step]set
	inner map[fieldpath.Step]*field
}

// A subtree is what one form has below a field.
type subtree struct {
	fieldpath.Tree
	options set
}

// shipments returns each CRD of a kind that any candidate ships.
func (c *catalog) shipments(kind string) []*shipment { return c.shipmentsByKind()[kind] }

func (c *catalog) shipmentsByKind() map[string][]*shipment {
	if c.kinds != nil {
		return c.kinds
	}
	c.kinds = map[string][]*shipment{}
	// Neighbouring options mostly ship the same CRDs, in the same order.
	var previous []*shipment
	for option := stay + 1; option < len(c.options); option++ {
		for i := range c.options[option].CRDs {
			crd := &c.options[option].CRDs[i]
			if i == len(previous) {
				previous = append(previous, c.shipmentOf(crd))
			} else if first := previous[i].first; first.Name != crd.Name || first.Kind != crd.Kind {
				previous[i] = c.shipmentOf(crd)
			}
			previous[i].formOf(crd).options.put(option, true)
		}
	}
	for _, shipments := range c.kinds {
		for _, s := range shipments {
			s.index()
		}
	}
	return c.kinds
}

func (c *catalog) shipmentOf(crd *release.CRD) *shipment {
	for _, s := range c.kinds[crd.Kind] {
		if s.first.Name == crd.Name {
			return s
		}
	}
	s := &shipment{first: crd, ships: newSet(len(c.options)), serves: newSet(len(c.options))}
	c.kinds[crd.Kind] = append(c.kinds[crd.Kind], s)
	return s
}

// formOf looks back as far as there are channels. A form that comes again later costs only time.
func (s *shipment) formOf(crd *release.CRD) form {
	for _, f := range s.forms[max(len(s.forms)-2, 0):] {
		if crd.SpecHash != "" && crd.SpecHash == f.SpecHash {
			return f
		}
	}
	s.forms = append(s.forms, form{crd, make(set, len(s.ships))})
	return s.forms[len(s.forms)-1]
}

func (s *shipment) index() {
	for _, f := range s.forms {
		s.ships.add(f.options)
		for i := range f.Versions {
			if served := &f.Versions[i]; served.Served {
				root := s.root(served.Name)
				root.trees = append(root.trees, subtree{served.Fields, f.options})
				root.options.add(f.options)
				s.serves.add(f.options)
			}
		}
	}
}

func (s *shipment) root(name string) *field {
	i := slices.IndexFunc(s.versions, func(v apiVersion) bool { return v.name == name })
	if i < 0 {
		root := &field{options: make(set, len(s.ships)), trees: make([]subtree, 0, len(s.forms))}
		i = len(s.versions)
		s.versions = append(s.versions, apiVersion{name, root})
	}
	return s.versions[i].root
}

// fitting returns the options that ship the CRD in a form that fits.
func (s *shipment) fitting(r *release.Resource) (fits set) {
	for _, version := range s.versions {
		if len(r.Versions) > 0 && !slices.Contains(r.Versions, version.name) {
			continue
		}
		options := version.root.options
		for _, path := range r.Fields {
			options = options.and(version.root.having(path))
		}
		if fits != nil {
			options = options.or(fits)
		}
		fits = options
	}
	if fits == nil {
		return make(set, len(s.ships))
	}
	return fits
}

// having returns the options that have a path below f.
func (f *field) having(path fieldpath.Path) set {
	if len(path) == 0 {
		return f.options
	}
	step := path[0]
	if len(path) > 1 {
		return f.into(step).having(path[1:])
	}
	if f.below[step] == nil {
		options := make(set, len(f.options))
		for _, t := range f.trees {
			if _, ok := t.Child(step); ok {
				options.add(t.options)
			}
		}
		if f.below == nil {
			f.below = map[fieldpath.Step]set{}
		}
		f.below[step] = options
	}
	return f.below[step]
}

func (f *field) into(step fieldpath.Step) *field {
	if f.inner[step] == nil {
		inner := &field{options: f.options, trees: make([]subtree, 0, len(f.trees))}
		for _, t := range f.trees {
			if child, ok := t.Child(step); ok {
				inner.trees = append(inner.trees, subtree{child, t.options})
			}
		}
		if f.inner == nil {
			f.inner = map[fieldpath.Step]*field{}
		}
		f.inner[step] = inner
	}
	return f.inner[step]
}
