// Package progress tells a caller how far the engine's long tasks have come.
package progress

import "context"

// A Report is how far one task has come.
type Report struct {
	Task Task
	// CRD is empty for Drain, Wait and Watchers.
	CRD string
	// Done and Total count objects, or for those three whole seconds. Total may grow.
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
	// Fetch builds releases from Git or charts. It counts those, and has the export in place of a CRD.
	Fetch Task = "fetch"
	// Watchers tells whose the watches on an API version are. It has no Total, and is told only where it takes long.
	Watchers Task = "watchers"
)

type key struct{}

// With returns a context under which listen gets each report, from several goroutines at once.
func With(ctx context.Context, listen func(Report)) context.Context {
	return context.WithValue(ctx, key{}, listen)
}

// Tell hands a report to whoever listens.
func Tell(ctx context.Context, r Report) {
	if listen, ok := ctx.Value(key{}).(func(Report)); ok {
		listen(r)
	}
}
