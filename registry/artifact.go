package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"oras.land/oras-go/v2/content/file"

	"github.com/crdpm/crdpm/internal/admission/gate"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
)

// An artifact is a Draft as bytes. Equal drafts give equal bytes.
type artifact struct {
	index    blob
	channels []packedChannel
}

type packedChannel struct {
	summary                 summary
	manifest, config, layer blob
}

// checkName holds an export's name to what both an object's name and a label's value can be.
func checkName(name string) error {
	if len(validation.IsDNS1123Subdomain(name)) > 0 || len(name) > validation.LabelValueMaxLength {
		return fmt.Errorf("%q cannot name an export: use at most 63 lower-case letters, digits, dashes and dots", name)
	}
	return nil
}

// CheckNames fails if the export's name or a version annotation is one that Publish would refuse.
func (d *Draft) CheckNames() error {
	if err := checkName(d.Export); err != nil {
		return err
	}
	for _, terms := range d.Terms {
		if key := terms.VersionAnnotation; key != "" && len(validation.IsQualifiedName(strings.ToLower(key))) > 0 {
			return fmt.Errorf("the version annotation %q is not the key of an annotation, such as example.com/version", key)
		}
	}
	return nil
}

// build checks and packs the channels side by side. The check has no bearing on the bytes.
func (d *Draft) build(ctx context.Context, check func(*bundle.Bundle, context.Context) error) (_ *artifact, err error) {
	if err := d.CheckNames(); err != nil {
		return nil, err
	}
	if size := len(d.Version.String()); size == 0 || size > maxVersionSize {
		return nil, fmt.Errorf("a release needs a version of at most %d characters", maxVersionSize)
	}
	channels := slices.DeleteFunc(release.Channels(), func(c release.Channel) bool { return d.Channels[c] == nil })
	if len(channels) == 0 {
		return nil, errors.New("a release needs a standard or an experimental channel")
	}

	a := &artifact{}
	a.channels, err = parallel.Map(ctx, len(channels), channels, func(ctx context.Context, name release.Channel) (packedChannel, error) {
		if err := check(d.Channels[name], ctx); err != nil {
			return packedChannel{}, err
		}
		return d.packChannel(name)
	})
	if err != nil {
		return nil, err
	}
	var experimental []release.CRD
	if last := a.channels[len(a.channels)-1].summary; last.Channel == release.Experimental {
		experimental = last.CRDs
	}
	for _, name := range channels {
		if err := gate.Check(d.Terms[name].FeatureGates, experimental); err != nil {
			return nil, err
		}
	}
	index := ocispec.Index{
		Versioned:    specs.Versioned{SchemaVersion: 2},
		MediaType:    ocispec.MediaTypeImageIndex,
		ArtifactType: artifactType,
		Annotations: map[string]string{
			formatAnnotation:          formatVersion,
			exportAnnotation:          d.Export,
			ocispec.AnnotationVersion: d.Version.String(),
		},
	}
	for _, channel := range a.channels {
		index.Manifests = append(index.Manifests, channel.manifest.Descriptor)
	}
	a.index, err = jsonBlob(index.MediaType, index, maxManifestSize)
	return a, err
}

func (d *Draft) packChannel(name release.Channel) (c packedChannel, err error) {
	b := d.Channels[name]
	files, err := b.Files()
	if err != nil {
		return c, err
	}
	layer, plain, err := pack(files)
	if err != nil {
		return c, err
	}
	if c.layer, err = newBlob(layerMediaType, layer, maxLayerSize); err != nil {
		return c, err
	}
	// With these, `oras pull` unpacks the files into the current folder.
	c.layer.Annotations = map[string]string{ocispec.AnnotationTitle: ".", file.AnnotationUnpack: "true"}

	c.summary = summary{
		Export:   d.Export,
		ID:       release.ID{Version: d.Version, Channel: name},
		Content:  plain,
		CRDs:     summarize(b),
		Policies: b.Policies(),
		Terms:    d.Terms[name],
	}
	if c.config, err = jsonBlob(summaryMediaType, c.summary, maxSummarySize); err != nil {
		return c, err
	}
	c.manifest, err = jsonBlob(ocispec.MediaTypeImageManifest, ocispec.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2},
		MediaType: ocispec.MediaTypeImageManifest,
		Config:    c.config.Descriptor,
		Layers:    []ocispec.Descriptor{c.layer.Descriptor},
	}, maxManifestSize)
	c.manifest.Annotations = map[string]string{channelAnnotation: string(name)}
	return c, err
}
