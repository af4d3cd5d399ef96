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

// A cache keeps what is costly to build, up to a number of bytes, and drops what was used least recently.
type cache struct {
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

func newCache(bytes int) *cache {
	c := &cache{room: bytes}
	c.kept = lru.NewWithEvictionFunc(0, func(_ lru.Key, dropped any) { c.room += dropped.(sized).size })
	return c
}

// cached returns the value of a key. It builds that once, however many ask at
// once, and whoever of them gives up. A failure is not kept.
func cached[T any](ctx context.Context, c *cache, key string, build func(context.Context) (_ T, size int, _ error)) (none T, _ error) {
	result := c.flights.DoChan(key, func() (_ any, err error) {
		// A flight is out of net/http's reach, and its panic would end the controller with its webhook.
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("building %s: %v", key, cause)
			}
		}()
		if kept, ok := c.kept.Get(key); ok {
			return kept.(sized).value, nil
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), buildTimeout)
		defer cancel()
		value, size, err := build(ctx)
		if err == nil {
			c.keep(key, sized{value, size + len(key)})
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

func (c *cache) keep(key string, s sized) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kept.Add(key, s)
	for c.room -= s.size; c.room < 0; {
		c.kept.RemoveOldest()
	}
}
