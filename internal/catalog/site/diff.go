package site

import (
	"net/http"

	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/internal/catalog/changelog"
	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/pkg/diff"
	"github.com/crdpm/crdpm/pkg/release"
)

type diffView struct {
	comparison
	Counts map[diff.Severity]int
	CRDs   []crdChanges
}

type crdChanges struct {
	Name string
	// Safe are shown only on demand.
	Serious, Safe []changelog.Entry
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
	for _, changes := range changelog.ByCRD(diff.CompareConverted(old, now, passed(view.Entries, view.From, view.To))) {
		shown := crdChanges{Name: changes[0].CRD}
		for _, entry := range changelog.Merge(changes) {
			view.Counts[entry.Severity]++
			if entry.Severity == diff.Safe {
				shown.Safe = append(shown.Safe, entry)
			} else {
				shown.Serious = append(shown.Serious, entry)
			}
		}
		view.CRDs = append(view.CRDs, shown)
	}
	return render(w, "diff.html", view)
}

// passed returns the conversions that an upgrade from one entry of an export to another goes through.
func passed(entries catalog.Catalog, from, to *catalog.Entry) []release.Conversion {
	candidates := make([]release.Candidate, len(entries))
	for i, e := range entries {
		candidates[i] = e.Candidate
	}
	return convert.Passed(convert.History(candidates, from.Version, to.Version), from.Version)
}
