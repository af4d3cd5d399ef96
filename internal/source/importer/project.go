package importer

import (
	"context"
	"fmt"

	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/source/git"
	"github.com/crdpm/crdpm/internal/source/helm"
	"github.com/crdpm/crdpm/internal/source/terms"
	"github.com/crdpm/crdpm/internal/upstream/gitrepo"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// A Project is what is imported: a Git repository or a chart.
type Project interface {
	fmt.Stringer
	// Versions are lowest first.
	Versions(context.Context) ([]release.Version, error)

	describe(release.Version) Outcome
	// hint tells how other versions could be had, as the end of a message.
	hint() string
	// prefetch may get at once what the drafts will need.
	prefetch(context.Context, []Outcome)
	draft(context.Context, *Outcome) (*registry.Draft, error)
}

// Git returns a repository that the user's own git reads.
func Git(url gitrepo.URL, repo *gitrepo.Repository, t *terms.Terms) Project {
	return gitProject{url, &git.Origin{Repository: repo, Terms: t}, repo}
}

type gitProject struct {
	gitrepo.URL
	*git.Origin
	repo *gitrepo.Repository
}

func (p gitProject) describe(version release.Version) Outcome {
	tag := p.Tags(version)[0]
	return Outcome{Version: version, Tag: tag.Name, Commit: tag.ID}
}

func (p gitProject) hint() string { return p.OtherPrefixes() }

// prefetch takes a few connections for all versions, since each may ask for a
// password. Whatever fails here is tried again for its own tag, and told then.
func (p gitProject) prefetch(ctx context.Context, outcomes []Outcome) {
	var tags []gitrepo.Tag
	for _, outcome := range outcomes {
		tags = append(tags, p.Tags(outcome.Version)...)
	}
	if p.repo.Fetch(ctx, tags...) != nil {
		return
	}
	var ids []string
	for _, tag := range tags {
		tree, err := p.repo.Tree(ctx, tag)
		if err != nil {
			continue
		}
		for _, candidates := range p.Terms.Paths {
			for _, candidate := range candidates {
				found, err := manifest.Find(tree, candidate)
				if git.IsOutage(err) {
					return
				}
				if err == nil && len(found.Files()) > 0 {
					ids = append(ids, tree.IDs(found.Files())...)
					break
				}
			}
		}
	}
	_ = p.repo.FetchFiles(ctx, ids)
}

func (p gitProject) draft(ctx context.Context, outcome *Outcome) (d *registry.Draft, err error) {
	d, outcome.Paths, err = p.Read(ctx, outcome.Version)
	return d, err
}

// Chart returns one under the name that messages give it.
func Chart(name string, origin *helm.Origin) Project { return chartProject{origin, name} }

type chartProject struct {
	*helm.Origin
	name string
}

func (p chartProject) String() string { return p.name }

func (p chartProject) describe(version release.Version) Outcome {
	return Outcome{Version: version, Tag: p.Tag(version)}
}

func (chartProject) hint() string { return "" }

func (chartProject) prefetch(context.Context, []Outcome) {}

func (p chartProject) draft(ctx context.Context, outcome *Outcome) (*registry.Draft, error) {
	return p.Draft(ctx, outcome.Version)
}
