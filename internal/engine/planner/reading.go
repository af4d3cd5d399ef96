package planner

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/engine/progress"
	"github.com/crdpm/crdpm/internal/source"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

// A release is read only once something turns out to depend on it. The files reading_*.go say what does.
// None of them asks what the cache has, so an answer is the same with any cache. Whatever was
// concluded from fewer releases may be wrong, so reading more starts the draft over.

// errReadMore ends a draft. The next has more releases, so there is a last one.
var errReadMore = errors.New("more releases were read")

// fetchesAtOnce is how many releases of a bare source are read between two reports of progress.
const fetchesAtOnce = 4

// A reading is what the drafts of one plan hand on to each other.
type reading struct {
	source.Opener
	// sources are by export, and remember what they have read.
	sources sync.Map
	// probes counts, by export, how often the solver has asked for an unread release.
	probes   map[string]int
	refusals []refusal
}

// A refusal is why a candidate was struck out. It is kept since it may have taken a scan of all objects.
type refusal struct {
	export   string
	floor    release.Version
	id       release.ID
	findings []plan.Finding
}

// Open opens each source once.
func (r *reading) Open(ctx context.Context, extension *v1alpha1.CrdExtension) (source.Source, error) {
	if opened, ok := r.sources.Load(extension.Name); ok {
		return opened.(source.Source), nil
	}
	opened, err := r.Opener.Open(ctx, extension)
	if err == nil {
		r.sources.Store(extension.Name, opened)
	}
	return opened, err
}

// strikeAgain strikes out what earlier drafts have, unless they took another release to be installed.
func (q *question) strikeAgain() {
	earlier := q.reading.refusals
	q.reading.refusals = nil
	for _, r := range earlier {
		if x := q.export(r.export); x != nil && x.floor() == r.floor {
			_ = q.strike(x, r.id, r.findings...)
		}
	}
}

// floor returns the installed version, or zero.
func (x *export) floor() release.Version {
	if x.installed == nil {
		return release.Version{}
	}
	return x.installed.Version
}

func (x *export) pinned() bool { return !x.Version.Pin().IsZero() }

// unread returns those of the versions that are listed and not read yet, lowest first.
func (x *export) unread(versions []release.Version) []release.Version {
	unread := plan.Only(versions, func(v release.Version) bool {
		_, found := slices.BinarySearchFunc(x.listing.Unread, v, release.Version.Compare)
		return found
	})
	slices.SortFunc(unread, release.Version.Compare)
	return slices.Compact(unread)
}

// read reads those of the versions that are unread.
func (x *export) read(ctx context.Context, versions []release.Version) error {
	if versions = x.unread(versions); len(versions) == 0 {
		return nil
	}
	size, total := len(versions), x.countRead()+len(versions)
	if x.listing.Bare {
		size = fetchesAtOnce
	}
	for some := range slices.Chunk(versions, size) {
		if x.listing.Bare {
			progress.Tell(ctx, progress.Report{Task: progress.Fetch, CRD: x.Name, Done: x.countRead(), Total: total})
		}
		listing, err := x.source.List(ctx, some...)
		if err != nil {
			return err
		}
		x.take(listing)
	}
	return nil
}

func (x *export) countRead() int { return len(x.listing.Versions) - len(x.listing.Unread) }

// finishReading ends the reports of progress. They start again if a selection does not pass, and more is needed.
func (q *question) finishReading(ctx context.Context) {
	for _, x := range q.exports {
		if x.listing.Bare {
			progress.Tell(ctx, progress.Report{Task: progress.Fetch, CRD: x.Name, Done: x.countRead(), Total: x.countRead(), Finished: true})
		}
	}
}

// readMore is read, and returns errReadMore if there was anything to read.
func (x *export) readMore(ctx context.Context, versions []release.Version) error {
	if len(x.unread(versions)) == 0 {
		return nil
	} else if err := x.read(ctx, versions); err != nil {
		return err
	}
	return errReadMore
}

// readAll reads what next returns, until none of that is unread. It reports whether there was anything.
func (x *export) readAll(ctx context.Context, next func() []release.Version) (some bool, _ error) {
	for ; len(x.listing.Unread) > 0; some = true {
		versions := x.unread(next())
		if len(versions) == 0 {
			break
		} else if err := x.read(ctx, versions); err != nil {
			return some, err
		}
	}
	return some, nil
}

// readEach is readAll for each export, and returns errReadMore if there was anything to read.
func (q *question) readEach(ctx context.Context, next func(*export) []release.Version) (err error) {
	for _, x := range q.exports {
		if some, failure := x.readAll(ctx, func() []release.Version { return next(x) }); failure != nil {
			return plan.FaultOf(x.Name, failure)
		} else if some {
			err = errReadMore
		}
	}
	return err
}
