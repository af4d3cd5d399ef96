// Package revise takes the manifests in people's files from one release to another.
package revise

import (
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/store/backup"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// A Reviser converts objects for the release that has the CRDs.
type Reviser struct {
	// From is the release that the objects are written for. It may be zero where they show it.
	From    release.Version
	History []convert.Dated
	CRDs    []bundle.CRD
	// Warn is told of a kind whose objects stay as they are.
	Warn func(error)

	// routes are by apiVersion and kind.
	routes map[[2]string]*convert.Route
	// backup is the file of backups that is being read, if any.
	backup string
}

// A RefusedError is an object that the rules cannot convert.
type RefusedError struct{ error }

// Revise is for [manifest.Rewrite]. Its error is a [RefusedError], or [convert.ErrUndated].
func (r *Reviser) Revise(o manifest.Object) (*manifest.Revision, error) {
	if backup.Opens(o.Heading()) {
		r.backup = o.Origin.File
	}
	route, err := r.route(o)
	var content schema.Object
	if route != nil && err == nil {
		if err = json.Unmarshal(o.JSON, &content); err == nil {
			content, err = route.Convert(content)
		}
	}
	switch {
	case errors.Is(err, convert.ErrNoPlace) && o.Origin.File == r.backup: // The field may be why there is a backup. `restore` names it.
	case errors.Is(err, convert.ErrUndated):
		return nil, o.Errorf("%w", err)
	case err != nil:
		return nil, RefusedError{o.Errorf("%w", err)}
	case content == nil:
		return nil, nil
	}
	follow := func(path fieldpath.Path) (fieldpath.Path, bool) { return convert.Follow(route.Rules, path) }
	return &manifest.Revision{Content: content, Follow: follow}, nil
}

// route returns nil for an object that no conversion concerns.
func (r *Reviser) route(o manifest.Object) (_ *convert.Route, err error) {
	key := [2]string{o.APIVersion, o.Kind}
	route, known := r.routes[key]
	if known {
		return route, nil
	}
	group, version, _ := strings.Cut(o.APIVersion, "/")
	inGroup := func(def bundle.CRD) bool { return def.Spec.Group == group }
	if i := slices.IndexFunc(r.CRDs, func(def bundle.CRD) bool { return inGroup(def) && def.Spec.Names.Kind == o.Kind }); i >= 0 {
		if route, err = convert.NewRoute(r.History, r.From, version, r.CRDs[i].CustomResourceDefinition); err != nil {
			return nil, err
		}
	} else if slices.ContainsFunc(r.CRDs, inGroup) {
		r.Warn(o.Errorf("the release has no such kind, so objects of it stay as they are"))
	}
	if r.routes == nil {
		r.routes = map[[2]string]*convert.Route{}
	}
	r.routes[key] = route
	return route, nil
}
