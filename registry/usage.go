package registry

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/store/cache"
)

// DefaultCacheDir returns $CRDPM_CACHE_DIR, or else a folder in the user's cache.
// It is empty for a user who has none.
func DefaultCacheDir() string {
	if dir := os.Getenv("CRDPM_CACHE_DIR"); dir != "" {
		return dir
	}
	if dir, err := os.UserCacheDir(); err == nil {
		return filepath.Join(dir, "crdpm")
	}
	return ""
}

// CacheUsage is what a cache holds.
type CacheUsage struct {
	Path string `json:"path"`
	// Bytes is the size of the file.
	Bytes        int64             `json:"bytes"`
	Repositories []RepositoryUsage `json:"repositories"`
}

// RepositoryUsage is what a cache holds of one repository.
type RepositoryUsage struct {
	Reference string `json:"reference"`
	// Tags counts the versions whose digest is remembered, Releases those
	// whose summaries are there, and Layers the channels that were downloaded.
	Tags     int   `json:"tags"`
	Releases int   `json:"releases"`
	Layers   int   `json:"layers"`
	Bytes    int64 `json:"bytes"`
}

var errNoCache = errors.New("there is no cache, since this user has no home: set CRDPM_CACHE_DIR")

// CacheUsage tells what the cache holds.
func (c *Client) CacheUsage() (*CacheUsage, error) {
	disk := c.memory().disk
	if disk == nil {
		return nil, errNoCache
	}
	entries, err := disk.Entries()
	if err != nil {
		return nil, err
	}
	usage := &CacheUsage{Path: disk.Path(), Repositories: []RepositoryUsage{}}
	for _, e := range entries {
		if e.Repository == cache.LiveCRDs {
			continue
		}
		address, _, _ := strings.Cut(e.Repository, termsMark)
		if n := len(usage.Repositories); n == 0 || usage.Repositories[n-1].Reference != address {
			usage.Repositories = append(usage.Repositories, RepositoryUsage{Reference: address})
		}
		r := &usage.Repositories[len(usage.Repositories)-1]
		r.Bytes += int64(e.Size)
		switch {
		case strings.HasPrefix(e.Key, tagPrefix):
			r.Tags++
		case strings.HasPrefix(e.Key, releasePrefix):
			r.Releases++
		case strings.HasPrefix(e.Key, layerPrefix):
			r.Layers++
		}
	}
	if info, err := os.Stat(usage.Path); err == nil {
		usage.Bytes = info.Size()
	}
	return usage, nil
}

// PruneCache removes all content from the cache, and keeps which digest each
// tag was first seen with. It is for a client that has read nothing yet.
func (c *Client) PruneCache() error {
	return c.prune(func(_, key string) bool { return strings.HasPrefix(key, tagPrefix) })
}

// Forget removes all that the cache has of the repositories, their tags
// included, or without any of every repository. It is for a client that has read nothing yet.
func (c *Client) Forget(repositories ...string) error {
	return c.prune(func(name, _ string) bool {
		name, _, _ = strings.Cut(name, termsMark)
		return len(repositories) > 0 && !slices.Contains(repositories, name)
	})
}

func (c *Client) prune(keep func(repository, key string) bool) error {
	if c.memory().disk == nil {
		return errNoCache
	}
	if err := c.memory().disk.Prune(keep); err != nil {
		return err
	}
	return c.memory().spare.Prune(keep)
}
