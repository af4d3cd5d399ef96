package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
)

// Pull returns the manifests of one channel of a release.
func (c *Client) Pull(ctx context.Context, r *Release, name release.Channel) (_ *bundle.Bundle, err error) {
	defer blame(r.Reference(), &err)
	layer, err := c.layer(ctx, r, name)
	if err != nil {
		return nil, err
	}
	b, err := openLayer(layer, r.Channel(name))
	if err != nil {
		return nil, fmt.Errorf("the %s layer: %w", name, err)
	}
	return b, nil
}

// Keep sees to it that the cache has one channel of a release, so that Pull works offline.
func (c *Client) Keep(ctx context.Context, r *Release, name release.Channel) (err error) {
	defer blame(r.Reference(), &err)
	key := r.repository.String() + r.Digest + string(name)
	if _, kept := c.memory().kept.Load(key); kept || c.disk(r.repository) == nil {
		return nil
	}
	if _, err = c.layer(ctx, r, name); err == nil {
		c.memory().kept.Store(key, true)
	}
	return err
}

func (c *Client) layer(ctx context.Context, r *Release, name release.Channel) ([]byte, error) {
	channel := r.Channel(name)
	if channel == nil {
		return nil, fmt.Errorf("the release has no %s channel, only %s", name, r.Channels[0].Channel)
	}
	key := layerPrefix + channel.layer.Digest.String()
	if layer := c.recall(r.repository, key); layer != nil {
		return layer, nil
	}
	s, err := c.open(ctx, r.repository)
	if err != nil {
		return nil, fmt.Errorf("the %s layer: %w", name, err)
	}
	layer, err := fetch(ctx, s, channel.layer, maxLayerSize)
	if isNotFound(err) {
		err = cmp.Or(c.Confirm(ctx, r), err) // A tag that moved is the likely cause.
	}
	if err != nil {
		return nil, fmt.Errorf("downloading the %s layer: %w", name, err)
	}
	c.remember(r.repository, map[string][]byte{key: layer})
	return layer, nil
}

// openLayer reads a layer, which must hold what its summary promised: that is
// what the solver went by.
func openLayer(layer []byte, promised *Channel) (*bundle.Bundle, error) {
	files, content, err := unpack(layer)
	if err != nil {
		return nil, err
	}
	b, err := bundle.Parse(files)
	if err != nil {
		return nil, err
	}
	want, err := json.Marshal(promised.CRDs)
	if err != nil {
		return nil, err
	}
	got, err := json.Marshal(summarize(b))
	switch {
	case err != nil:
		return nil, err
	case !bytes.Equal(got, want):
		return nil, errors.New("its CRDs are not those of the release's summary")
	case !slices.Equal(b.Policies(), promised.Policies):
		return nil, errors.New("its policies are not those of the release's summary")
	case content != promised.content:
		return nil, errors.New("its files are not those of the release's summary")
	}
	return b, nil
}
