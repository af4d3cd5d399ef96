// Package parallel runs a function over a list, a few items at a time.
package parallel

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

// Map returns f of each item, in the items' order, with at most limit calls
// under way at once. The first error cancels the rest.
func Map[In, Out any](ctx context.Context, limit int, items []In, f func(context.Context, In) (Out, error)) ([]Out, error) {
	results := make([]Out, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() (err error) {
			if err := ctx.Err(); err != nil {
				return err
			}
			results[i], err = f(ctx, item)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return results, nil
}

// Each is Map for a function without a result.
func Each[In any](ctx context.Context, limit int, items []In, f func(context.Context, In) error) error {
	_, err := Map(ctx, limit, items, func(ctx context.Context, item In) (struct{}, error) {
		return struct{}{}, f(ctx, item)
	})
	return err
}

// LargestFirst is Map that starts with the largest items, for which the others would otherwise end up waiting.
func LargestFirst[In, Out any](
	ctx context.Context, limit int, items []In, size func(In) int, f func(context.Context, In) (Out, error),
) ([]Out, error) {
	order, sizes, results := make([]int, len(items)), make([]int, len(items)), make([]Out, len(items))
	for i, item := range items {
		order[i], sizes[i] = i, size(item)
	}
	slices.SortStableFunc(order, func(i, j int) int { return sizes[j] - sizes[i] })
	if err := Each(ctx, limit, order, func(ctx context.Context, i int) (err error) {
		results[i], err = f(ctx, items[i])
		return err
	}); err != nil {
		return nil, err
	}
	return results, nil
}

// Compute is Map for work that keeps a core busy. It goes through every item,
// so that of several errors the one that it returns is always the first in order.
func Compute[In, Out any](items []In, f func(In) (Out, error)) ([]Out, error) {
	results, errs := make([]Out, len(items)), make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, item := range items {
		group.Go(func() error {
			results[i], errs[i] = f(item)
			return errs[i]
		})
	}
	if group.Wait() != nil {
		return nil, cmp.Or(errs...)
	}
	return results, nil
}
