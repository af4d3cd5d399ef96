package site

import (
	"net/http"

	"github.com/crdpm/crdpm/internal/catalog"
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
	for _, c := range diff.CompareConverted(old, now, passed(view.Entries, view.From, view.To)) {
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

// passed returns the conversions that an upgrade from one entry of an export to another goes through.
func passed(entries catalog.Catalog, from, to *catalog.Entry) []release.Conversion {
	candidates := make([]release.Candidate, len(entries))
	for i, e := range entries {
		candidates[i] = e.Candidate
	}
	return convert.Passed(convert.History(candidates, from.Version, to.Version), from.Version)
}
