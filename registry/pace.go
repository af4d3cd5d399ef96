package registry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// A request has to move minProgress bytes in each stallTimeout, and to end within requestTimeout.
const (
	minProgress    = 4 << 10
	stallTimeout   = 15 * time.Second
	requestTimeout = 5 * time.Minute
)

// A slowness is what a registry did that ended the wait for it.
type slowness string

func (s slowness) Error() string { return string(s) }

// slownessOf is empty for any other error.
func slownessOf(err error) slowness {
	s, _ := errors.AsType[slowness](err)
	return s
}

var (
	errUnconnected = slowness(fmt.Sprintf("did not accept a connection, with its handshake, within %s", connectTimeout))
	errSilent      = slowness(fmt.Sprintf("gave no answer within %s", stallTimeout))
	errDripping    = slowness(fmt.Sprintf("sent less than %d KiB of its answer in %s", minProgress>>10, stallTimeout))
	errEndless     = slowness(fmt.Sprintf("did not finish its answer within %.0f minutes", requestTimeout.Minutes()))
)

// paced ends a request that is too slow. It watches requests and not
// connections, on which other requests or pings may keep bytes moving.
type paced struct{ *http.Transport }

func (p paced) RoundTrip(request *http.Request) (*http.Response, error) {
	w := newWatch(request.Context())
	request = request.WithContext(w.ctx)
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = upload{request.Body, w}
	}
	response, err := p.Transport.RoundTrip(request)
	if err != nil {
		defer w.stop()
		_, ofLookup := errors.AsType[*net.DNSError](err)
		if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() && !ofLookup {
			err = errUnconnected // The transport has no other limits of its own.
		}
		return nil, w.blame(err)
	}
	w.answered.Store(true)
	w.stall.Reset(stallTimeout)
	response.Body = download{response.Body, w}
	return response, nil
}

// A watch keeps the time for one request.
type watch struct {
	ctx          context.Context
	cancel       context.CancelCauseFunc
	stall, limit *time.Timer
	moved        atomic.Int64
	answered     atomic.Bool
}

func newWatch(ctx context.Context) *watch {
	w := &watch{}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.limit = time.AfterFunc(requestTimeout, func() { w.cancel(errEndless) })
	w.stall = time.AfterFunc(stallTimeout, func() {
		if w.answered.Load() {
			w.cancel(errDripping)
		} else {
			w.cancel(errSilent)
		}
	})
	return w
}

func (w *watch) count(n int) {
	if w.moved.Add(int64(n)) >= minProgress {
		w.moved.Store(0)
		w.stall.Reset(stallTimeout)
	}
}

func (w *watch) stop() {
	w.stall.Stop()
	w.limit.Stop()
	w.cancel(nil)
}

// blame returns why the request was ended, if it was.
func (w *watch) blame(err error) error {
	if err != nil && err != io.EOF && w.ctx.Err() != nil { //nolint:errorlint // A reader returns io.EOF itself.
		return context.Cause(w.ctx)
	}
	return err
}

type upload struct {
	io.ReadCloser
	*watch
}

func (u upload) Read(p []byte) (int, error) {
	n, err := u.ReadCloser.Read(p)
	u.count(n)
	return n, err
}

type download struct {
	body io.ReadCloser
	*watch
}

func (d download) Read(p []byte) (int, error) {
	// A read of a chunked body returns only once p is full or the chunk ends.
	n, err := d.body.Read(p[:min(len(p), minProgress)])
	d.count(n)
	return n, d.blame(err)
}

func (d download) Close() error {
	defer d.stop()
	return d.body.Close()
}
