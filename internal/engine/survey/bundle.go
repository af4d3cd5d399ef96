// Package survey gathers the evidence for a draft of a requirement that only the engine
// can tell: which release a chart's CRDs are from, and what a cluster's clients use. It only reads.
package survey

import (
	"slices"

	"github.com/crdpm/crdpm/internal/catalog/usage"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
)

// Bundle returns the export's CRDs among some objects, with the release that a cluster would have once they were applied.
func Bundle(export string, candidates []release.Candidate, objects []manifest.Object) usage.Bundle {
	x := &live.Export{Name: export, Candidates: candidates}
	var files []bundle.File
	for _, o := range objects {
		if o.Kind == "CustomResourceDefinition" && x.Ships(o.Name) {
			files = append(files, bundle.File{Name: o.Origin.String(), Data: o.JSON})
		}
	}
	loaded, err := bundle.LoadFiles(files)
	if loaded == nil {
		return usage.Bundle{Err: err}
	}
	b, view := usage.Bundle{Exact: true}, live.View{}
	for _, def := range loaded.CRDs {
		c := live.New(def.CustomResourceDefinition, live.Marks{})
		view[c.Name], b.CRDs = c, append(b.CRDs, *c.Summary())
	}
	b.ID = x.InstalledIn(view).ID
	for _, c := range view {
		b.Exact = b.Exact && slices.ContainsFunc(x.Shipping(c), func(shipped *release.Candidate) bool { return shipped.Version == b.Version })
	}
	return b
}
