package site

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	"k8s.io/utils/lru"
)

const buildTimeout = 2 * time.Minute

// A memo keeps what is costly to build, up to a number of bytes, and drops what was used least recently.
type memo struct {
	flights singleflight.Group

	mu   sync.Mutex
	kept *lru.Cache
	// room is the bytes that are left.
	room int
}

type sized struct {
	value any
	size  int
}

func newMemo(bytes int) *memo {
	m := &memo{room: bytes}
	m.kept = lru.NewWithEvictionFunc(0, func(_ lru.Key, dropped any) { m.room += dropped.(sized).size })
	return m
}

// remember returns the value of a key. It builds that once, however many ask at
// once, and whoever of them gives up. A failure is not kept.
func remember[T any](ctx context.Context, m *memo, key string, build func(context.Context) (_ T, size int, _ error)) (none T, _ error) {
	result := m.flights.DoChan(key, func() (_ any, err error) {
		// A flight is out of net/http's reach, and its panic would end the controller with its webhook.
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("building %s: %v", key, cause)
			}
		}()
		if kept, ok := m.kept.Get(key); ok {
			return kept.(sized).value, nil
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), buildTimeout)
		defer cancel()
		value, size, err := build(ctx)
		if err == nil {
			m.keep(key, sized{value, size + len(key)})
		}
		return value, err
	})
	select {
	case r := <-result:
		if r.Err != nil {
			return none, r.Err
		}
		return r.Val.(T), nil
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func (m *memo) keep(key string, s sized) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.kept.Add(key, s)
	for m.room -= s.size; m.room < 0; {
		m.kept.RemoveOldest()
	}
}
