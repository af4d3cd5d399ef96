package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/internal/upstream/chart"
	"github.com/crdpm/crdpm/internal/upstream/gitrepo"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// content is what a tag holds, and at which of the paths.
type content struct {
	channels map[release.Channel]*bundle.Bundle
	paths    map[release.Channel]string
}

func (o *Origin) readTag(ctx context.Context, tag gitrepo.Tag) (content, error) {
	found := content{map[release.Channel]*bundle.Bundle{}, map[release.Channel]string{}}
	return found, o.Repository.Read(ctx, tag, func(tree *gitrepo.Tree) error {
		for _, channel := range release.Channels() {
			candidates := o.Terms.Paths[channel]
			for _, candidate := range candidates {
				b, err := o.readPath(ctx, tree, candidate)
				if err != nil {
					return err
				}
				if b != nil {
					found.channels[channel], found.paths[channel] = b, candidate
					break
				}
			}
			if len(found.channels) == 0 && len(candidates) > 0 {
				return registry.StrayError("no CustomResourceDefinition in " + strings.Join(candidates, " or ") + likelyPaths(tree, candidates))
			}
		}
		return nil
	})
}

// readPath returns nil if the path is absent or holds no CRD. One that
// cannot be read is an error: the next candidate might hold stale copies.
func (o *Origin) readPath(ctx context.Context, tree *gitrepo.Tree, candidate string) (*bundle.Bundle, error) {
	if _, _, err := tree.Stat(candidate); errors.Is(err, fs.ErrNotExist) && !errors.Is(err, gitrepo.ErrOutside) {
		return nil, nil
	} else if IsOutage(err) {
		return nil, err
	}
	if folder, _, err := tree.Stat(path.Join(candidate, "Chart.yaml")); err == nil {
		return o.readChart(ctx, tree, path.Dir(folder))
	}
	found, err := manifest.Find(tree, candidate)
	if err != nil {
		return nil, err
	}
	if err := tree.Fetch(found.Files()); err != nil {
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

// readChart returns nil if the chart in a folder has no CRD.
func (o *Origin) readChart(ctx context.Context, tree *gitrepo.Tree, folder string) (*bundle.Bundle, error) {
	prefix := strings.TrimPrefix(folder+"/", "./")
	names := slices.DeleteFunc(tree.Files(), func(name string) bool { return !strings.HasPrefix(name, prefix) })
	if err := tree.Fetch(names); err != nil {
		return nil, err
	}
	files, room := make([]chart.File, len(names)), manifest.MaxFileSize
	for i, name := range names {
		data, err := tree.Read(name, room+1)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if room -= len(data); room < 0 {
			return nil, fmt.Errorf("the chart %s is larger than the limit of %d MiB", folder, manifest.MaxFileSize>>20)
		}
		files[i] = chart.File{Name: strings.TrimPrefix(name, prefix), Data: data}
	}
	b, _, err := registry.RenderChart(ctx, files, o.Terms.Chart)
	if err != nil {
		err = fmt.Errorf("the chart %s: %w", folder, err)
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
