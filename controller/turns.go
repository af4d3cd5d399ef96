package controller

import (
	"context"
	"sync"
	"time"
)

const (
	turnsAtOnce = 8
	turnLength  = time.Second
)

// turns pace the runs, which bounds the load when all exports are due at once.
// A run that outlasts its turn carries on beside the others: it is likely to be
// waiting, for a registry or a drain, and however many do must hold up nobody.
type turns chan struct{}

func newTurns() turns { return make(turns, turnsAtOnce) }

func (t turns) take(ctx context.Context) (end func(), err error) {
	select {
	case t <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	end = sync.OnceFunc(func() { <-t })
	time.AfterFunc(turnLength, end)
	return end, nil
}
