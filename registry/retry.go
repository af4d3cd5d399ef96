package registry

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"oras.land/oras-go/v2/registry/remote/retry"
)

const (
	lastPause = 2 * time.Second
	// maxWait bounds the pauses of one request, whatever the registry asks for.
	maxWait = time.Minute

	// A registry that throttles will answer in the end. One that fails may not.
	retriesIfThrottled = 10
	retriesIfFailing   = 4
)

var backoff = retry.ExponentialBackoff(50*time.Millisecond, 2, 0.5)

// A retryPolicy decides when to repeat one request. A registry that cannot be
// reached at all is not tried again: that is worth telling at once.
type retryPolicy struct{ waited time.Duration }

// Retry returns a negative pause to give up.
func (p *retryPolicy) Retry(attempt int, response *http.Response, err error) (time.Duration, error) {
	var retries int
	switch {
	case err != nil:
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) {
			retries = retriesIfFailing
		}
	case response.StatusCode == http.StatusTooManyRequests:
		retries = retriesIfThrottled
	case response.StatusCode == http.StatusRequestTimeout, response.StatusCode >= 500 && response.StatusCode != http.StatusNotImplemented:
		retries = retriesIfFailing
	}
	if attempt >= retries {
		return -1, nil
	}
	pause := max(min(backoff(attempt, nil), lastPause), retryAfter(response))
	p.waited += pause
	if p.waited > maxWait {
		return -1, nil
	}
	return pause, nil
}

// retryAfter reads both forms of the header, seconds and a date, where oras-go reads seconds, and only for a 429.
func retryAfter(response *http.Response) time.Duration {
	if response == nil {
		return 0
	}
	value := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return min(time.Until(date), 2*maxWait)
	}
	return 0
}
