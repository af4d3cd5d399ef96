package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
)

// Pull downloads the manifests of one channel of a release.
func (c *Client) Pull(ctx context.Context, r *Release, name release.Channel) (_ *bundle.Bundle, err error) {
	defer blame(r.Reference(), &err)
	channel := r.Channel(name)
	if channel == nil {
		return nil, fmt.Errorf("the release has no %s channel, only %s", name, r.Channels[0].Channel)
	}
	s, err := c.open(ctx, r.repository)
	if err != nil {
		return nil, err
	}
	layer, err := fetch(ctx, s, channel.layer, maxLayerSize)
	if err != nil {
		return nil, fmt.Errorf("downloading the %s layer: %w", name, err)
	}
	b, err := openLayer(layer, channel.CRDs)
	if err != nil {
		return nil, fmt.Errorf("the %s layer: %w", name, err)
	}
	return b, nil
}

// openLayer reads a layer, which must hold the CRDs that its summary promised:
// those are what the solver went by.
func openLayer(layer []byte, promised []release.CRD) (*bundle.Bundle, error) {
	files, err := unpack(layer)
	if err != nil {
		return nil, err
	}
	b, err := bundle.Parse(files)
	if err != nil {
		return nil, err
	}
	want, err := json.Marshal(promised)
	if err != nil {
		return nil, err
	}
	got, err := json.Marshal(summarize(b))
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(got, want) {
		return nil, errors.New("its CRDs are not those of the release's summary")
	}
	return b, nil
}
