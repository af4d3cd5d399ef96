package planner

import (
	"context"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/internal/admission/gate"
	"github.com/crdpm/crdpm/internal/engine/declared"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/source"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// An export is a CrdExtension, with what is known of its releases and of the cluster.
type export struct {
	live.Export
	*declared.Extension

	source source.Source
	// listing has the candidates as they were published. Those of the export serve what their conversions make them serve.
	listing *source.Listing
	bundles map[release.ID]*bundle.Bundle
	// confirmed are the versions that were found unmoved.
	confirmed []release.Version
	// requires names the exports that any of its candidates requires, sorted.
	requires []string

	// installed, struck, denied, frozen and fixed are as in [solver.Export].
	installed *solver.Installed
	struck    map[release.ID]solver.Obstacle
	denied    map[release.ID][]solver.Denial
	frozen    *solver.Obstacle
	fixed     bool
	// elsewhere is set where somebody else moves the export, and answers for its requirements.
	elsewhere bool
	// fault is why it is set aside, or nil.
	fault error
	// gatesInForce is nil where the cluster has no policy for its feature gates.
	gatesInForce *gate.Record
}

func newExport(extension *v1alpha1.CrdExtension, parsed *declared.Extension) *export {
	spec := parsed.Spec
	reported, _ := release.ParseID(extension.Status.Version + "/" + extension.Status.Channel) // It is zero without a status.
	return &export{
		Export: live.Export{
			Name: extension.Name, Groups: spec.Groups, Adopts: spec.Adopt, Observes: spec.Mode == v1alpha1.ModeObserve || kinds.OnlyPreviews(*extension),
			Assumed: parsed.AssumeInstalled, Reported: reported,
		},
		Extension: parsed, listing: &source.Listing{}, fixed: kinds.IsPassive(spec),
		bundles: map[release.ID]*bundle.Bundle{}, struck: map[release.ID]solver.Obstacle{},
	}
}

// openExport parses a CrdExtension, and reads the releases that any answer about it needs.
func openExport(ctx context.Context, sources source.Opener, extension *v1alpha1.CrdExtension) (*export, error) {
	parsed, err := declared.ParseExtension(extension)
	if err != nil {
		return nil, declared.Invalid(extension.Name, err)
	}
	from, err := sources.Open(ctx, extension)
	if err != nil {
		return nil, err
	}
	x := newExport(extension, parsed)
	return x, x.list(ctx, from)
}

// Requires names the exports that are required by a release which a CrdExtension has installed, or may select.
func (p *Planner) Requires(ctx context.Context, extension *v1alpha1.CrdExtension) ([]string, error) {
	x, err := openExport(ctx, p.Sources, extension)
	if err != nil {
		return nil, err
	} else if len(x.listing.Unread) == 0 || x.listing.Bare {
		return x.requires, nil
	}
	now, err := p.Cluster.CRDs(ctx, func(_, export string) bool { return export == x.Name })
	if err != nil {
		return nil, err
	}
	err = x.read(ctx, x.marked(now))
	return x.requires, err
}

func (x *export) list(ctx context.Context, from source.Source) error {
	x.source = from
	listing, err := from.List(ctx)
	if err != nil {
		return err
	}
	x.take(listing)
	if _, err := x.readAll(ctx, x.basis); err != nil {
		return err
	}
	if name := x.listing.Export; name != "" && name != x.Name {
		return declared.Invalid(x.Name, fmt.Errorf("%s holds the export %s, so it must have that name", x.Spec.Source, name))
	}
	return x.checkConversions()
}

// take goes by a listing from now on.
func (x *export) take(listing *source.Listing) {
	x.listing, x.requires, x.denied = listing, nil, nil
	for _, c := range listing.Candidates {
		for _, need := range c.Requires {
			x.requires = append(x.requires, need.Export)
		}
	}
	slices.Sort(x.requires)
	x.requires, x.Candidates = slices.Compact(x.requires), listing.Candidates
	x.Candidates = x.withOldVersions()
}

func (x *export) pull(ctx context.Context, id release.ID) (_ *bundle.Bundle, err error) {
	if x.bundles[id] == nil {
		x.bundles[id], err = x.source.Pull(ctx, id)
	}
	return x.bundles[id], err
}

// leave hands the export to somebody else.
func (x *export) leave() { x.fixed, x.elsewhere = true, true }

// tended reports whether this run lifts the export's fences and migrates its objects.
func (x *export) tended() bool { return !kinds.IsPassive(x.Spec) && !x.elsewhere }

// published names the CRDs that any candidate has, sorted.
func (x *export) published() (names []string) {
	for _, c := range x.Candidates {
		for _, published := range c.CRDs {
			names = append(names, published.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// groups returns the API groups of its candidates, and those that the owner says unread releases may have.
func (x *export) groups() map[string]bool {
	groups := map[string]bool{}
	for _, c := range x.Candidates {
		for _, published := range c.CRDs {
			groups[published.Group] = true
		}
	}
	for _, group := range x.Groups {
		groups[group] = groups[group] || len(x.listing.Unread) > 0
	}
	return groups
}

// retracts returns those of the highest release that is no pre-release.
func (x *export) retracts() []release.Retraction {
	for _, c := range slices.Backward(x.Candidates) {
		if !c.Version.IsPrerelease() {
			return c.Retracts
		}
	}
	return nil
}

// forSolver returns the export in the solver's terms.
func (x *export) forSolver() solver.Export {
	return solver.Export{
		Name: x.Name, Candidates: x.Candidates, Version: x.Version, Channel: release.Channel(x.Spec.Channel), Policy: solver.Policy(x.Spec.UpgradePolicy),
		RollbackFrom: x.RollbackFrom, Installed: x.installed, Struck: x.struck, Denied: x.denied, Frozen: x.frozen, Fixed: x.fixed, Steady: x.listing.Bare,
	}
}

// keepToInstalled strikes out every other candidate.
func (x *export) keepToInstalled(why solver.Obstacle) {
	strike := func(id release.ID) {
		if x.installed == nil || id != x.installed.ID {
			x.struck[id] = why
		}
	}
	for _, c := range slices.Concat(x.Candidates, x.listing.Outlines) {
		strike(c.ID)
	}
	for _, u := range x.listing.Unreadable {
		for _, channel := range release.Channels() {
			strike(release.ID{Version: u.Version, Channel: channel})
		}
	}
}

// keepToDigest strikes out the candidates that do not have spec.digest. What crdpm has installed is for checkDigest to judge.
func (x *export) keepToDigest() {
	for _, c := range x.Candidates {
		installed := x.installed != nil && x.installed.ID == c.ID && x.installed.Digest != ""
		if x.Spec.Digest != "" && c.Digest != x.Spec.Digest && !installed {
			x.struck[c.ID] = solver.Obstacle{
				Reason: fmt.Sprintf("its digest is %s, and not %s", c.Digest, x.Spec.Digest),
				Remedy: "find out why the source has other content, and correct it or spec.digest",
			}
		}
	}
}

// checkDigest refuses a source in which the installed version has become something else.
func (x *export) checkDigest(v live.View) error {
	in := x.installed
	if in == nil || in.Digest == "" {
		return nil
	}
	now := in.Digest
	if r := x.rejection(in.Version); r != nil {
		now = r.Digest
	} else if i := slices.IndexFunc(x.Candidates, func(c release.Candidate) bool { return c.Version == in.Version }); i >= 0 {
		now = x.Candidates[i].Digest
	}
	if now == in.Digest {
		return nil
	}
	marked := plan.Only(v.Of(x.Name), func(c *live.CRD) bool { return c.Marks.ID == in.ID && x.Selector.Selects(c.Name) })
	what := x.Spec.Source + ":" + in.Version.String() + " has moved"
	if x.listing.Bare || slices.ContainsFunc(marked, func(c *live.CRD) bool { return c.Marks.Built }) {
		// Its digest also covers the terms by which it was built, and the compressor.
		if c := x.Candidate(in.ID); c != nil && slices.EqualFunc(marked, c.CRDs, func(now *live.CRD, published release.CRD) bool {
			return now.Name == published.Name && now.HasSpecOf(&published)
		}) {
			return nil
		}
		what = fmt.Sprintf("%s of %s has other CRDs than before, since its tag or the terms of the CrdExtension have changed", in.Version, x.Spec.Source)
	}
	return fmt.Errorf("%s: it was installed as %s, and is now %s. If you trust the new content, accept it with "+
		"`kubectl annotate crd -l %s=%s %s-`", what, in.Digest, now, live.ExportLabel, x.Name, live.DigestAnnotation)
}
