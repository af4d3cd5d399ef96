package kube

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// A batcher makes one read at a time, which serves all who were waiting when it began.
// Unlike with singleflight, nobody gets a result that is older than their call.
type batcher[T any] struct {
	turn *semaphore.Weighted
	// next is the batch whose read has not begun.
	next atomic.Pointer[batch[T]]
}

type batch[T any] struct {
	done   bool
	result T
}

func newBatcher[T any]() *batcher[T] {
	b := &batcher[T]{turn: semaphore.NewWeighted(1)}
	b.next.Store(&batch[T]{})
	return b
}

// do returns a result that others may have too. A failure is the reader's alone, and the next in turn reads again.
func (b *batcher[T]) do(ctx context.Context, read func() (T, error)) (none T, err error) {
	own := b.next.Load()
	if err := b.turn.Acquire(ctx, 1); err != nil {
		return none, err
	}
	defer b.turn.Release(1)
	if !own.done {
		b.next.CompareAndSwap(own, &batch[T]{})
		own.result, err = read()
		own.done = err == nil
	}
	return own.result, err
}
