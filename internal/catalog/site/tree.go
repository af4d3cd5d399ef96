package site

import (
	"slices"

	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/internal/catalog/explain"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// A tree shows a kind, opened as far as one field. What is below a closed
// branch is fetched when that opens, so a page stays small however large its schema is.
type tree struct {
	*explain.Outline
	history history
	entry   *catalog.Entry
	crd     string
	target  fieldpath.Path
}

// A branch is a field as a page shows it.
type branch struct {
	*explain.Field
	// URL leads to the field; to another release, if it is absent.
	URL    string
	Labels []string
	Told   string
	// Lead is shown at once, and More on demand, so that a long description does not push away the fields below it.
	Lead, More   []string
	Open, Target bool
	// Branches are set if it is open.
	Branches []*branch
}

func (t tree) root() *branch {
	b := t.branch(t.Field(nil, 1))
	b.Branches = t.below(nil)
	return b
}

func (t tree) below(path fieldpath.Path) (branches []*branch) {
	parent := t.Field(path, 2) // The second level tells which of the first have fields.
	for _, f := range parent.Fields {
		b := t.branch(f)
		b.Labels = t.history.news(t.entry.ID, f, parent)
		if b.Open && len(f.Fields) > 0 {
			b.Branches = t.below(f.Path)
		}
		branches = append(branches, b)
	}
	return branches
}

func (t tree) branch(f *explain.Field) *branch {
	b := &branch{Field: f, Told: t.history.tell(f.History), Lead: paragraphs(f.Description)}
	onTheWay := len(f.Path) > 0 && len(f.Path) <= len(t.target) && slices.Equal(f.Path, t.target[:len(f.Path)])
	b.Open = onTheWay || len(t.target) == 0 && slices.Equal(f.Path, fieldpath.Path{fieldpath.Field("spec")})
	b.Target = onTheWay && (f.Absent || len(f.Path) == len(t.target))
	if len(f.Fields) > 0 && len(b.Lead) > 1 && !b.Target {
		b.Lead, b.More = b.Lead[:1], b.Lead[1:]
	}
	at := placeIn(t.entry, t.crd, t.Version.Name, f.Path)
	if f.Absent {
		at, _ = nearest(t.history.entries, t.entry, t.crd, t.Version.Name, f.Path)
	}
	b.URL = at.url()
	return b
}
