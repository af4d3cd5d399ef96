package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/crdpm/crdpm/internal/text"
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
	key := r.repository.bucket() + r.Digest + string(name)
	if _, kept := c.memory().kept.Load(key); kept || c.disk(r.repository) == nil {
		return nil
	}
	if _, err := c.layer(ctx, r, name); err != nil {
		return err
	}
	if c.readCache(r.repository, layerPrefix+r.Channel(name).layer.Digest.String()) == nil {
		return fmt.Errorf("the %s layer cannot be written to the cache %s", name, c.disk(r.repository).Path())
	}
	c.memory().kept.Store(key, true)
	return nil
}

func (c *Client) layer(ctx context.Context, r *Release, name release.Channel) ([]byte, error) {
	channel := r.Channel(name)
	if channel == nil {
		return nil, fmt.Errorf("the release has no %s channel, only %s", name, r.Channels[0].Channel)
	}
	key := layerPrefix + channel.layer.Digest.String()
	if layer := c.readCache(r.repository, key); layer != nil {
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
	c.writeCache(r.repository, map[string][]byte{key: layer})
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
	if err := compareSummaries(summarize(b), promised.CRDs); err != nil {
		return nil, fmt.Errorf("its CRDs are not those of the release's summary: %w", err)
	}
	switch {
	case !slices.Equal(b.Policies(), promised.Policies):
		return nil, errors.New("its policies are not those of the release's summary")
	case content != promised.content:
		return nil, errors.New("its files are not those of the release's summary")
	}
	return b, nil
}

// compareSummaries names the first CRD, and the first key of it, in which two sorted lists differ.
func compareSummaries(found, promised []release.CRD) error {
	if len(found) != len(promised) {
		return fmt.Errorf("it has %d, and not %d", len(found), len(promised))
	}
	for i := range found {
		var keys [2]map[string]json.RawMessage
		for side, crd := range []release.CRD{found[i], promised[i]} {
			data, err := json.Marshal(crd)
			if err := cmp.Or(err, json.Unmarshal(data, &keys[side])); err != nil {
				return err
			}
		}
		all := maps.Clone(keys[0])
		maps.Copy(all, keys[1])
		for _, key := range slices.Sorted(maps.Keys(all)) {
			if !bytes.Equal(keys[0][key], keys[1][key]) {
				return fmt.Errorf("the %s of %s would be %s", key, found[i].Name, text.Clip(cmp.Or(string(keys[0][key]), "left out"), 200))
			}
		}
	}
	return nil
}
