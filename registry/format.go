package registry

import (
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
)

// The artifact format, which SPEC.md describes. The index's annotations tell
// a release from other artifacts, since not every registry keeps artifactType.
const (
	formatVersion = "1"

	artifactType     = "application/vnd.crdpm.export.v1"
	summaryMediaType = "application/vnd.crdpm.summary.v1+json"
	layerMediaType   = ocispec.MediaTypeImageLayerGzip

	formatAnnotation  = "dev.crdpm.format"
	exportAnnotation  = "dev.crdpm.export"
	channelAnnotation = "dev.crdpm.channel"
)

// Limits on what is published and what is read.
const (
	maxManifestSize = 1 << 20
	maxSummarySize  = 32 << 20
	maxLayerSize    = 64 << 20
	maxUnpackedSize = 256 << 20
	maxFiles        = 1000
	maxVersionSize  = 64
	maxReleases     = 10_000
	// maxTags leaves room for the channels and signatures of each release, and for other people's tags.
	maxTags = 100_000
)

// A summary is the config of a channel's manifest.
type summary struct {
	Export string `json:"export"`
	release.ID
	// Content is the digest of the layer before compression.
	Content  digest.Digest `json:"content"`
	CRDs     []release.CRD `json:"crds"`
	Policies []string      `json:"policies,omitempty"`
	release.Terms
}

func (s *summary) channel(digest string, config, layer ocispec.Descriptor) Channel {
	return Channel{
		Candidate: release.Candidate{ID: s.ID, Digest: digest, CRDs: s.CRDs, Terms: s.Terms},
		Policies:  s.Policies,
		content:   s.Content,
		config:    config,
		layer:     layer,
	}
}

func summarize(b *bundle.Bundle) []release.CRD {
	crds := make([]release.CRD, len(b.CRDs))
	for i, c := range b.CRDs {
		crds[i] = crd.Summarize(c.CustomResourceDefinition)
	}
	return crds
}

// channelTag names a channel's manifest, for tools other than crdpm.
func channelTag(id release.ID) string { return string(id.Channel) + "-" + tagOf(id.Version) }

// A Release is one published version of an export.
type Release struct {
	Export  string          `json:"export"`
	Version release.Version `json:"version"`
	// Digest identifies the release, and is what gets signed.
	Digest string `json:"digest"`
	// Channels has the standard one first.
	Channels []Channel `json:"channels"`

	repository Reference
}

// A Channel is one channel of a Release.
type Channel struct {
	release.Candidate
	// Policies names the admission policies and bindings that it carries.
	Policies []string `json:"policies,omitempty"`

	content       digest.Digest
	config, layer ocispec.Descriptor
}

// Reference returns where the release is.
func (r *Release) Reference() Reference { return r.repository.At(r.Version) }

// Channel returns the named channel, or nil if the release lacks it.
func (r *Release) Channel(name release.Channel) *Channel {
	for i := range r.Channels {
		if r.Channels[i].Channel == name {
			return &r.Channels[i]
		}
	}
	return nil
}

// Candidates returns the channels of the releases, in their order.
func Candidates(releases []*Release) (candidates []release.Candidate) {
	for _, r := range releases {
		for _, channel := range r.Channels {
			candidates = append(candidates, channel.Candidate)
		}
	}
	return candidates
}
