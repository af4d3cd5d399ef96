package registry

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// A Catalog is the releases of an export in one repository.
type Catalog struct {
	Export string
	Source Reference
	// Releases are nil for an export that is required, but for which no release suggests a source.
	Releases []*Release
}

// Requires returns the exports that any of the releases requires, each with the
// source that the highest of them suggests, if any does.
func Requires(releases ...*Release) map[string]string {
	sources := map[string]string{}
	for _, r := range releases {
		for _, channel := range r.Channels {
			for _, need := range channel.Requires {
				if _, known := sources[need.Export]; !known || need.Source != "" {
					sources[need.Export] = need.Source
				}
			}
		}
	}
	return sources
}

// Catalogs returns the releases that ref names, and then those of everything
// that they require, directly or not, from the sources that they suggest.
func (c *Client) Catalogs(ctx context.Context, ref Reference) ([]Catalog, error) {
	releases, err := c.Releases(ctx, ref)
	if err != nil {
		return nil, err
	}
	all := []Catalog{{releases[0].Export, ref.Repository(), releases}}
	for i := 0; i < len(all); i++ {
		sources := Requires(all[i].Releases...)
		for _, export := range slices.Sorted(maps.Keys(sources)) {
			known := slices.IndexFunc(all, func(c Catalog) bool { return c.Export == export })
			if known >= 0 && all[known].Releases != nil {
				continue
			}
			dependency, err := c.suggested(ctx, export, sources[export], all[i].Source)
			switch {
			case err != nil:
				return nil, fmt.Errorf("%s requires %s: %w", all[i].Export, export, err)
			case known < 0:
				all = append(all, dependency)
			case dependency.Releases != nil:
				all[known].Export, all = "", append(all, dependency) // It has yet to be gone through.
			}
		}
	}
	return slices.DeleteFunc(all, func(c Catalog) bool { return c.Export == "" }), nil
}

func (c *Client) suggested(ctx context.Context, export, source string, by Reference) (Catalog, error) {
	if source == "" {
		return Catalog{Export: export}, nil
	}
	ref, err := ParseReference(source)
	if err != nil {
		return Catalog{}, err
	}
	if ref.IsFolder() && !by.IsFolder() {
		return Catalog{Export: export}, nil // A registry has no say over this machine's folders.
	}
	releases, err := c.Releases(ctx, ref.Repository())
	if err == nil && releases[0].Export != export {
		err = fmt.Errorf("%s holds the export %s", ref, releases[0].Export)
	}
	return Catalog{export, ref.Repository(), releases}, err
}
