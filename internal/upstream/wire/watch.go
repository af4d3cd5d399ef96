package wire

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"time"
)

// An answer has to move minProgress bytes in each [Patience], and to end within [Deadline].
const (
	minProgress = 4 << 10

	Patience = 15 * time.Second
	Deadline = 5 * time.Minute
)

// A SlowError is what a server did that ended the wait for it.
type SlowError string

func (e SlowError) Error() string { return "the server " + string(e) }

// ErrEndless is that of an exchange past its [Deadline].
var ErrEndless = SlowError(fmt.Sprintf("did not finish its answer within %.0f minutes", Deadline.Minutes()))

// A Watch ends one exchange with a server that is too slow. It watches exchanges
// and not connections, on which other requests or pings may keep bytes moving.
type Watch struct {
	ctx          context.Context
	cancel       context.CancelCauseFunc
	patience     time.Duration
	stall, limit *time.Timer
	moved        atomic.Int64
}

// NewWatch starts the clock. The exchange has to heed the context, and the caller stops the Watch.
func NewWatch(ctx context.Context, patience time.Duration) (context.Context, *Watch) {
	w := &Watch{patience: patience}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.limit = time.AfterFunc(Deadline, func() { w.cancel(ErrEndless) })
	w.stall = time.AfterFunc(patience, func() {
		w.cancel(SlowError(fmt.Sprintf("sent less than %d KiB in %s", minProgress>>10, patience)))
	})
	return w.ctx, w
}

// Progress gives the server its patience anew.
func (w *Watch) Progress() {
	w.moved.Store(0)
	w.stall.Reset(w.patience)
}

// Stop ends the exchange.
func (w *Watch) Stop() {
	w.stall.Stop()
	w.limit.Stop()
	w.cancel(nil)
}

// Blame returns why the exchange was ended if it was, and otherwise err.
func (w *Watch) Blame(err error) error {
	if err != nil && w.ctx.Err() != nil {
		return context.Cause(w.ctx)
	}
	return err
}

// Reader counts what is read of an answer as progress, and fails once that is more than limit bytes.
func (w *Watch) Reader(answer io.Reader, limit int64) io.Reader {
	return &reader{answer: answer, watch: w, limit: limit}
}

// A TooLargeError is an answer past its limit.
type TooLargeError struct{ Limit int64 }

func (e TooLargeError) Error() string {
	return fmt.Sprintf("the answer is past the limit of %d MiB", e.Limit>>20)
}

type reader struct {
	answer       io.Reader
	watch        *Watch
	total, limit int64
}

func (r *reader) Read(p []byte) (int, error) {
	// A read of a chunked body returns only once p is full or the chunk ends.
	n, err := r.answer.Read(p[:min(len(p), minProgress)])
	if r.total += int64(n); r.total > r.limit {
		return 0, TooLargeError{r.limit}
	}
	if r.watch.moved.Add(int64(n)) >= minProgress {
		r.watch.Progress()
	}
	return n, err
}
