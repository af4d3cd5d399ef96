package site

import (
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/internal/catalog/explain"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// A place is the address of a page of an export. What is empty is left out.
type place struct {
	export string
	release.ID
	kind, apiVersion, field, query string
}

// placeOf leaves out the release, which has to be found first.
func placeOf(r *http.Request) place {
	return place{
		export: r.PathValue("export"), kind: r.FormValue("kind"), apiVersion: r.FormValue("version"),
		field: r.FormValue("field"), query: strings.TrimSpace(r.FormValue("q")),
	}
}

// placeIn returns that of the field at a path, or of the list or map that holds what is there.
func placeIn(e *catalog.Entry, crd, apiVersion string, path fieldpath.Path) place {
	p := place{export: e.Export, ID: e.ID, kind: crd, apiVersion: apiVersion}
	if path = named(path); len(path) > 0 {
		p.field = path.String()
	}
	return p
}

// named drops the steps into lists and maps from the end of a path, since a page shows what those hold as the field itself.
func named(path fieldpath.Path) fieldpath.Path {
	for len(path) > 0 && (path[len(path)-1] == fieldpath.Items || path[len(path)-1] == fieldpath.Values) {
		path = path[:len(path)-1]
	}
	return path
}

// nearest returns the place of a field in the release closest to e that has it: in that API version if any has, else in another.
func nearest(entries catalog.Catalog, e *catalog.Entry, crd, apiVersion string, path fieldpath.Path) (_ place, found bool) {
	for _, wanted := range []string{apiVersion, ""} {
		q := explain.Question{Entry: e, History: entries, APIVersion: wanted}
		if having, apiVersion := q.Nearest(crd, path); having != nil {
			return placeIn(having, crd, apiVersion, path), true
		}
	}
	return place{}, false
}

// in returns the same place in another candidate.
func (p place) in(id release.ID) place {
	p.ID = id
	return p
}

// readable spares a path's brackets, which every browser takes as they are.
var readable = strings.NewReplacer("%5B%5D", "[]")

func (p place) url() string {
	address, separator := path.Join("/exports", p.export, p.Version.String(), string(p.Channel)), "?"
	for _, param := range [][2]string{{"kind", p.kind}, {"version", p.apiVersion}, {"field", p.field}, {"q", p.query}} {
		if param[1] != "" {
			address += separator + param[0] + "=" + readable.Replace(url.QueryEscape(param[1]))
			separator = "&"
		}
	}
	return address
}

func diffURL(export string, from, to release.ID) string {
	return "/exports/" + export + "/diff?from=" + url.QueryEscape(from.Version.String()) + "/" + string(from.Channel) +
		"&to=" + url.QueryEscape(to.Version.String()) + "/" + string(to.Channel)
}
