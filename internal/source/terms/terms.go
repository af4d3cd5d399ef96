// Package terms says how releases are made of what a project publishes: from
// which paths, with which values, and of which CRDs. It parses [v1alpha1.SourceTerms].
package terms

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	"k8s.io/utils/ptr"

	"github.com/crdpm/crdpm/internal/upstream/chart"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

// Terms are those of one export.
type Terms struct {
	Export string
	// Paths are each channel's candidates, as a tree spells them. A channel without any is absent.
	Paths     map[release.Channel][]string
	TagPrefix string
	Patches   []Patch
	Chart     chart.Options
	CRDs      Selector
	// VersionAnnotation is where the CRDs note their release, if anywhere.
	VersionAnnotation string

	// These two have no bearing on what a release holds.
	skip  []release.Constraint
	needs []need
}

type need struct {
	versions, kubernetes release.Constraint
	// channel is empty for both.
	channel release.Channel
}

// Parse returns an error that starts with the field's path.
func Parse(export string, given v1alpha1.SourceTerms) (_ *Terms, err error) {
	var (
		git      = ptr.Deref(given.Git, v1alpha1.GitTerms{})
		helm     = ptr.Deref(given.Helm, v1alpha1.HelmTerms{})
		releases = ptr.Deref(given.Releases, v1alpha1.ReleaseTerms{})
	)
	t := &Terms{
		Export: export, Paths: map[release.Channel][]string{}, TagPrefix: git.TagPrefix, VersionAnnotation: releases.VersionAnnotation,
		Chart: chart.Options{ReleaseName: helm.ReleaseName, Namespace: helm.Namespace},
	}
	for i, paths := range [][]string{git.Standard, git.Experimental} {
		channel := release.Channels()[i]
		for _, written := range paths {
			clean := path.Clean(strings.TrimLeft(strings.ReplaceAll(written, `\`, "/"), "/"))
			if written == "" || !fs.ValidPath(clean) {
				return nil, fmt.Errorf("git.%s: %q is not a path within the repository, such as config/crd", channel, written)
			}
			t.Paths[channel] = append(t.Paths[channel], clean)
		}
	}
	for i, given := range git.Patches {
		p, err := parsePatch(given)
		if err != nil {
			return nil, fmt.Errorf("git.patches[%d]: %w", i, err)
		}
		t.Patches = append(t.Patches, p)
	}
	if helm.Values != nil {
		t.Chart.Values = helm.Values.Raw
	}
	if t.CRDs, err = parseSelector(ptr.Deref(given.CRDs, v1alpha1.CRDSelector{})); err != nil {
		return nil, fmt.Errorf("crds.%w", err)
	}
	for i, text := range releases.Skip {
		skip, err := release.ParseConstraint(text)
		if err != nil || skip.IsZero() {
			return nil, fmt.Errorf(`releases.skip[%d]: %q is no constraint such as "<1.0.0"`, i, text)
		}
		t.skip = append(t.skip, skip)
	}
	for i, given := range releases.Needs {
		n := need{channel: release.Channel(given.Channel)}
		if n.versions, err = release.ParseConstraint(given.Version); err == nil {
			n.kubernetes, err = release.ParseConstraint(given.Kubernetes)
		}
		if err != nil {
			return nil, fmt.Errorf("releases.needs[%d]: %w", i, err)
		}
		t.needs = append(t.needs, n)
	}
	return t, nil
}

// Digest identifies all terms that bear on what a release holds.
func (t *Terms) Digest() string {
	data, _ := json.Marshal(t) // It has only strings and bytes.
	return digest.FromBytes(data).Encoded()[:16]
}

// Skips reports whether a version is passed over without a look.
func (t *Terms) Skips(version release.Version) bool {
	return slices.ContainsFunc(t.skip, func(c release.Constraint) bool { return c.Allows(version) })
}

// Overlay gives a candidate what the terms know of it, and leaves it only the CRDs that they select.
func (t *Terms) Overlay(c release.Candidate) release.Candidate {
	if t.VersionAnnotation != "" {
		c.VersionAnnotation = t.VersionAnnotation
	}
	if i := slices.IndexFunc(t.needs, func(n need) bool { return n.versions.Allows(c.Version) && (n.channel == "" || n.channel == c.Channel) }); i >= 0 {
		c.Kubernetes = t.needs[i].kubernetes
	}
	if !t.CRDs.IsZero() {
		c.CRDs = slices.DeleteFunc(slices.Clone(c.CRDs), func(crd release.CRD) bool { return !t.CRDs.Selects(crd.Name) })
	}
	return c
}
