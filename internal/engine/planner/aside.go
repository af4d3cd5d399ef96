package planner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/internal/engine/declared"
	"github.com/crdpm/crdpm/internal/source"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/solver"
)

// openAside opens an export that is set aside, and cannot fail. It goes by no more
// of the spec than tells where the releases are, and by the cache if that is the trouble.
func openAside(ctx context.Context, sources source.Opener, extension v1alpha1.CrdExtension, fault error) *export {
	spec := extension.Spec
	extension.Spec = v1alpha1.CrdExtensionSpec{
		Source: spec.Source, Registry: spec.Registry, Verify: spec.Verify, Groups: spec.Groups, Mode: spec.Mode,
		SourceTerms: spec.SourceTerms,
	}
	if _, down := errors.AsType[*source.Error](fault); down {
		sources = sources.Cached()
	}
	x, err := openExport(ctx, sources, &extension)
	if err != nil {
		x = newExport(&extension, &declared.Extension{Spec: &extension.Spec})
	}
	x.leave()
	x.listing = &source.Listing{Rejected: x.listing.Rejected} // Nothing of it is downloaded or confirmed.
	x.fault, x.requires = fault, slices.Concat(x.requires, extension.Status.Requires)
	return x
}

// protectAside keeps what an export requires from moving, if that export is set
// aside and installed, and nothing tells what its release needs.
func (q *question) protectAside(x *export) {
	in := x.installed
	if in == nil {
		return
	}
	if c := x.Candidate(in.ID); c != nil && (in.Digest == "" || in.Digest == c.Digest) {
		return
	}
	x.Candidates = nil
	for _, name := range x.requires {
		if required := q.export(name); required != nil && required.installed != nil {
			required.keepToInstalled(solver.Obstacle{
				Reason: fmt.Sprintf("it might break %s, whose installed release cannot be read", x.Name),
				Remedy: "mend the CrdExtension " + x.Name,
			})
		}
	}
}

// leaveContested leaves to its rival each export that needs a write which that keeps undoing.
func (d *draft) leaveContested() (err error) {
	for _, s := range d.Steps {
		if slices.Contains(d.objects.Contested, s.Write()) {
			d.export(s.Export).leave()
			d.contested, err = append(d.contested, s.Write()), errSolveAgain
		}
	}
	return err
}
