// Package gitimport publishes the tags of a Git repository as releases.
package gitimport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/internal/upstream/gitrepo"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// Options say which tags of a Git repository become releases, and where their CRDs are.
type Options struct {
	// Git is whatever the user's git can fetch from. Credentials in it are never told.
	Git string
	// MayPrompt lets git ask for credentials on the terminal.
	MayPrompt bool
	// Tags selects versions. A pre-release needs a range that names one.
	Tags release.Constraint
	// TagPrefix is what stands before the version, with or without its "v".
	TagPrefix string
	// Paths are each channel's candidates, folders or files. At each tag, the first that
	// holds CRDs is taken. Beside a standard channel, the experimental one may be absent.
	Paths map[release.Channel][]string
	// Export is the name, by default that of the reference.
	Export string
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
	// Tag is the name in Git, and Commit what it leads to.
	Tag, Commit string
	// Release is nil if Err is set.
	Release *registry.Release
	// Existed is set where the version was published already.
	Existed bool
	// Paths are the candidates that were taken.
	Paths map[release.Channel]string
	// Breaks are what would have made Publish refuse.
	Breaks []registry.Break
	Err    error
	// Retry is set where Err lies with Git's server or the registry, and not with the tag.
	Retry bool
}

// After this many versions in a row have failed for want of a server, the rest are not tried.
const maxOutages = 3

var errNotTried = errors.New("not tried, after the failures before it")

// Import publishes the tags of a Git repository that ref lacks, and returns an
// outcome for each selected version, lowest first. It records history as it was:
// a breaking change is only reported. A version that fails does not stop the rest.
// If ctx ends, the outcomes so far come with its error.
func Import(ctx context.Context, c *registry.Client, ref registry.Reference, opts Options) ([]Outcome, error) {
	im, err := newImporter(ctx, c, ref, opts)
	if err != nil {
		return nil, err
	}
	defer im.repo.Close()
	tags, err := im.repo.Tags(ctx)
	if err != nil {
		return nil, err
	}
	versions, err := selectTags(tags, opts.TagPrefix, opts.Tags)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", im.url, err)
	}

	var (
		outcomes []Outcome
		missing  []taggedVersion
	)
	for _, v := range versions {
		if i := slices.IndexFunc(im.history, func(r *registry.Release) bool { return r.Version == v.version }); i >= 0 {
			outcome := v.outcome()
			outcome.Release, outcome.Existed = im.history[i], true
			outcomes = append(outcomes, outcome)
		} else {
			missing = append(missing, v)
		}
	}
	outcomes = append(outcomes, im.importAll(ctx, missing)...)
	slices.SortFunc(outcomes, func(a, b Outcome) int { return a.Version.Compare(b.Version) })
	return outcomes, ctx.Err()
}

// An importer is one run of Import.
type importer struct {
	Options
	client *registry.Client
	ref    registry.Reference
	url    gitrepo.URL
	repo   *gitrepo.Repository
	// history is what is published, lowest first.
	history []*registry.Release
}

// newImporter refuses whatever would fail at every tag.
func newImporter(ctx context.Context, c *registry.Client, ref registry.Reference, opts Options) (_ *importer, err error) {
	if ref.IsRelease() {
		return nil, fmt.Errorf("%s names one release: give the repository alone, and select versions by their tags", ref)
	}
	im := &importer{Options: opts, client: c, ref: ref}
	if im.Progress == nil {
		im.Progress = func(int, int, *Outcome) {}
	}
	im.Export = cmp.Or(im.Export, ref.Name())
	if err := im.newDraft(release.Version{}).CheckNames(); err != nil {
		return nil, err
	}
	if im.Paths, err = repositoryPaths(opts.Paths); err != nil {
		return nil, err
	}
	if im.url, err = gitrepo.ParseURL(opts.Git); err != nil {
		return nil, fmt.Errorf("invalid Git URL %q: %w", im.url, err)
	}

	asPublisher, err := c.AsPublisher(ctx, ref, opts.DryRun)
	if err != nil {
		return nil, err
	}
	listing, err := c.List(asPublisher, ref, "")
	if err != nil && !errors.Is(err, registry.ErrNoReleases) {
		return nil, err
	}
	im.history = listing.Releases
	if len(im.history) > 0 && im.history[0].Export != im.Export {
		return nil, fmt.Errorf("%s holds the export %s: import %s to a repository of its own", ref, im.history[0].Export, im.Export)
	}
	im.repo, err = gitrepo.Open(ctx, im.url, opts.MayPrompt)
	return im, err
}

func (im *importer) importAll(ctx context.Context, versions []taggedVersion) (outcomes []Outcome) {
	if len(versions) == 0 {
		return nil
	}
	im.Progress(0, len(versions), nil)
	im.prefetch(ctx, versions)
	failures := 0
	for i, v := range versions {
		outcome := v.outcome()
		if failures == maxOutages {
			outcome.Err, outcome.Retry = errNotTried, true
			outcomes = append(outcomes, outcome)
			continue
		}
		outcome.Err = im.importOne(ctx, v, versions[i+1:], &outcome)
		if outcome.Err != nil && ctx.Err() != nil {
			break
		}
		if outcome.Retry = isOutage(outcome.Err); outcome.Retry {
			failures++
		} else {
			failures = 0
		}
		outcomes = append(outcomes, outcome)
		im.Progress(i+1, len(versions), &outcome)
	}
	return outcomes
}

func (im *importer) importOne(ctx context.Context, v taggedVersion, later []taggedVersion, outcome *Outcome) error {
	draft, paths, err := im.draft(ctx, v)
	if err != nil {
		return err
	}
	outcome.Paths = paths
	p, err := im.client.Publish(ctx, im.ref, draft, registry.PublishOptions{AllowBreaking: true, DryRun: im.DryRun})
	if err != nil {
		return err
	}
	breaks := p.Breaks
	if !im.DryRun {
		// A release beyond the next version to come is about to get a nearer neighbour.
		nearby := slices.DeleteFunc(slices.Clone(im.history), func(r *registry.Release) bool {
			return len(later) > 0 && r.Version.Compare(later[0].version) > 0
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

func isOutage(err error) bool {
	_, git := errors.AsType[*gitrepo.RemoteError](err)
	return git || registry.IsTemporary(err)
}
