package site

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/version"
	"k8s.io/utils/ptr"

	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/internal/catalog/explain"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/internal/text/suggest"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// candidate serves the pages of one: a search, a kind, or the list of its kinds.
func (s *Site) candidate(w http.ResponseWriter, r *http.Request, in *scope) error {
	kinds := kindsOf(in.entry)
	if len(kinds) == 1 {
		in.at.kind = cmp.Or(in.at.kind, kinds[0].Name)
	}
	summary := kindNamed(in.entry, in.at.kind)
	if summary != nil {
		in.at.kind = summary.Name
	} else if in.at.kind != "" && in.at.query == "" {
		return in.noSuchKind()
	}
	if in.at.query != "" {
		return s.search(w, r, in)
	}
	crds, err := s.load(r.Context(), in.entry)
	if err != nil {
		return err
	}
	if summary == nil {
		return render(w, http.StatusOK, "kinds.html", in.overview(crds))
	}
	return in.kind(w, r, summary, definitionOf(crds, summary.Name))
}

// kindNamed takes a CRD's name, its plural or its kind, in any case.
func kindNamed(e *catalog.Entry, name string) *release.CRD {
	for _, c := range kindsOf(e) {
		if strings.EqualFold(name, c.Name) || strings.EqualFold(name+"."+c.Group, c.Name) || strings.EqualFold(name, c.Kind) {
			return &c
		}
	}
	return nil
}

func definitionOf(crds []bundle.CRD, name string) bundle.CRD {
	return crds[slices.IndexFunc(crds, func(c bundle.CRD) bool { return c.Name == name })]
}

// byMaturity returns the served versions, the most mature first.
func byMaturity(c *release.CRD) []string {
	return slices.SortedFunc(slices.Values(c.Served()), func(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) })
}

func (in *scope) noSuchKind() error {
	kinds := kindLinks(in.entry, "")
	for _, other := range in.history.entries {
		if c := kindNamed(other, in.at.kind); c != nil {
			path, _ := in.resolve(c.Name) // Without the field, the link still leads to the kind.
			there, _ := nearest(in.history.entries, in.entry, c.Name, in.at.apiVersion, path)
			return missing("%s %s does not serve %s", in.entry.Export, in.entry.ID, c.Kind).
				offering("The nearest release that does", []link{{Text: there.ID.String(), URL: there.url()}}).offering("Kinds", kinds)
		}
	}
	names := make([]string, len(kinds))
	for i, l := range kinds {
		names[i] = l.Text
	}
	return missing("%s %s has no kind %q%s", in.entry.Export, in.entry.ID, in.at.kind, suggest.Hint(in.at.kind, names)).offering("Kinds", kinds)
}

// resolve returns the path of the field that is asked for: as the candidate has it, or else as another does.
func (in *scope) resolve(name string) (fieldpath.Path, error) {
	written := in.at.field
	if !strings.HasPrefix(written, ".") && !strings.HasPrefix(written, "[") {
		written = "." + written
	}
	path, err := explain.Resolve(catalog.Catalog{in.entry}, name, written)
	if err != nil {
		path, err = explain.Resolve(in.history.entries, name, written)
	}
	return named(path), err
}

type overview struct {
	Frame frame
	Kinds []kindSummary
}

type kindSummary struct {
	Kind, URL, Group, Description string
	Versions                      []string
}

func (in *scope) overview(crds []bundle.CRD) overview {
	view := overview{Frame: in.frame()}
	for _, c := range kindsOf(in.entry) {
		kind := kindSummary{Kind: c.Kind, URL: placeIn(in.entry, c.Name, "", nil).url(), Group: c.Group, Versions: byMaturity(&c)}
		if root := crd.Schema(crd.Version(&definitionOf(crds, c.Name).Spec, kind.Versions[0]), nil); root != nil {
			kind.Description = root.Description
		}
		view.Kinds = append(view.Kinds, kind)
	}
	return view
}

type kindView struct {
	Frame      frame
	CRD        bundle.CRD
	APIVersion string
	// Deprecation is what the API server warns of.
	Deprecation string
	// Notices say what was asked for and is not here, and lead to where it is.
	Notices []link
	// Unread are the addresses of the releases that histories lack, out of Releases.
	Unread   []string
	Releases int
	Root     *branch
}

func (in *scope) kind(w http.ResponseWriter, r *http.Request, summary *release.CRD, def bundle.CRD) error {
	e, entries := in.entry, in.history.entries
	path, err := in.resolve(def.Name)
	if err != nil {
		search := place{export: e.Export, ID: e.ID, query: in.at.field[strings.LastIndex(in.at.field, ".")+1:]}
		return missing("%s: %v", summary.Kind, err).offering("Instead", []link{
			{Text: "All fields of " + summary.Kind, URL: placeIn(e, def.Name, "", nil).url()},
			{Text: "Search every kind for it", URL: search.url()},
		})
	}
	view, asked := kindView{CRD: def, Releases: len(in.history.versions())}, in.at.apiVersion
	shown := versionToShow(summary, asked, path)
	var versions []link
	for _, name := range byMaturity(summary) {
		l := link{Text: name, URL: placeIn(e, def.Name, name, path).url(), Current: name == shown}
		if summary.Version(name).Deprecated {
			l.Note = "deprecated"
		}
		versions = append(versions, l)
	}
	if asked != "" && asked != shown {
		there, found := nearest(entries, e, def.Name, asked, nil)
		if !found || there.apiVersion != asked {
			return missing("%s has no API version %q in %s", summary.Kind, asked, e.ID).offering("API versions", versions)
		}
		view.notice(fmt.Sprintf("%s does not serve %s, so this is %s.", e.ID, asked, shown), there)
	}
	if !summary.Version(shown).Fields.Has(path) {
		there, _ := nearest(entries, e, def.Name, shown, path)
		view.notice(fmt.Sprintf("%s of %s does not have %s.", shown, e.ID, path), there)
	}

	t := tree{explain.NewOutline(entries, e, def, shown), in.history, e, def.Name, path}
	if r.Form.Has("below") && len(view.Notices) == 0 {
		return render(w, http.StatusOK, "branches", t.below(path))
	}
	in.at = placeIn(e, def.Name, shown, path)
	view.Frame = in.frame(summary.Kind + in.at.field)
	view.Frame.Versions, view.APIVersion, view.Root = versions, def.Spec.Group+"/"+shown, t.root()
	if t.Version.Deprecated {
		view.Deprecation = ptr.Deref(t.Version.DeprecationWarning, fmt.Sprintf("%s %s is deprecated.", view.APIVersion, summary.Kind))
	}
	for _, v := range slices.Backward(in.history.unread) {
		view.Unread = append(view.Unread, place{export: e.Export, ID: release.ID{Version: v}}.url())
	}
	return render(w, http.StatusOK, "kind.html", view)
}

func (v *kindView) notice(what string, there place) {
	v.Notices = append(v.Notices, link{Note: what, Text: fmt.Sprintf("See it in %s of %s", there.apiVersion, there.ID), URL: there.url()})
}

// versionToShow returns the one that is asked for if that is served, else the most mature with the field, else the most mature.
func versionToShow(c *release.CRD, asked string, path fieldpath.Path) string {
	served := byMaturity(c)
	if slices.Contains(served, asked) {
		return asked
	}
	return served[max(0, slices.IndexFunc(served, func(name string) bool { return c.Version(name).Fields.Has(path) }))]
}
