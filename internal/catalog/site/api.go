package site

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/opencontainers/go-digest"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/internal/catalog/openapi"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
)

// A body is JSON with its ETag.
type body struct {
	data []byte
	etag string
}

func bodyOf(data []byte) body { return body{data, strconv.Quote(digest.FromBytes(data).Encoded())} }

func (b body) send(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", b.etag)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(b.data))
}

func sendJSON[T any](w http.ResponseWriter, r *http.Request, value T) error {
	data, err := json.Marshal(value)
	if err == nil {
		bodyOf(data).send(w, r)
	}
	return err
}

// groupVersions come from the summaries, so that discovery starts with no download.
func (in *scope) groupVersions() (gvs []schema.GroupVersion, _ error) {
	if len(in.entries) == 0 && len(in.all) > 0 {
		return nil, missing("several releases are served, each below a path of its own, such as %s", in.all[len(in.all)-1].Path())
	}
	for _, e := range in.entries {
		for _, c := range e.CRDs {
			for _, version := range c.Served() {
				gvs = append(gvs, schema.GroupVersion{Group: c.Group, Version: version})
			}
		}
	}
	slices.SortFunc(gvs, openapi.Compare)
	return slices.Compact(gvs), nil
}

func serving(gv schema.GroupVersion) func(*release.CRD) bool {
	return func(c *release.CRD) bool { return c.Group == gv.Group && slices.Contains(c.Served(), gv.Version) }
}

func (s *Site) core(w http.ResponseWriter, r *http.Request, _ *scope) error {
	return sendJSON(w, r, metav1.APIVersions{TypeMeta: metav1.TypeMeta{Kind: "APIVersions"}, Versions: []string{}})
}

func (s *Site) groups(w http.ResponseWriter, r *http.Request, in *scope) error {
	gvs, err := in.groupVersions()
	if err != nil {
		return err
	}
	return sendJSON(w, r, openapi.Groups(gvs))
}

func (s *Site) group(w http.ResponseWriter, r *http.Request, in *scope) error {
	gvs, err := in.groupVersions()
	if err != nil {
		return err
	}
	for _, group := range openapi.Groups(gvs).Groups {
		if group.Name == r.PathValue("group") {
			group.APIVersion, group.Kind = "v1", "APIGroup"
			return sendJSON(w, r, group)
		}
	}
	return missing("the group %q is not served here", r.PathValue("group"))
}

func (s *Site) documents(w http.ResponseWriter, r *http.Request, in *scope) error {
	type document struct {
		ServerRelativeURL string `json:"serverRelativeURL"`
	}
	gvs, err := in.groupVersions()
	if err != nil {
		return err
	}
	paths := map[string]document{}
	for _, gv := range gvs {
		paths["apis/"+gv.String()] = document{in.prefix + "/openapi/v3/apis/" + gv.String() + "?hash=" + hashOf(in.entries, serving(gv))}
	}
	return sendJSON(w, r, map[string]map[string]document{"paths": paths})
}

func (s *Site) resources(w http.ResponseWriter, r *http.Request, in *scope) error {
	return s.sendBuilt(w, r, in, "resources", func(crds []bundle.CRD, gv schema.GroupVersion) ([]byte, error) {
		return json.Marshal(openapi.Resources(crds, gv))
	})
}

func (s *Site) document(w http.ResponseWriter, r *http.Request, in *scope) error {
	return s.sendBuilt(w, r, in, "document", openapi.Document)
}

// sendBuilt keeps what it builds by the hash of the specs, so releases that agree share it.
func (s *Site) sendBuilt(
	w http.ResponseWriter, r *http.Request, in *scope, what string, build func([]bundle.CRD, schema.GroupVersion) ([]byte, error),
) error {
	gv := schema.GroupVersion{Group: r.PathValue("group"), Version: r.PathValue("version")}
	if gvs, err := in.groupVersions(); err != nil {
		return err
	} else if !slices.Contains(gvs, gv) {
		return missing("%q is not served here", gv)
	}
	entries := in.entries.Where(func(e *catalog.Entry) bool {
		return slices.ContainsFunc(e.CRDs, func(c release.CRD) bool { return serving(gv)(&c) })
	})
	b, err := cached(r.Context(), s.cache, what+" "+gv.String()+" "+hashOf(entries, serving(gv)), func(ctx context.Context) (body, int, error) {
		crds, err := s.load(ctx, entries...)
		if err != nil {
			return body{}, 0, err
		}
		data, err := build(crds, gv)
		return bodyOf(data), len(data), err
	})
	if err == nil {
		b.send(w, r)
	}
	return err
}
