package cluster

import (
	"context"
	"time"
)

// Progress is how far one long task of the engine has come.
type Progress struct {
	Task Task
	// CRD is empty for Drain and Wait.
	CRD string
	// Done and Total count objects, or for Drain and Wait whole seconds. Total may grow.
	Done, Total int
	// Finished is set in the last report of a task that succeeded.
	Finished bool
}

// A Task is something that can take long.
type Task string

// The tasks.
const (
	Scan Task = "scan"
	// Drain waits for requests that began before a change of a CRD to end.
	Drain   Task = "drain"
	Migrate Task = "migrate"
	// Rehearse has admission judge converted objects, in a dry run.
	Rehearse Task = "rehearse"
	Convert  Task = "convert"
	// Retreat gives objects their old form back.
	Retreat Task = "retreat"
	// Wait is for another run, which is converting objects. It has no Total.
	Wait Task = "wait"
)

type progressKey struct{}

// WithProgress returns a context under which the engine reports its progress,
// from several goroutines at once.
func WithProgress(ctx context.Context, report func(Progress)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

func reportProgress(ctx context.Context, p Progress) {
	if report, ok := ctx.Value(progressKey{}).(func(Progress)); ok {
		report(p)
	}
}

// drain waits until no request that began before now can still write.
func (e *Engine) drain(ctx context.Context) error { return e.drainFrom(ctx, time.Now()) }

// drainFrom is drain for the requests that began before start.
func (e *Engine) drainFrom(ctx context.Context, start time.Time) error {
	if time.Since(start) >= e.drainTime {
		return nil
	}
	total := int((e.drainTime + time.Second - 1) / time.Second)
	for left := e.drainTime - time.Since(start); left > 0; left = e.drainTime - time.Since(start) {
		reportProgress(ctx, Progress{Task: Drain, Done: int(time.Since(start) / time.Second), Total: total})
		if err := sleep(ctx, min(left, time.Second)); err != nil {
			return err
		}
	}
	reportProgress(ctx, Progress{Task: Drain, Done: total, Total: total, Finished: true})
	return nil
}
