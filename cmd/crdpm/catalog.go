package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// catalog returns every candidate that some references and paths name.
func (a *app) catalog(ctx context.Context, sources ...string) (catalog.Catalog, error) {
	var entries []*catalog.Entry
	for _, source := range sources {
		read := a.entriesOfPath
		if registry.IsReference(source) {
			read = a.entriesOfReference
		}
		more, err := read(ctx, source)
		if err != nil {
			return nil, err
		}
		entries = append(entries, more...)
	}
	return catalog.New(entries...)
}

func (a *app) entriesOfReference(ctx context.Context, source string) (entries []*catalog.Entry, _ error) {
	ref, err := registry.ParseReference(source)
	if err != nil {
		return nil, err
	}
	releases, err := a.registry.Releases(ctx, ref)
	for _, r := range releases {
		for _, channel := range r.Channels {
			entries = append(entries, &catalog.Entry{Export: r.Export, Candidate: channel.Candidate, Load: func(ctx context.Context) ([]bundle.CRD, error) {
				b, err := a.registry.Pull(ctx, r, channel.Channel)
				if err != nil {
					return nil, err
				}
				return b.CRDs, nil
			}})
		}
	}
	return entries, err
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// entriesOfPath takes plain manifests for v0.0.0 of an export that is named after their path.
func (a *app) entriesOfPath(ctx context.Context, path string) (entries []*catalog.Entry, _ error) {
	draft, err := registry.OpenDraft(ctx, a.stdin, path)
	if err != nil {
		return nil, err
	}
	if draft.Export == "" {
		name := strings.ToLower(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
		draft.Export, draft.Version = cmp.Or(strings.Trim(notInName.ReplaceAllString(name, "-"), "-"), "local"), release.NewVersion(0, 0, 0)
	}
	for channel, b := range draft.Channels {
		entries = append(entries, catalog.Loaded(draft.Export, release.ID{Version: draft.Version, Channel: channel}, draft.Terms[channel], b.CRDs))
	}
	return entries, nil
}

// inChannel narrows a catalog, if a channel is asked for.
func inChannel(c catalog.Catalog, channel release.Channel) (catalog.Catalog, error) {
	narrowed := c.Where(func(e *catalog.Entry) bool { return channel == "" || e.Channel == channel })
	if len(narrowed) == 0 {
		return nil, fmt.Errorf("%s has no %s channel", c[0].Export, channel)
	}
	return narrowed, nil
}
