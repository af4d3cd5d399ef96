package site

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"html/template"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/internal/explain"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/diff"
	"github.com/crdpm/crdpm/pkg/release"
)

//go:embed page
var files embed.FS

var templates = sync.OnceValue(func() *template.Template { return template.Must(template.ParseFS(files, "page/*.html")) })

// render sends a page whole, or not at all.
func render[T any](w http.ResponseWriter, name string, data T) error {
	var page bytes.Buffer
	if err := templates().ExecuteTemplate(&page, name, data); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = page.WriteTo(w) // The client may have gone.
	return nil
}

type exportView struct {
	Name string
	// Releases are the newest first, and each is its channels.
	Releases []catalog.Catalog
	Compare  comparison
}

// A comparison is the state of the form that picks two candidates.
type comparison struct {
	Entries  catalog.Catalog
	From, To *catalog.Entry
}

// index is a page for a browser, and a list of paths for anything else.
func (s *Site) index(w http.ResponseWriter, r *http.Request, in scope) error {
	if w.Header().Set("Vary", "Accept"); !strings.Contains(r.Header.Get("Accept"), "text/html") {
		paths := []string{}
		for _, e := range in.all {
			paths = append(paths, e.Path())
		}
		return sendJSON(w, r, map[string][]string{"paths": paths})
	}
	var exports []exportView
	for rest := in.all; len(rest) > 0; {
		entries := rest.Of(rest[0].Export)
		x := exportView{Name: rest[0].Export, Compare: comparison{entries, before(entries, entries.Newest()), entries.Newest()}}
		for i, e := range entries {
			if i == 0 || entries[i-1].Version != e.Version {
				x.Releases = append(x.Releases, nil)
			}
			x.Releases[len(x.Releases)-1] = append(x.Releases[len(x.Releases)-1], e)
		}
		slices.Reverse(x.Releases)
		exports, rest = append(exports, x), rest[len(entries):]
	}
	return render(w, "index.html", exports)
}

// before returns the release before one in the same channel, or else that one itself.
func before(entries catalog.Catalog, e *catalog.Entry) *catalog.Entry {
	earlier := entries.Where(func(other *catalog.Entry) bool {
		return other.Channel == e.Channel && other.Version.Compare(e.Version) < 0
	})
	return cmp.Or(earlier.Newest(), e)
}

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
	view.Version, view.Tree = view.APIVersion[strings.LastIndex(view.APIVersion, "/")+1:], branchesOf(view.Field, strings.ToLower(strings.TrimSpace(view.Query)))
	return render(w, "kind.html", view)
}

type diffView struct {
	comparison
	Counts map[diff.Severity]int
	CRDs   []crdChanges
}

type crdChanges struct {
	Name string
	// Safe are shown only on demand.
	Serious, Safe []sharedChange
}

// A sharedChange is the same in several API versions.
type sharedChange struct {
	diff.Change
	Versions []string
}

func (s *Site) diff(w http.ResponseWriter, r *http.Request, in scope) (err error) {
	view := diffView{comparison: comparison{Entries: in.all.Of(r.PathValue("export"))}, Counts: map[diff.Severity]int{}}
	if view.From, err = find(in.all, r.PathValue("export"), r.FormValue("from")); err != nil {
		return err
	}
	if view.To, err = find(in.all, r.PathValue("export"), r.FormValue("to")); err != nil {
		return err
	}
	old, err := s.load(r.Context(), view.From)
	if err != nil {
		return err
	}
	now, err := s.load(r.Context(), view.To)
	if err != nil {
		return err
	}
	for _, c := range diff.Compare(old, now) {
		if len(view.CRDs) == 0 || view.CRDs[len(view.CRDs)-1].Name != c.CRD {
			view.CRDs = append(view.CRDs, crdChanges{Name: c.CRD})
		}
		list := &view.CRDs[len(view.CRDs)-1].Serious
		if c.Severity == diff.Safe {
			list = &view.CRDs[len(view.CRDs)-1].Safe
		}
		version := c.Version
		if c.Version = ""; len(*list) == 0 || (*list)[len(*list)-1].Change != c {
			*list = append(*list, sharedChange{Change: c})
			view.Counts[c.Severity]++
		}
		(*list)[len(*list)-1].Versions = append((*list)[len(*list)-1].Versions, version)
	}
	return render(w, "diff.html", view)
}
