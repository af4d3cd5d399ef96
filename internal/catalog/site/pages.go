package site

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/crdpm/crdpm/internal/catalog"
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
	w.Header().Set("Vary", "Accept")
	if !strings.Contains(r.Header.Get("Accept"), "text/html") {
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
		exports = append(exports, x)
		rest = rest[len(entries):]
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
