package site

import (
	"net/http"
	"slices"

	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/pkg/release"
)

// releasesAtRoot is how many of each export's the first page lists.
const releasesAtRoot = 8

type indexView struct {
	Frame   frame
	Exports []exportView
}

type exportView struct {
	Home     *catalog.Entry
	Kinds    []link
	Compare  comparison
	Releases []releaseView
	// Total also counts the releases that are left out.
	Total int
}

type releaseView struct {
	Version release.Version
	URL     string
	// Channels is empty until the release is read.
	Channels catalog.Catalog
	Changes  link
}

// index is a page for a browser, and a list of paths for anything else.
func (s *Site) index(w http.ResponseWriter, r *http.Request, in *scope) error {
	if !fromBrowser(r) {
		paths := []string{}
		for _, e := range in.all {
			paths = append(paths, e.Path())
		}
		return sendJSON(w, r, map[string][]string{"paths": paths})
	}
	view := indexView{Frame: in.frame("Exports")}
	for _, name := range in.exports() {
		x := exportViewOf(in.historyOf(name))
		x.Releases = x.Releases[:min(x.Total, releasesAtRoot)]
		view.Exports = append(view.Exports, x)
	}
	return render(w, http.StatusOK, "index.html", view)
}

func (s *Site) export(w http.ResponseWriter, _ *http.Request, in *scope) error {
	return render(w, http.StatusOK, "index.html", indexView{in.frame(), []exportView{exportViewOf(in.history)}})
}

// release leads to its first channel.
func (s *Site) release(w http.ResponseWriter, r *http.Request, in *scope) error {
	e, err := s.find(r.Context(), in, r.PathValue("release"), "")
	if err == nil {
		http.Redirect(w, r, in.at.in(e.ID).url(), http.StatusFound)
	}
	return err
}

func exportViewOf(h history) exportView {
	export, candidates := h.home.Export, h.candidates()
	x := exportView{Home: h.home, Kinds: kindLinks(h.home, ""), Compare: comparison{export, candidates, preceding(candidates, h.home.ID), h.home.ID}}
	for _, id := range slices.CompactFunc(slices.Clone(candidates), func(a, b release.ID) bool { return a.Version == b.Version }) {
		view := releaseView{Version: id.Version, URL: place{export: export, ID: release.ID{Version: id.Version}}.url(), Channels: h.channels(id.Version)}
		if before := preceding(candidates, id); before != id {
			view.Changes = link{Text: "since " + before.Version.String(), URL: diffURL(export, before, id)}
		}
		x.Releases = append(x.Releases, view)
	}
	x.Total = len(x.Releases)
	return x
}
