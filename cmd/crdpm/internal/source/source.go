// Package source opens what a person names on the command line: a reference,
// an APIExport, or plain manifests.
package source

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/source/address"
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
	// Entries returns every candidate, but leaves unread the releases that take long to make.
	Entries(context.Context) ([]*catalog.Entry, []catalog.Unread, error)
	// Subject returns the candidates that are named, and the other candidates that tell their history. It fails if the newest release cannot be read.
	Subject(context.Context) (entries, others []*catalog.Entry, _ error)
}

// Open reads files at once, and leaves a registry until it is needed. A folder
// stands for all its CRDs, unless it has one twice, as an APIExport's channels do.
func (o *Opener) Open(ctx context.Context, name string) (Source, error) {
	return o.OpenAt(ctx, name, "", release.Version{})
}

// OpenAt is Open for one version of a source, unless that is zero. Export may be empty.
func (o *Opener) OpenAt(ctx context.Context, name, export string, version release.Version) (Source, error) {
	if o.HasReleases(name) {
		r, err := o.Repository(ctx, name, export)
		if err == nil && !version.IsZero() {
			r.Reference = r.Reference.At(version)
		}
		return &published{Repository: r}, err
	}
	b, err := bundle.Load(o.Stdin, name)
	if err == nil || !HoldsExport(name) {
		return plain{name, b}, err
	}
	draft, err := registry.LoadDraft(ctx, o.Stdin, name)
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

func (d drafted) Entries(context.Context) (entries []*catalog.Entry, none []catalog.Unread, _ error) {
	for channel, b := range d.Channels {
		entries = append(entries, catalog.Loaded(d.Export, release.ID{Version: d.Version, Channel: channel}, d.Terms[channel], b.CRDs))
	}
	return entries, nil, nil
}

func (d drafted) Subject(ctx context.Context) (entries, none []*catalog.Entry, err error) {
	entries, _, err = d.Entries(ctx)
	return entries, nil, err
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

// Entries takes the manifests for v0.0.0 of an export that is named after their path.
func (p plain) Entries(context.Context) ([]*catalog.Entry, []catalog.Unread, error) {
	name := cmp.Or(address.Address{Text: strings.TrimSuffix(filepath.Base(p.path), filepath.Ext(p.path))}.Name(), "local")
	id := release.ID{Version: release.NewVersion(0, 0, 0), Channel: release.Standard}
	return []*catalog.Entry{catalog.Loaded(name, id, release.Terms{}, p.content.CRDs)}, nil, nil
}

func (p plain) Subject(ctx context.Context) (entries, none []*catalog.Entry, err error) {
	entries, _, err = p.Entries(ctx)
	return entries, nil, err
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
