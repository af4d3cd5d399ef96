package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/crdpm/crdpm/internal/parallel"
)

// A found is a release, or why a tag holds none.
type found struct {
	*Release
	foreign error
	bad     *BadTagError
	// fresh is set where the repository was just asked.
	fresh bool
}

// find returns the releases of references into one repository: from memory,
// else from the cache, else from the repository.
func (c *Client) find(ctx context.Context, repository Reference, refs []Reference) ([]found, error) {
	m, all := c.memory(), make([]found, len(refs))
	var missing []int
	for i, ref := range refs {
		if known, ok := m.releases.Load(ref); ok {
			all[i].Release = known.(*Release)
		} else {
			missing = append(missing, i)
		}
	}
	if len(missing) == 0 {
		return all, nil
	}
	vacancies := make([]*vacancy, len(refs))
	// A tag outlives its record, so that pruning does not forget what it was.
	firstSeen := c.firstSeen(repository, refs)
	c.disk(repository).Read(repository.bucket(), func(get func(string) []byte) {
		missing = slices.DeleteFunc(missing, func(i int) bool {
			if all[i].Release = m.restore(repository, firstSeen[i], get); all[i].Release != nil {
				m.releases.Store(refs[i], all[i].Release)
			} else if firstSeen[i] == "" && json.Unmarshal(get(vacancyPrefix+refs[i].version.String()), &vacancies[i]) != nil {
				vacancies[i] = nil
			}
			return all[i].Release != nil
		})
	})
	if len(missing) == 0 {
		return all, nil
	}

	s, err := c.open(ctx, repository)
	if errors.Is(err, errOffline) {
		for _, i := range missing {
			all[i].bad = &BadTagError{Version: refs[i].version, repository: repository, cause: err}
			if v := vacancies[i]; v != nil {
				all[i] = v.found(refs[i])
			}
		}
		return all, nil
	} else if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	entries := map[string][]byte{}
	defer func() { c.writeCache(repository, entries) }() // Even a run that fails spares the next one some work.
	return all, parallel.Each(ctx, requestsAtOnce, missing, func(ctx context.Context, i int) (err error) {
		defer blame(refs[i], &err)
		if v := vacancies[i]; v != nil && v.lasts(ctx, s, refs[i]) {
			all[i] = v.found(refs[i])
			return nil
		}
		r, err := readRelease(ctx, s, refs[i])
		f, isFlaw := errors.AsType[*flaw](err)
		var now string
		if isFlaw {
			now = f.digest
		} else if err == nil {
			now = r.Digest
		}
		mu.Lock()
		defer mu.Unlock()
		if foreign := errors.Is(err, errForeign); firstSeen[i] == "" && (foreign || errors.Is(err, errStray)) {
			if v := (vacancy{now, foreign, err.Error()}); vacancies[i] == nil || v != *vacancies[i] {
				entries[vacancyPrefix+refs[i].version.String()], _ = json.Marshal(v) // Nothing in it can fail.
			}
		}
		switch {
		case errors.Is(err, errForeign):
			all[i].foreign = err
			return nil
		case firstSeen[i] != "" && now != "" && now != firstSeen[i]:
			all[i].bad = &BadTagError{Version: refs[i].version, repository: repository, cause: moved(repository, firstSeen[i], now)}
			return nil
		case isFlaw:
			all[i].bad = &BadTagError{refs[i].version, now, errors.Is(err, errStray), repository, f.error}
			return nil
		case err != nil:
			return err
		}
		all[i] = found{Release: r, fresh: true}
		return c.noteRelease(refs[i], r, entries)
	})
}

// noteRelease notes a release that was just read: in memory, and in entries for the cache.
func (c *Client) noteRelease(ref Reference, r *Release, entries map[string][]byte) error {
	if c.disk(ref) != nil {
		if err := c.memory().record(r, entries); err != nil {
			return err
		}
	}
	if ref.digest == "" {
		entries[tagPrefix+r.Version.String()] = []byte(r.Digest)
	}
	c.memory().releases.Store(ref, r)
	return nil
}

// Confirm checks that the tag of a release still holds it, as one should before
// acting on a release of a list. If not, the error is [ErrMoved]. Offline, it does nothing.
func (c *Client) Confirm(ctx context.Context, r *Release) (err error) {
	if c.Offline || r.repository.IsFolder() {
		return nil
	}
	defer blame(r.Reference(), &err)
	s, err := c.open(ctx, r.repository)
	if err != nil {
		return err
	}
	now, err := s.Resolve(ctx, tagOf(r.Version))
	switch {
	case isNotFound(err):
		return errNoSuchRelease
	case err == nil && now.Digest.String() != r.Digest:
		return moved(r.repository, r.Digest, now.Digest.String())
	}
	return err
}

func moved(repository Reference, from, to string) error {
	return fmt.Errorf("%w: it was first seen as %s, and is now %s. If you trust the new content, run `crdpm cache prune %s`, "+
		"or restart the controller with an empty cache", ErrMoved, from, to, repository)
}
