// Package importer publishes the tags of a Git repository, or the versions of a chart, as releases.
package importer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/internal/source/terms"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// Options say which versions become releases.
type Options struct {
	Export string
	// Tags selects versions. A pre-release needs a range that names one.
	Tags release.Constraint
	// Terms go into every channel of every release.
	Terms release.Terms
	// DryRun runs every check and pushes nothing.
	DryRun bool
	// Progress, if set, is told how many of the missing versions are done: first
	// with no tag, before they are fetched, and then with each one.
	Progress func(done, total int, tag *Outcome)
}

// An Outcome is what became of one version.
type Outcome struct {
	Version release.Version
	// Tag is the version as its project spells it, and Commit what a Git tag leads to.
	Tag, Commit string
	// Release is nil if Err is set.
	Release *registry.Release
	// Existed is set where the version was published already.
	Existed bool
	// Paths are the candidates that were taken of a Git repository.
	Paths map[release.Channel]string
	// Breaks are what would have made Publish refuse.
	Breaks []registry.Break
	Err    error
	// Retry is set where Err lies with a server, and not with the version.
	Retry bool
}

// PassedOver reports whether the version is no release of the project, so that nothing is amiss.
func (o *Outcome) PassedOver() bool { return errors.Is(o.Err, terms.ErrOtherRelease) }

// After this many versions in a row have failed for want of a server, the rest are not tried.
const maxOutages = 3

var errNotTried = errors.New("not tried, after the failures before it")

// Import publishes the versions of a project that ref lacks, and returns an
// outcome for each selected one, lowest first. It records history as it was:
// a breaking change is only reported. A version that fails does not stop the rest.
// If ctx ends, the outcomes so far come with its error.
func Import(ctx context.Context, c *registry.Client, ref registry.Reference, from Project, opts Options) ([]Outcome, error) {
	im := &importer{Options: opts, client: c, ref: ref, project: from}
	if err := im.open(ctx); err != nil {
		return nil, err
	}
	versions, err := im.selectVersions(ctx)
	if err != nil {
		return nil, err
	}

	var outcomes, missing []Outcome
	for _, version := range versions {
		outcome := from.describe(version)
		if i := slices.IndexFunc(im.history, func(r *registry.Release) bool { return r.Version == version }); i >= 0 {
			outcome.Release, outcome.Existed = im.history[i], true
			outcomes = append(outcomes, outcome)
		} else {
			missing = append(missing, outcome)
		}
	}
	outcomes = append(outcomes, im.importAll(ctx, missing)...)
	slices.SortFunc(outcomes, func(a, b Outcome) int { return a.Version.Compare(b.Version) })
	return outcomes, ctx.Err()
}

// An importer is one run of Import.
type importer struct {
	Options
	client  *registry.Client
	ref     registry.Reference
	project Project
	// history is what is published, lowest first.
	history []*registry.Release
}

// open refuses whatever would fail at every version.
func (im *importer) open(ctx context.Context) error {
	if im.ref.IsRelease() {
		return fmt.Errorf("%s names one release: give the repository alone, and select versions by their tags", im.ref)
	}
	if im.Progress == nil {
		im.Progress = func(int, int, *Outcome) {}
	}
	if err := im.withTerms(&registry.Draft{Export: im.Export}).CheckNames(); err != nil {
		return err
	}
	asPublisher, err := im.client.AsPublisher(ctx, im.ref, im.DryRun)
	if err != nil {
		return err
	}
	listing, err := im.client.List(asPublisher, im.ref, "")
	if err != nil && !errors.Is(err, registry.ErrNoReleases) {
		return err
	}
	if im.history = listing.Releases; len(im.history) > 0 && im.history[0].Export != im.Export {
		return fmt.Errorf("%s holds the export %s: import %s to a repository of its own", im.ref, im.history[0].Export, im.Export)
	}
	return nil
}

func (im *importer) withTerms(d *registry.Draft) *registry.Draft {
	d.Terms = map[release.Channel]release.Terms{release.Standard: im.Terms, release.Experimental: im.Terms}
	return d
}

// selectVersions returns the wanted ones, lowest first. If there is none, the error says what there is.
func (im *importer) selectVersions(ctx context.Context) ([]release.Version, error) {
	all, err := im.project.Versions(ctx)
	if registry.IsTemporary(err) {
		return nil, err
	}
	selected := slices.DeleteFunc(slices.Clone(all), func(v release.Version) bool {
		return !im.Tags.Allows(v) || v.IsPrerelease() && !im.Tags.Invites(v)
	})
	switch {
	case err != nil:
	case len(selected) > 0:
		return selected, nil
	case len(all) == 0:
		err = errors.New("it has no version")
	case slices.ContainsFunc(all, im.Tags.Allows):
		err = fmt.Errorf(`only pre-releases match %q: to import them, name one in the range, as in ">=1.0.0-0"`, im.Tags)
	default:
		err = fmt.Errorf("no tag matches %q: its versions go from %s to %s%s", im.Tags, all[0], all[len(all)-1], im.project.hint())
	}
	return nil, fmt.Errorf("%s: %w", im.project, err)
}

// importAll fills in the outcomes, and returns those that it came to.
func (im *importer) importAll(ctx context.Context, outcomes []Outcome) []Outcome {
	if len(outcomes) == 0 {
		return nil
	}
	im.Progress(0, len(outcomes), nil)
	im.project.prefetch(ctx, outcomes)
	failures := 0
	for i := range outcomes {
		outcome := &outcomes[i]
		if failures == maxOutages {
			outcome.Err, outcome.Retry = errNotTried, true
			continue
		}
		if outcome.Err = im.importOne(ctx, outcome, outcomes[i+1:]); outcome.Err != nil && ctx.Err() != nil {
			return outcomes[:i]
		}
		if outcome.Retry = registry.IsTemporary(outcome.Err); outcome.Retry {
			failures++
		} else {
			failures = 0
		}
		im.Progress(i+1, len(outcomes), outcome)
	}
	return outcomes
}

func (im *importer) importOne(ctx context.Context, outcome *Outcome, later []Outcome) error {
	draft, err := im.project.draft(ctx, outcome)
	if err != nil {
		return err
	}
	p, err := im.client.Publish(ctx, im.ref, im.withTerms(draft), registry.PublishOptions{AllowBreaking: true, DryRun: im.DryRun})
	if err != nil {
		return err
	}
	breaks := p.Breaks
	if !im.DryRun {
		// A release beyond the next version to come is about to get a nearer neighbour.
		nearby := slices.DeleteFunc(slices.Clone(im.history), func(r *registry.Release) bool {
			return len(later) > 0 && r.Version.Compare(later[0].Version) > 0
		})
		if breaks, err = im.client.DraftBreaks(ctx, draft, nearby); err != nil {
			return fmt.Errorf("it is published, but comparing it with its neighbours failed: %w", err)
		}
		im.history = append(slices.Clip(im.history), p.Release)
		slices.SortFunc(im.history, func(a, b *registry.Release) int { return a.Version.Compare(b.Version) })
	}
	outcome.Release, outcome.Existed, outcome.Breaks = p.Release, p.Existed, breaks
	return nil
}
