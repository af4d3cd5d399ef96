package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/crdpm/crdpm/internal/admission/gate"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
	"github.com/crdpm/crdpm/solver"
)

// An export is a CrdExtension, parsed, with what is known of its releases.
type export struct {
	solver.Export
	spec   *v1alpha1.CrdExtensionSpec
	source registry.Reference
	// registry reaches the source.
	registry *registry.Client
	accept   []acceptance
	// conversions are the owner's.
	conversions []release.Conversion
	// assumed is spec.assumeInstalled, and reported what the status last said is installed.
	assumed, reported release.ID
	// elsewhere is set where somebody else moves the export, and answers for its requirements.
	elsewhere bool
	// fault is why it is set aside, or nil.
	fault error
	// controlled is set where its CrdExtension is in the cluster, for a controller to act on.
	controlled bool

	// gatesInForce is nil where the cluster has no policy for the export's feature gates.
	gatesInForce *gate.Record

	// signers is nil without spec.verify. The releases that fail it are among rejected, and nowhere else.
	signers  *registry.Signers
	rejected []registry.Rejection

	// listing is what the source holds, less what fails spec.verify.
	listing  registry.Listing
	releases map[release.Version]*registry.Release
	// unaltered are the candidates as they were published, where conversions change what they serve.
	unaltered []release.Candidate
	// builtIn is the one candidate's content, for the export that has no source.
	builtIn *bundle.Bundle
	// requires names the exports that any of its releases requires, sorted.
	requires []string
	// empty is the error of a source without releases, which matters only if nothing is installed.
	empty error
}

func (x *export) passive() bool { return kinds.IsPassive(x.spec) }

// tended reports whether this run lifts the export's fences and migrates its objects.
func (x *export) tended() bool { return !x.passive() && !x.elsewhere }

func (x *export) guarded() bool { return kinds.WantsGuard(x.spec) }

// mayShip reports whether the export is allowed CRDs of an API group.
func (x *export) mayShip(group string) bool {
	if group == v1alpha1.GroupVersion.Group {
		return x.builtIn != nil
	}
	return len(x.spec.Groups) == 0 || slices.Contains(x.spec.Groups, group)
}

// ships reports whether any candidate has the CRD, and may have it.
func (x *export) ships(name string) bool {
	return slices.ContainsFunc(x.Candidates, func(c release.Candidate) bool { return c.CRD(name) != nil }) && x.mayShip(crd.Group(name))
}

func (x *export) list(ctx context.Context, repair bool) (err error) {
	x.listing, err = x.registry.List(ctx, x.source, x.Name)
	switch all := x.listing.Releases; {
	case errors.Is(err, registry.ErrNoReleases):
		x.empty = err
		return nil
	case err != nil:
		return err
	case len(all) == 0:
		x.empty = x.listing.Bad[len(x.listing.Bad)-1]
	case all[0].Export != x.Name:
		return fmt.Errorf("CrdExtension %s is %w: %s holds the export %s, so it must have that name", x.Name, ErrInvalid, x.source, all[0].Export)
	}
	if err := x.verify(ctx, repair); err != nil {
		return err
	}
	releases := x.listing.Releases
	x.Candidates = registry.Candidates(releases)
	x.releases = make(map[release.Version]*registry.Release, len(releases))
	for _, r := range releases {
		x.releases[r.Version] = r
	}
	required := map[string]bool{}
	for _, c := range x.Candidates {
		for _, need := range c.Requires {
			required[need.Export] = true
		}
	}
	x.requires = slices.Sorted(maps.Keys(required))
	return nil
}

// candidate returns the published candidate of an ID, or nil.
func (x *export) candidate(id release.ID) *release.Candidate {
	for i := range x.Candidates {
		if x.Candidates[i].ID == id {
			return &x.Candidates[i]
		}
	}
	return nil
}
