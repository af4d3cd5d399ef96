package source

import (
	"context"
	"sync"
)

// A Once asks a server once in a run. Unlike [sync.OnceValues] it takes a context, and keeps no failure.
type Once[T any] struct {
	mu    sync.Mutex
	value T
	done  bool
}

// Get returns the first answer that ask has given.
func (o *Once[T]) Get(ctx context.Context, ask func(context.Context) (T, error)) (_ T, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.done {
		o.value, err = ask(ctx)
		o.done = err == nil
	}
	return o.value, err
}

// Value returns what Get has returned.
func (o *Once[T]) Value() T {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.value
}
