// Package builtin is the source of crdpm's own CRDs, which are in the binary.
package builtin

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/internal/source"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
)

// versionAnnotation holds the version of those CRDs, which rises whenever they change.
const versionAnnotation = "crdpm.dev/kinds-version"

// A Source has one release.
type Source struct {
	release.Candidate
	manifests *bundle.Bundle
}

// New returns it.
func New() (*Source, error) {
	var manifests bytes.Buffer
	for _, def := range kinds.InCluster() {
		if err := json.NewEncoder(&manifests).Encode(def); err != nil {
			return nil, err
		}
	}
	b, err := bundle.Load(&manifests, "-")
	if err != nil {
		return nil, err
	}
	s := &Source{manifests: b}
	s.Channel, s.VersionAnnotation = release.Standard, versionAnnotation
	for _, def := range b.CRDs {
		s.CRDs = append(s.CRDs, crd.Summarize(def.CustomResourceDefinition))
	}
	s.Version, err = release.ParseVersion(kinds.Definition(kinds.CrdExtension).Annotations[versionAnnotation])
	return s, err
}

// List implements [source.Source].
func (s *Source) List(context.Context, ...release.Version) (*source.Listing, error) {
	return &source.Listing{Candidates: []release.Candidate{s.Candidate}}, nil
}

// Pull implements [source.Source].
func (s *Source) Pull(context.Context, release.ID) (*bundle.Bundle, error) { return s.manifests, nil }

// Confirm has nothing to check, since a binary does not change.
func (*Source) Confirm(context.Context, release.Version) error { return nil }

// Keep has nothing to do, since a binary is never down.
func (*Source) Keep(context.Context, release.ID) error { return nil }
