package kube

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
)

// Lists of custom objects bypass the dynamic client, which decodes every object.
// A scan decodes only those whose bytes show that they may be affected.

const (
	// Pages start small, since one object may have a megabyte, and then aim at a size in bytes.
	firstPageItems = 50
	maxPageItems   = 2000
	// Objects that are all decoded take many times their size, and far longer than their page takes to come.
	skimmedPageBytes, decodedPageBytes = 1 << 20, 1 << 18
	maxRestarts                        = 5

	asObjects  = "application/json"
	asMetadata = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
	asTable    = "application/json;as=Table;g=meta.k8s.io;v=v1"
)

// A Page is some objects, as JSON.
type Page struct {
	Metadata metav1.ListMeta   `json:"metadata"`
	Items    []json.RawMessage `json:"items"`
	// Before is how many objects came before. It is zero again if the list had to start over.
	Before int `json:"-"`
}

// Total is the number of objects in the list, as far as the server tells.
func (p *Page) Total() int {
	return p.Before + len(p.Items) + int(ptr.Deref(p.Metadata.RemainingItemCount, 0))
}

// EachPage visits every object that exists throughout, or fails. It reads from
// etcd's present, never from a cache that may trail, and one page ahead.
func (k *Client) EachPage(ctx context.Context, c Collection, visit func(*Page) error) error {
	return k.eachPage(ctx, c, asObjects, decodedPageBytes, visit)
}

// EachMetadata is EachPage for objects with nothing but their metadata. It may visit one twice.
func (k *Client) EachMetadata(ctx context.Context, c Collection, visit func(*Object) error) error {
	return k.eachPage(ctx, c, asMetadata, decodedPageBytes, func(p *Page) error {
		for _, item := range p.Items {
			var obj Object
			if err := json.Unmarshal(item, &obj.Object); err != nil {
				return err
			} else if err := visit(&obj); err != nil {
				return err
			}
		}
		return nil
	})
}

func (k *Client) eachPage(ctx context.Context, c Collection, accept string, pageBytes int, visit func(*Page) error) error {
	group, ctx := errgroup.WithContext(ctx)
	pages := make(chan *Page)
	group.Go(func() error {
		defer close(pages)
		return k.readPages(ctx, c, accept, pageBytes, pages)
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

func (k *Client) readPages(ctx context.Context, c Collection, accept string, pageBytes int, pages chan<- *Page) error {
	token, limit, before, restarts := "", firstPageItems, 0, 0
	for {
		request := k.list(c, accept, limit)
		if c.Selector != "" {
			request.Param("labelSelector", c.Selector)
		}
		if token != "" {
			request.Param("continue", token)
		}
		data, err := k.fetch(ctx, c, request)
		if status, ok := errors.AsType[*apierrors.StatusError](err); ok && restarts < maxRestarts &&
			(apierrors.IsResourceExpired(err) || apierrors.IsGone(err)) {
			// The server may offer to go on from the same key in the present. Else the list starts over.
			if offer := status.ErrStatus.Continue; offer != "" && offer != token {
				token = offer
			} else {
				token, before, restarts = "", 0, restarts+1
			}
			continue
		}
		p := &Page{Before: before}
		if err == nil {
			err = json.Unmarshal(data, p)
		}
		if err != nil {
			return c.Explain("listing", err)
		}
		token, before = p.Metadata.Continue, before+len(p.Items)
		limit = min(max(len(p.Items)*pageBytes/len(data), 1), maxPageItems, 10*limit)
		select {
		case pages <- p:
		case <-ctx.Done():
			return ctx.Err()
		}
		if token == "" {
			return nil
		}
	}
}

func (k *Client) list(c Collection, accept string, limit int) *rest.Request {
	r := c.resource()
	return k.discovery.RESTClient().Get().AbsPath("/apis", r.Group, r.Version).Resource(r.Resource).
		SetHeader("Accept", accept).Param("limit", strconv.Itoa(limit))
}

func (k *Client) fetch(ctx context.Context, c Collection, list *rest.Request) (data []byte, err error) {
	err = k.persist(ctx, c, func() error {
		result := list.Do(ctx)
		data, _ = result.Raw()
		return result.Error()
	})
	return data, err
}
