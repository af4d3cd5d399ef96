package site

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/internal/catalog/explain"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
)

type kindView struct {
	Entry, Before *catalog.Entry
	// Channels are the entries of its release.
	Channels catalog.Catalog
	CRD      *release.CRD
	Version  string
	Query    string
	*explain.Explanation
	Tree []*branch
}

// A branch is a field as a page shows it.
type branch struct {
	*explain.Field
	News        string
	Match, Open bool
	Branches    []*branch
}

// branchesOf keeps the fields that match a query, and those on the way to them.
func branchesOf(parent *explain.Field, query string) (branches []*branch) {
	for _, f := range parent.Fields {
		b := &branch{Field: f, News: f.News(parent), Branches: branchesOf(f, query)}
		b.Match = query != "" && strings.Contains(strings.ToLower(strings.Join([]string{f.Name, f.Description, b.News}, "\n")), query)
		if b.Open = query != "" && len(b.Branches) > 0 || query == "" && f.Path.String() == ".spec"; b.Match && !b.Open {
			b.Branches = branchesOf(f, "")
		}
		if query == "" || b.Match || b.Open {
			branches = append(branches, b)
		}
	}
	return branches
}

func (s *Site) kind(w http.ResponseWriter, r *http.Request, in scope) (err error) {
	e, history := in.entries[0], in.all.Of(in.entries[0].Export)
	view := kindView{Entry: e, Before: before(history, e), Query: r.FormValue("q")}
	view.Channels = history.Where(func(other *catalog.Entry) bool { return other.Version == e.Version })
	for i, c := range e.CRDs {
		if len(c.Served()) > 0 && (view.CRD == nil || c.Name == r.FormValue("kind")) {
			view.CRD = &e.CRDs[i]
		}
	}
	if view.CRD == nil {
		return missing("%s %s serves no kind", e.Export, e.ID)
	}
	if slices.Contains(view.CRD.Served(), r.FormValue("version")) {
		view.Version = r.FormValue("version")
	}

	remembered := *e
	remembered.Load = func(ctx context.Context) ([]bundle.CRD, error) { return s.load(ctx, e) }
	history[slices.Index(history, e)] = &remembered
	question := explain.Question{Entry: &remembered, History: history, Subject: view.CRD.Name, APIVersion: view.Version, Recursive: true}
	if view.Explanation, err = explain.Explain(r.Context(), question); err != nil {
		return err
	}
	view.Version = view.APIVersion[strings.LastIndex(view.APIVersion, "/")+1:]
	view.Tree = branchesOf(view.Field, strings.ToLower(strings.TrimSpace(view.Query)))
	return render(w, "kind.html", view)
}
