// Package git makes releases of the tags of a Git repository.
package git

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/crdpm/crdpm/internal/source"
	"github.com/crdpm/crdpm/internal/source/terms"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/internal/upstream/gitrepo"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// A Repository is read in process, or by the user's own git.
type Repository interface {
	Tags(context.Context) ([]gitrepo.Tag, error)
	Read(ctx context.Context, tag gitrepo.Tag, use func(*gitrepo.Tree) error) error
}

// An Origin is a [registry.Origin]. It lists its repository once.
type Origin struct {
	Repository Repository
	Terms      *terms.Terms

	listing source.Once[listing]
}

// Versions implements [registry.Origin].
func (o *Origin) Versions(ctx context.Context) ([]release.Version, error) {
	l, err := o.listing.Get(ctx, func(ctx context.Context) (listing, error) {
		tags, err := o.Repository.Tags(ctx)
		if err != nil {
			return listing{}, err
		}
		return listingOf(tags, o.Terms.TagPrefix)
	})
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(l.byVersion), release.Version.Compare), o.Terms.Skips), marked(err)
}

// Tags returns those of a listed version. There are two where a project has both v1.0.0 and 1.0.0, and then in that order.
func (o *Origin) Tags(version release.Version) []gitrepo.Tag {
	return o.listing.Value().byVersion[version]
}

// Revision implements [registry.Origin].
func (o *Origin) Revision(_ context.Context, version release.Version) (ids string, _ error) {
	for _, tag := range o.Tags(version) {
		ids += tag.ID
	}
	return ids, nil
}

// Draft implements [registry.Origin].
func (o *Origin) Draft(ctx context.Context, version release.Version) (*registry.Draft, error) {
	draft, _, err := o.Read(ctx, version)
	return draft, err
}

// Read is Draft, and says from which paths. A version's tags must agree, since a release of the wrong one could never be put right.
func (o *Origin) Read(ctx context.Context, version release.Version) (*registry.Draft, map[release.Channel]string, error) {
	tags := o.Tags(version)
	first, err := o.readTag(ctx, tags[0])
	if err != nil {
		return nil, nil, marked(err)
	}
	for _, other := range tags[1:] {
		if other.ID == tags[0].ID {
			continue
		}
		theirs, err := o.readTag(ctx, other)
		if IsOutage(err) {
			return nil, nil, marked(err)
		}
		if err != nil || !maps.EqualFunc(first.channels, theirs.channels, sameContent) {
			return nil, nil, fmt.Errorf("the tags %s and %s hold different CRDs: take the first with --tag-prefix %s, or that spec.git.tagPrefix",
				tags[0].Name, other.Name, text.ShellWord(o.Terms.TagPrefix+"v"))
		}
	}
	for _, b := range first.channels {
		if err := o.Terms.Patch(version, b); err != nil {
			return nil, nil, err
		}
	}
	draft, err := o.Terms.Draft(version, first.channels)
	return draft, first.paths, err
}

func sameContent(a, b *bundle.Bundle) bool {
	ours, ourErr := a.Files()
	theirs, theirErr := b.Files()
	return ourErr == nil && theirErr == nil && reflect.DeepEqual(ours, theirs)
}

// IsOutage reports whether an error is one of the server.
func IsOutage(err error) bool {
	_, remote := errors.AsType[*gitrepo.RemoteError](err)
	return remote
}

func marked(err error) error {
	if IsOutage(err) {
		return registry.Outage(err)
	}
	return err
}
