package source

import (
	"context"

	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/source/oci"
	"github.com/crdpm/crdpm/internal/source/open"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// published is a repository, or one release in it.
type published struct {
	*open.Repository
	// named is the release, once it is looked up.
	named *registry.Release
}

func (p *published) release(ctx context.Context) (_ *registry.Release, err error) {
	if p.named == nil {
		p.named, err = p.Client.Release(ctx, p.Reference)
	}
	return p.named, err
}

func (p *published) Bundle(ctx context.Context, channel release.Channel) (*bundle.Bundle, error) {
	r, err := p.release(ctx)
	if err != nil {
		return nil, err
	}
	return p.pull(ctx, r, channel)
}

func (p *published) pull(ctx context.Context, r *registry.Release, channel release.Channel) (*bundle.Bundle, error) {
	b, err := p.Client.Pull(ctx, r, channel)
	if err != nil {
		return nil, err
	}
	return p.Terms.CRDs.Narrow(b), nil
}

func (p *published) Published(ctx context.Context) (release.Version, error) {
	r, err := p.release(ctx)
	if err != nil {
		return release.Version{}, err
	}
	return r.Version, nil
}

// History is the recipe's where releases are made, since those declare none.
func (p *published) History(ctx context.Context, from release.Version) ([]convert.Dated, error) {
	if p.Reference.IsMade() {
		known, err := convert.Parse(p.Conversions)
		return convert.Overridden(nil, known), err
	}
	to, err := p.Published(ctx)
	if err != nil {
		return nil, err
	}
	listing, err := p.Client.List(ctx, p.Reference.Repository(), p.named.Export)
	if err != nil {
		return nil, err
	}
	return convert.History(registry.Candidates(listing.Releases), from, to), oci.Listing(listing).CheckHistory(from, to)
}

func (p *published) Allowances(ctx context.Context, channel release.Channel) ([]release.Allowance, error) {
	r, err := p.release(ctx)
	if err != nil || r.Channel(channel) == nil {
		return nil, err
	}
	return r.Channel(channel).AllowBreaking, nil
}

// Entries makes only one release of a Git repository or a chart: the one that is named, or else the newest.
func (p *published) Entries(ctx context.Context) (_ []*catalog.Entry, unread []catalog.Unread, _ error) {
	if !p.Reference.IsMade() {
		releases, err := p.Client.Releases(ctx, p.Reference)
		return p.entriesOf(releases...), nil, err
	}
	r, err := p.release(ctx)
	if err != nil {
		return nil, nil, err
	}
	// Offline, a release may be cached although the tags never were.
	tags, err := p.Client.Tags(ctx, p.Reference.Repository())
	if err != nil && !p.Client.Offline {
		return nil, nil, err
	}
	for _, version := range tags.Versions {
		if version != r.Version {
			unread = append(unread, p.unread(r.Export, version))
		}
	}
	return p.entriesOf(r), unread, nil
}

func (p *published) unread(export string, version release.Version) catalog.Unread {
	return catalog.Unread{Export: export, Version: version, Read: func(ctx context.Context) ([]*catalog.Entry, error) {
		listing, err := p.Client.Read(ctx, p.Reference.Repository(), export, []release.Version{version})
		if bad := listing.Unread(); len(bad) > 0 {
			return nil, bad[0]
		}
		return p.entriesOf(listing.Releases...), err
	}}
}

// Subject makes only the one release of a Git repository or a chart.
func (p *published) Subject(ctx context.Context) (entries, others []*catalog.Entry, _ error) {
	r, err := p.release(ctx)
	if err != nil {
		return nil, nil, err
	}
	if p.Reference.IsMade() {
		return p.entriesOf(r), nil, nil
	}
	all, err := p.Client.Releases(ctx, p.Reference.Repository())
	if p.Reference.IsRelease() {
		return p.entriesOf(r), p.entriesOf(all...), err
	}
	return p.entriesOf(all...), nil, err
}

func (p *published) entriesOf(releases ...*registry.Release) (entries []*catalog.Entry) {
	known, _ := convert.Parse(p.Conversions) // Only a recipe gives any here, and that has been checked.
	for _, r := range releases {
		for _, channel := range r.Channels {
			load := func(ctx context.Context) ([]bundle.CRD, error) {
				b, err := p.pull(ctx, r, channel.Channel)
				if err != nil {
					return nil, err
				}
				return b.CRDs, nil
			}
			entries = append(entries, &catalog.Entry{Export: r.Export, Candidate: p.Terms.Overlay(channel.Candidate), Load: load, Undeclared: known})
		}
	}
	return entries
}
