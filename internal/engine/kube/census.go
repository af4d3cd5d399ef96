package kube

import (
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/engine/live"
)

// crdsPerPage is small, since one CRD may have a megabyte, and takes many times that once it is decoded.
const crdsPerPage = 25

// EachCRD visits every CRD of the cluster, by name, and keeps none.
func (k *Client) EachCRD(ctx context.Context, visit func(*live.Definition)) error {
	for options := (metav1.ListOptions{Limit: crdsPerPage}); ; {
		page, err := k.crds.List(ctx, options)
		if err != nil {
			return fmt.Errorf("listing the CRDs of the cluster at %s: %w", k.host, err)
		}
		for i := range page.Items {
			visit(&page.Items[i])
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return nil
		}
	}
}

// A Header is an object's name, and the API versions through which it was written.
type Header struct {
	Namespace     string `json:"namespace"`
	Name          string `json:"name"`
	ManagedFields []struct {
		APIVersion string `json:"apiVersion"`
	} `json:"managedFields"`
}

// EachHeader is EachPage for those. Before is that of the page.
func (k *Client) EachHeader(ctx context.Context, c Collection, visit func(before int, page []Header)) error {
	return k.eachPage(ctx, c, asMetadata, skimmedPageBytes, func(p *Page) error {
		headers := make([]Header, len(p.Items))
		for i, item := range p.Items {
			object := struct {
				Metadata *Header `json:"metadata"`
			}{&headers[i]}
			if err := json.Unmarshal(item, &object); err != nil {
				return err
			}
		}
		visit(p.Before, headers)
		return nil
	})
}

// Fetch has the API server read one object from etcd, and convert it. A list may come from a cache, which has it converted already.
func (k *Client) Fetch(ctx context.Context, c Collection, h Header) error {
	_, err := k.metadata.Resource(c.resource()).Namespace(h.Namespace).Get(ctx, h.Name, metav1.GetOptions{})
	return c.Explain("reading", err)
}
