package gitimport

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/internal/upstream/gitrepo"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// repositoryPaths returns the paths as a tree spells them, without channels that have none.
func repositoryPaths(given map[release.Channel][]string) (map[release.Channel][]string, error) {
	paths := map[release.Channel][]string{}
	for _, channel := range release.Channels() {
		for _, written := range given[channel] {
			clean := path.Clean(strings.TrimLeft(strings.ReplaceAll(written, `\`, "/"), "/"))
			if written == "" || !fs.ValidPath(clean) {
				return nil, fmt.Errorf("the %s channel: %q is not a path within the repository, such as config/crd", channel, written)
			}
			paths[channel] = append(paths[channel], clean)
		}
	}
	if len(paths) == 0 {
		return nil, errors.New("a release needs a standard or an experimental channel")
	}
	return paths, nil
}

// prefetch gets what all versions are likely to need in a few connections, each
// of which may ask for a password. Whatever fails here is tried again for its
// own tag, and told then.
func (im *importer) prefetch(ctx context.Context, versions []taggedVersion) {
	var tags []gitrepo.Tag
	for _, v := range versions {
		tags = append(tags, v.tags...)
	}
	if im.repo.Fetch(ctx, tags...) != nil {
		return
	}
	var ids []string
	for _, tag := range tags {
		tree, err := im.repo.Tree(ctx, tag)
		if err != nil {
			continue
		}
		for _, candidates := range im.Paths {
			for _, candidate := range candidates {
				found, err := manifest.Find(tree, candidate)
				if isOutage(err) {
					return
				}
				if err == nil && len(found.Files()) > 0 {
					ids = append(ids, tree.IDs(found.Files())...)
					break
				}
			}
		}
	}
	_ = im.repo.FetchFiles(ctx, ids)
}

func (im *importer) newDraft(version release.Version) *registry.Draft {
	terms := map[release.Channel]release.Terms{release.Standard: im.Terms, release.Experimental: im.Terms}
	return &registry.Draft{Export: im.Export, Version: version, Terms: terms}
}

// draft reads a version, and says from which paths. Its tags must agree, since
// a release of the wrong one could never be put right.
func (im *importer) draft(ctx context.Context, v taggedVersion) (*registry.Draft, map[release.Channel]string, error) {
	first := v.tags[0]
	d := im.newDraft(v.version)
	channels, paths, err := im.readTag(ctx, first)
	if err != nil {
		return nil, nil, err
	}
	d.Channels = channels
	for _, other := range v.tags[1:] {
		if other.ID == first.ID {
			continue
		}
		theirs, _, err := im.readTag(ctx, other)
		if isOutage(err) {
			return nil, nil, err
		}
		if err != nil || !maps.EqualFunc(channels, theirs, sameContent) {
			return nil, nil, fmt.Errorf("the tags %s and %s hold different CRDs: take the first with --tag-prefix %s, or publish the other from a checkout",
				first.Name, other.Name, text.ShellWord(im.TagPrefix+"v"))
		}
	}
	return d, paths, nil
}

func sameContent(a, b *bundle.Bundle) bool {
	ours, ourErr := a.Files()
	theirs, theirErr := b.Files()
	return ourErr == nil && theirErr == nil && reflect.DeepEqual(ours, theirs)
}

func (im *importer) readTag(ctx context.Context, tag gitrepo.Tag) (map[release.Channel]*bundle.Bundle, map[release.Channel]string, error) {
	tree, err := im.repo.Tree(ctx, tag)
	if err != nil {
		return nil, nil, err
	}
	channels, taken := map[release.Channel]*bundle.Bundle{}, map[release.Channel]string{}
	for _, channel := range release.Channels() {
		for _, candidate := range im.Paths[channel] {
			b, err := im.readCandidate(ctx, tree, candidate)
			if err != nil {
				return nil, nil, err
			}
			if b != nil {
				channels[channel], taken[channel] = b, candidate
				break
			}
		}
		if len(channels) == 0 && len(im.Paths[channel]) > 0 {
			return nil, nil, fmt.Errorf("no CustomResourceDefinition in %s%s",
				strings.Join(im.Paths[channel], " or "), likelyPaths(tree, im.Paths[channel]))
		}
	}
	return channels, taken, nil
}

// readCandidate returns nil if the path is absent or holds no CRD. One that
// cannot be read is an error: the next candidate might hold stale copies.
func (im *importer) readCandidate(ctx context.Context, tree *gitrepo.Tree, candidate string) (*bundle.Bundle, error) {
	if _, _, err := tree.Stat(candidate); errors.Is(err, fs.ErrNotExist) && !errors.Is(err, gitrepo.ErrOutside) {
		return nil, nil
	} else if isOutage(err) {
		return nil, err
	}
	found, err := manifest.Find(tree, candidate)
	if err != nil {
		return nil, err
	}
	if err := im.repo.FetchFiles(ctx, tree.IDs(found.Files())); err != nil {
		return nil, err
	}
	contents, err := found.Read()
	if err != nil {
		return nil, err
	}
	files := make([]bundle.File, len(contents))
	for i, name := range found.Files() {
		files[i] = bundle.File{Name: name, Data: contents[i]}
	}
	b, err := bundle.LoadFiles(files)
	if b == nil && err == nil && slices.Equal(found.Files(), []string{candidate}) {
		_, err = manifest.Parse(candidate, contents[0]) // A file that is named has to be a manifest.
	}
	return b, err
}

// likelyPaths goes by names alone, so that it fetches nothing.
func likelyPaths(tree *gitrepo.Tree, tried []string) string {
	likely := map[string]bool{}
	for _, file := range tree.Files() {
		switch folder := path.Dir(file); {
		case !manifest.HasExtension(file), strings.Contains("/"+file, "/vendor/"), strings.Contains("/"+file, "/testdata/"):
		case strings.Contains(strings.ToLower(folder), "crd"):
			likely[folder] = true
		case strings.Contains(strings.ToLower(file), "crd"):
			likely[file] = true
		}
	}
	maps.DeleteFunc(likely, func(name string, _ bool) bool { return slices.Contains(tried, name) })
	if len(likely) == 0 {
		return ""
	}
	return "; this tag has " + text.List(slices.Sorted(maps.Keys(likely)), 3)
}
