// Package source opens what a person names on the command line: a reference,
// an APIExport, or plain manifests.
package source

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/source/oci"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// A Source has the CRDs of one or more releases.
type Source interface {
	// Bundle returns one channel; of a repository, that of its newest release.
	Bundle(context.Context, release.Channel) (*bundle.Bundle, error)
	// Published returns the version of that release, which is zero for files.
	Published(context.Context) (release.Version, error)
	// History returns its conversions with those of the releases before it, for objects that are from a release.
	History(_ context.Context, from release.Version) ([]convert.Dated, error)
	// Allowances returns the breaking changes that its publisher has reviewed.
	Allowances(context.Context, release.Channel) ([]release.Allowance, error)
	// Entries returns every candidate.
	Entries(context.Context) ([]*catalog.Entry, error)
}

// Open reads files at once, and leaves a registry until it is needed. A folder
// stands for all its CRDs, unless it has one twice, as an APIExport's channels do.
func Open(ctx context.Context, client *registry.Client, stdin io.Reader, name string) (Source, error) {
	if registry.IsReference(name) {
		ref, err := registry.ParseReference(name)
		return &published{client: client, ref: ref}, err
	}
	b, err := bundle.Load(stdin, name)
	if err == nil || !HoldsExport(name) {
		return plain{name, b}, err
	}
	draft, err := registry.LoadDraft(ctx, stdin, name)
	return drafted{name, draft}, err
}

// HoldsExport reports whether a file or a folder has an APIExport, or what is
// meant as one. It leaves pipes alone, which can be read only once.
func HoldsExport(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return false
	}
	objects, _ := manifest.LoadMentioning(kinds.APIExport, path) // Whoever needs them tells what is wrong.
	return slices.ContainsFunc(objects, func(o manifest.Object) bool {
		kind, err := kinds.Of(o)
		return o.Kind == kinds.APIExport && (kind != "" || err != nil)
	})
}

// published is a repository, or one release in it.
type published struct {
	client *registry.Client
	ref    registry.Reference
	// named is the release, once it is looked up.
	named *registry.Release
}

func (p *published) release(ctx context.Context) (*registry.Release, error) {
	if p.named == nil {
		r, err := p.client.Release(ctx, p.ref)
		if err != nil {
			return nil, err
		}
		p.named = r
	}
	return p.named, nil
}

func (p *published) Bundle(ctx context.Context, channel release.Channel) (*bundle.Bundle, error) {
	r, err := p.release(ctx)
	if err != nil {
		return nil, err
	}
	return p.client.Pull(ctx, r, channel)
}

func (p *published) Published(ctx context.Context) (release.Version, error) {
	r, err := p.release(ctx)
	if err != nil {
		return release.Version{}, err
	}
	return r.Version, nil
}

func (p *published) History(ctx context.Context, from release.Version) ([]convert.Dated, error) {
	to, err := p.Published(ctx)
	if err != nil {
		return nil, err
	}
	listing, err := p.client.List(ctx, p.ref.Repository(), p.named.Export)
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

func (p *published) Entries(ctx context.Context) (entries []*catalog.Entry, _ error) {
	releases, err := p.client.Releases(ctx, p.ref)
	for _, r := range releases {
		for _, channel := range r.Channels {
			load := func(ctx context.Context) ([]bundle.CRD, error) {
				b, err := p.client.Pull(ctx, r, channel.Channel)
				if err != nil {
					return nil, err
				}
				return b.CRDs, nil
			}
			entries = append(entries, &catalog.Entry{Export: r.Export, Candidate: channel.Candidate, Load: load})
		}
	}
	return entries, err
}

// drafted is an APIExport.
type drafted struct {
	path string
	*registry.Draft
}

func (d drafted) Bundle(_ context.Context, channel release.Channel) (*bundle.Bundle, error) {
	if d.Channels[channel] == nil {
		return nil, fmt.Errorf("%s: the APIExport has no %s channel", d.path, channel)
	}
	return d.Channels[channel], nil
}

func (drafted) Published(context.Context) (none release.Version, _ error) { return none, nil }

func (d drafted) History(_ context.Context, from release.Version) ([]convert.Dated, error) {
	var candidates []release.Candidate
	for _, terms := range d.Terms {
		candidates = append(candidates, release.Candidate{ID: release.ID{Version: d.Version}, Terms: terms})
	}
	return convert.History(candidates, from, d.Version), nil
}

func (d drafted) Allowances(_ context.Context, channel release.Channel) ([]release.Allowance, error) {
	return d.Terms[channel].AllowBreaking, nil
}

func (d drafted) Entries(context.Context) (entries []*catalog.Entry, _ error) {
	for channel, b := range d.Channels {
		entries = append(entries, catalog.Loaded(d.Export, release.ID{Version: d.Version, Channel: channel}, d.Terms[channel], b.CRDs))
	}
	return entries, nil
}

// plain is manifests. They are the same for every channel.
type plain struct {
	path    string
	content *bundle.Bundle
}

func (p plain) Bundle(context.Context, release.Channel) (*bundle.Bundle, error) {
	return p.content, nil
}

func (plain) Published(context.Context) (none release.Version, _ error) { return none, nil }

// export returns the APIExport among the manifests, which has no terms if there is none.
func (p plain) export(ctx context.Context) (drafted, error) {
	if !HoldsExport(p.path) {
		return drafted{p.path, &registry.Draft{}}, nil
	}
	draft, err := registry.LoadDraft(ctx, nil, p.path)
	return drafted{p.path, draft}, err
}

func (p plain) History(ctx context.Context, from release.Version) ([]convert.Dated, error) {
	export, err := p.export(ctx)
	if err != nil {
		return nil, err
	}
	return export.History(ctx, from)
}

func (p plain) Allowances(ctx context.Context, channel release.Channel) ([]release.Allowance, error) {
	export, err := p.export(ctx)
	if err != nil {
		return nil, err
	}
	return export.Allowances(ctx, channel)
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Entries takes the manifests for v0.0.0 of an export that is named after their path.
func (p plain) Entries(context.Context) ([]*catalog.Entry, error) {
	name := strings.ToLower(strings.TrimSuffix(filepath.Base(p.path), filepath.Ext(p.path)))
	name = cmp.Or(strings.Trim(notInName.ReplaceAllString(name, "-"), "-"), "local")
	id := release.ID{Version: release.NewVersion(0, 0, 0), Channel: release.Standard}
	return []*catalog.Entry{catalog.Loaded(name, id, release.Terms{}, p.content.CRDs)}, nil
}

// ConversionsBetween returns those that an upgrade goes through, where the owner's override the publisher's.
func ConversionsBetween(ctx context.Context, old, now Source, owners []release.Conversion) ([]release.Conversion, error) {
	from, err := old.Published(ctx)
	if err != nil {
		return nil, err
	}
	history, err := now.History(ctx, from)
	return convert.Passed(convert.Overridden(history, owners), from), err
}
