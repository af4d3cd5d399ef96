package source

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
)

// Shared returns an Opener for plans that are made side by side. Each source is asked each thing once,
// so all plans see the same releases, and one that is down is waited for once. It never asks again.
func Shared(opener Opener) Opener { return &sharing{Opener: opener} }

type sharing struct {
	Opener
	sources memo[string, *common]
}

func (s *sharing) Open(ctx context.Context, extension *v1alpha1.CrdExtension) (Source, error) {
	spec := &extension.Spec
	origin, err := json.Marshal([]any{extension.Name, spec.Source, spec.Registry, spec.Verify, spec.SourceTerms})
	if err != nil {
		return nil, err
	}
	c, err := s.sources.get(ctx, string(origin), func() (*common, error) {
		opened, err := s.Opener.Open(ctx, extension)
		if err != nil {
			return nil, err
		}
		first, err := opened.List(ctx)
		return &common{source: opened, first: first, latest: first}, err
	})
	if err != nil {
		return nil, err
	}
	return &share{c, c.first.Unread}, nil
}

// A common is a source that several plans read.
type common struct {
	first     *Listing
	pulled    memo[release.ID, *bundle.Bundle]
	confirmed memo[release.Version, struct{}]

	mu     sync.Mutex
	source Source
	latest *Listing
	// failure is why nothing more can be read.
	failure error
}

func (c *common) list(ctx context.Context, read []release.Version) (*Listing, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	read = slices.DeleteFunc(slices.Clone(read), func(v release.Version) bool { return !slices.Contains(c.latest.Unread, v) })
	if len(read) == 0 {
		return c.latest, nil
	} else if c.failure != nil {
		return nil, c.failure
	}
	listing, err := c.source.List(ctx, read...)
	if err == nil {
		c.latest = listing
	} else if ctx.Err() == nil {
		c.failure = err
	}
	return listing, err
}

func (c *common) Pull(ctx context.Context, id release.ID) (*bundle.Bundle, error) {
	return c.pulled.get(ctx, id, func() (*bundle.Bundle, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.source.Pull(ctx, id)
	})
}

func (c *common) Confirm(ctx context.Context, version release.Version) error {
	_, err := c.confirmed.get(ctx, version, func() (none struct{}, _ error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		return none, c.source.Confirm(ctx, version)
	})
	return err
}

func (c *common) Keep(ctx context.Context, id release.ID) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.source.Keep(ctx, id)
}

// A share is one plan's view of a common. It shows only what that plan has asked
// for, so that the plan does not depend on how far the others have come.
type share struct {
	*common
	unread []release.Version
}

func (s *share) List(ctx context.Context, read ...release.Version) (*Listing, error) {
	all, err := s.list(ctx, read)
	if err != nil {
		return nil, err
	}
	s.unread = without(s.unread, func(v release.Version) bool { return slices.Contains(read, v) })
	if len(s.unread) == len(s.first.Unread) {
		all = s.first
	}
	own := *all
	own.Unread = s.unread
	own.Candidates = without(all.Candidates, func(c release.Candidate) bool { return slices.Contains(s.unread, c.Version) })
	own.Rejected = without(all.Rejected, func(r Rejected) bool { return slices.Contains(s.unread, r.Version) })
	own.Unreadable = without(all.Unreadable, func(u Unreadable) bool { return slices.Contains(s.unread, u.Version) })
	return &own, nil
}

func without[T any](items []T, unwanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), unwanted)
}

// A memo keeps the first answer for each key, even a failure, unless whoever asked gave up.
type memo[K comparable, V any] struct {
	answers sync.Map // K → *answer[V]
}

type answer[V any] struct {
	sync.Mutex
	given bool
	value V
	err   error
}

func (m *memo[K, V]) get(ctx context.Context, key K, ask func() (V, error)) (V, error) {
	stored, _ := m.answers.LoadOrStore(key, &answer[V]{})
	a := stored.(*answer[V])
	a.Lock()
	defer a.Unlock()
	if !a.given {
		a.value, a.err = ask()
		a.given = ctx.Err() == nil
	}
	return a.value, a.err
}
