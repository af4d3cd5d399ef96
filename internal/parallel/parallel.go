// Package parallel runs a function over a list, a few items at a time.
package parallel

import (
	"context"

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
