package site

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/internal/catalog/changelog"
	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/pkg/diff"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// A comparison is the state of the form that picks two candidates.
type comparison struct {
	Export     string
	Candidates []release.ID
	From, To   release.ID
}

type diffView struct {
	Frame    frame
	Compare  comparison
	From, To *catalog.Entry
	Counts   map[diff.Severity]int
	CRDs     []crdChanges
}

type crdChanges struct {
	Name, Kind string
	// Safe are shown only on demand.
	Serious, Safe []change
}

type change struct {
	changelog.Entry
	// URL is empty where neither release serves the kind.
	URL string
}

// diff compares the release that a visitor starts at with the one before, unless it is told which.
func (s *Site) diff(w http.ResponseWriter, r *http.Request, in *scope) error {
	side := func(param string, otherwise release.ID) (*catalog.Entry, error) {
		version, channel, _ := strings.Cut(cmp.Or(r.FormValue(param), otherwise.Version.String()+"/"+string(otherwise.Channel)), "/")
		return s.find(r.Context(), in, version, channel)
	}
	to, err := side("to", in.history.home.ID)
	if err != nil {
		return err
	}
	from, err := side("from", preceding(in.history.candidates(), to.ID))
	if err != nil {
		return err
	}
	all, err := s.compare(r.Context(), in.history.entries, from, to)
	if err != nil {
		return err
	}
	view := diffView{
		Frame: in.frame(from.Version.String() + " to " + to.Version.String()), From: from, To: to, Counts: map[diff.Severity]int{},
		Compare: comparison{to.Export, in.history.candidates(), from.ID, to.ID},
	}
	for _, changes := range changelog.ByCRD(all) {
		name := changes[0].CRD
		shown := crdChanges{Name: name, Kind: cmp.Or(to.CRD(name), from.CRD(name)).Kind}
		for _, entry := range changelog.Merge(changes) {
			view.Counts[entry.Severity]++
			if c := (change{entry, urlOfChange(entry, to, from)}); entry.Severity == diff.Safe {
				shown.Safe = append(shown.Safe, c)
			} else {
				shown.Serious = append(shown.Serious, c)
			}
		}
		view.CRDs = append(view.CRDs, shown)
	}
	return render(w, http.StatusOK, "diff.html", view)
}

// compare keeps its result, since a visitor comes back to it from each row.
func (s *Site) compare(ctx context.Context, entries catalog.Catalog, from, to *catalog.Entry) ([]diff.Change, error) {
	key := fmt.Sprintln("changes", from.Path(), to.Path(), hashOf(catalog.Catalog{from, to}, func(*release.CRD) bool { return true }))
	return cached(ctx, s.cache, key, func(ctx context.Context) (changes []diff.Change, size int, _ error) {
		old, err := s.load(ctx, from)
		if err != nil {
			return nil, 0, err
		}
		now, err := s.load(ctx, to)
		if err != nil {
			return nil, 0, err
		}
		changes = diff.CompareConverted(old, now, passed(entries, from, to))
		for _, c := range changes {
			size += 200 + len(c.Path) + len(c.Message)
		}
		return changes, size, nil
	})
}

// urlOfChange leads to what has changed, in the first of the entries that serves it; or else to its kind.
func urlOfChange(c changelog.Entry, entries ...*catalog.Entry) string {
	path, _ := fieldpath.Parse(c.Path) // A change that is not in a schema has none.
	for _, e := range entries {
		for _, name := range c.Versions {
			if v := cmp.Or(e.CRD(c.CRD), &release.CRD{}).Version(name); v != nil && v.Served && v.Fields.Has(path) {
				return placeIn(e, c.CRD, name, path).url()
			}
		}
	}
	// A field of stored objects may be lost to an API version that never had it.
	for _, path := range []fieldpath.Path{path, nil} {
		if at, found := nearest(entries, entries[0], c.CRD, "", path); found {
			return at.url()
		}
	}
	return ""
}

// passed returns the conversions that an upgrade from one entry of an export to another goes through.
func passed(entries catalog.Catalog, from, to *catalog.Entry) []release.Conversion {
	candidates := make([]release.Candidate, len(entries))
	for i, e := range entries {
		candidates[i] = e.Candidate
	}
	return convert.Passed(convert.Overridden(convert.History(candidates, from.Version, to.Version), to.Undeclared), from.Version)
}
