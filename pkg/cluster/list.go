package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
)

const (
	// Pages start small, since one object may have a megabyte, and then aim at pageBytes.
	firstPageItems = 50
	maxPageItems   = 2000
	pageBytes      = 1 << 20

	// busyTimeout is how long one request is retried while the server says that it is busy.
	busyTimeout = 2 * time.Minute
	maxRestarts = 5

	acceptObjects  = "application/json"
	acceptMetadata = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
)

// ErrWebhook is in the error where objects cannot be read because their CRD's conversion webhook fails.
var ErrWebhook = errors.New("its conversion webhook fails")

// A collection is the custom objects of a CRD, through one API version.
type collection struct {
	rest.Interface
	def     *definition
	version string
	export  string
	// stillServed is set for a version that is so new that an API server may not have it yet. It fails once it is gone.
	stillServed func(context.Context) error
}

func (e *Engine) collection(def *definition, version string) collection {
	return collection{Interface: e.discovery.RESTClient(), def: def, version: version, export: def.Labels[ExportLabel]}
}

func (c collection) at(request *rest.Request) *rest.Request {
	return request.AbsPath("/apis", c.def.Spec.Group, c.version).Resource(c.def.Spec.Names.Plural)
}

// A page is some objects, as JSON.
type page struct {
	Metadata metav1.ListMeta   `json:"metadata"`
	Items    []json.RawMessage `json:"items"`
	// first is set for the first page, which comes again if the list had to start over.
	first bool
}

// total is the number of objects in the list, as far as the server tells, given those up to this page.
func (p *page) total(seen int) int {
	if p.Metadata.RemainingItemCount == nil {
		return seen
	}
	return seen + int(*p.Metadata.RemainingItemCount)
}

// eachPage visits every object that exists throughout, or fails. It reads from
// etcd's present, never from a cache that may trail, and one page ahead.
func (c collection) eachPage(ctx context.Context, accept string, visit func(*page) error) error {
	group, ctx := errgroup.WithContext(ctx)
	pages := make(chan *page)
	group.Go(func() error {
		defer close(pages)
		return c.readPages(ctx, accept, pages)
	})
	group.Go(func() error {
		for p := range pages {
			if err := visit(p); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

func (c collection) readPages(ctx context.Context, accept string, pages chan<- *page) error {
	token, limit, restarts := "", firstPageItems, 0
	for {
		request := c.at(c.Get()).SetHeader("Accept", accept).Param("limit", strconv.Itoa(limit))
		if token != "" {
			request.Param("continue", token)
		}
		data, err := c.do(ctx, request)
		if status, ok := errors.AsType[*apierrors.StatusError](err); ok && (apierrors.IsResourceExpired(err) || apierrors.IsGone(err)) &&
			restarts < maxRestarts {
			// The server may offer to go on from the same key in the present. Else the list starts over.
			if token = status.ErrStatus.Continue; token == "" || token == request.URL().Query().Get("continue") {
				token, restarts = "", restarts+1
			}
			continue
		}
		p := &page{first: token == ""}
		if err == nil {
			err = json.Unmarshal(data, p)
		}
		if err != nil {
			return c.blame("listing", err)
		}
		select {
		case pages <- p:
		case <-ctx.Done():
			return ctx.Err()
		}
		if token = p.Metadata.Continue; token == "" {
			return nil
		}
		limit = min(max(len(p.Items)*pageBytes/len(data), 1), maxPageItems, 10*limit)
	}
}

// do makes a request about the objects.
func (c collection) do(ctx context.Context, request *rest.Request) (data []byte, err error) {
	waited := await(ctx, servedTimeout, func() (bool, error) {
		data, err = patiently(ctx, request)
		if _, resource := notFound(err); c.stillServed == nil || !apierrors.IsNotFound(err) || resource != "" {
			return true, nil
		}
		return false, c.stillServed(ctx)
	})
	if waited != nil && !errors.Is(waited, errWaitedInVain) {
		return nil, waited
	}
	return data, err
}

// patiently repeats a request that is harmless to repeat while the server is
// busy, as it is for some seconds after a CRD with many objects changed.
func patiently(ctx context.Context, request *rest.Request) (data []byte, err error) {
	waited := await(ctx, busyTimeout, func() (bool, error) {
		result := request.Do(ctx)
		data, _ = result.Raw()
		err = result.Error()
		return !isBusy(err) || isWebhookFailure(err) || isDenial(err), nil
	})
	if waited != nil && !errors.Is(waited, errWaitedInVain) {
		return nil, waited
	}
	return data, err
}

func isBusy(err error) bool {
	return apierrors.IsTooManyRequests(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsTimeout(err) ||
		apierrors.IsServerTimeout(err) || utilnet.IsConnectionReset(err) || utilnet.IsProbableEOF(err)
}

func isWebhookFailure(err error) bool {
	return err != nil && strings.Contains(err.Error(), "conversion webhook for")
}

func (c collection) blame(doing string, err error) error {
	switch {
	case errors.Is(err, ErrStale):
		return err
	case isWebhookFailure(err):
		return fmt.Errorf("%s %s: %w: %w", doing, c.def.Name, ErrWebhook, err)
	case lacksRights(err):
		return fmt.Errorf("%s %s: %w", doing, c.def.Name, &RightsError{Export: c.export, Group: c.def.Spec.Group, err: err})
	case apierrors.IsNotFound(err):
		return fmt.Errorf("%s %s as %s: the CRD %w", doing, c.def.Name, c.version, ErrStale)
	default:
		return fmt.Errorf("%s %s as %s: %w", doing, c.def.Name, c.version, err)
	}
}
