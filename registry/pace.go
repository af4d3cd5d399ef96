package registry

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"

	"github.com/crdpm/crdpm/internal/upstream/wire"
)

var (
	errUnconnected = wire.SlowError(fmt.Sprintf("did not accept a connection, with its handshake, within %s", wire.ConnectTimeout))
	errSilent      = wire.SlowError(fmt.Sprintf("gave no answer within %s", wire.Patience))
)

// paced ends a request that is too slow.
type paced struct{ *http.Transport }

func (p paced) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, watch := wire.NewWatch(request.Context(), wire.Patience)
	request = request.WithContext(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = upload{watch.Reader(request.Body, math.MaxInt64), request.Body}
	}
	response, err := p.Transport.RoundTrip(request)
	if err != nil {
		defer watch.Stop()
		return nil, unanswered(watch.Blame(err), ctx.Err() != nil)
	}
	watch.Progress()
	response.Body = download{watch.Reader(response.Body, math.MaxInt64), response.Body, watch}
	return response, nil
}

// unanswered words the failure of a request that got no response, and was ended from here or not.
func unanswered(err error, ended bool) error {
	if slow, ok := errors.AsType[wire.SlowError](err); ok && slow != wire.ErrEndless {
		return errSilent
	}
	_, ofLookup := errors.AsType[*net.DNSError](err)
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() && !ofLookup && !ended {
		return errUnconnected // The transport has no other limits of its own.
	}
	return err
}

type upload struct {
	io.Reader
	io.Closer
}

type download struct {
	counted io.Reader
	body    io.Closer
	watch   *wire.Watch
}

func (d download) Read(p []byte) (int, error) {
	n, err := d.counted.Read(p)
	if err == io.EOF {
		return n, err
	}
	return n, d.watch.Blame(err)
}

func (d download) Close() error {
	defer d.watch.Stop()
	return d.body.Close()
}
