// Package recipe holds what is known of public projects that publish no releases for
// crdpm: where their CRDs are, and how to make releases of them. It is all data, in recipes/.
package recipe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/internal/source/address"
	"github.com/crdpm/crdpm/internal/source/terms"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// format is that of a recipe's file.
const format = 1

// A Recipe is about one project. Its JSON form is that of its file.
type Recipe struct {
	Format      int    `json:"format"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Source      string `json:"source"`
	// OtherSources have the same releases under the same versions.
	OtherSources []string `json:"otherSources,omitempty"`
	Groups       []string `json:"groups"`
	Kinds        []string `json:"kinds,omitempty"`

	v1alpha1.SourceTerms `json:",inline"`

	Conversions []v1alpha1.Conversion `json:"conversions,omitempty"`
	// Checked are the releases that were made from the project's own repository.
	Checked []release.Version `json:"checked,omitempty"`
}

func (r *Recipe) check() error {
	if r.Format != format {
		return fmt.Errorf("it is in format %d, and this crdpm reads only `format: %d`", r.Format, format)
	}
	if err := (&registry.Draft{Export: r.Name}).CheckNames(); err != nil {
		return fmt.Errorf("name: %w", err)
	}
	for _, source := range r.sources() {
		if _, err := address.Parse(source); err != nil {
			return fmt.Errorf("source: %w", err)
		}
	}
	_, termsErr := terms.Parse(r.Name, r.SourceTerms)
	_, conversionsErr := convert.Parse(r.Conversions)
	return cmp.Or(termsErr, conversionsErr)
}

func (r *Recipe) sources() []string { return append([]string{r.Source}, r.OtherSources...) }

func (r *Recipe) hasSource(source address.Address) bool {
	return slices.ContainsFunc(r.sources(), func(text string) bool {
		own, _ := address.Parse(text) // It was checked.
		return own.Same(source)
	})
}

// sameKind reports whether a source is of the kind that releases.skip is about: Git, or a chart.
func (r *Recipe) sameKind(source address.Address) bool {
	own, _ := address.Parse(r.Source) // It was checked.
	return (own.Kind == address.Git) == (source.Kind == address.Git)
}

// SourceOf returns its source, unless that skips a version which another has. The version may be zero.
func (r *Recipe) SourceOf(version release.Version) string {
	if t, _ := terms.Parse(r.Name, r.SourceTerms); version.IsZero() || !t.Skips(version) { // They were checked.
		return r.Source
	}
	for _, text := range r.OtherSources {
		if other, _ := address.Parse(text); !r.sameKind(other) {
			return text
		}
	}
	return r.Source
}

// Has reports whether a CRD is of its project. Some projects share a group.
func (r *Recipe) Has(name, kind string) bool {
	return slices.Contains(r.Groups, crd.Group(name)) && (r.Kinds == nil || slices.Contains(r.Kinds, kind)) &&
		(r.CRDs == nil || terms.Selector(*r.CRDs).Selects(name))
}

// Mentions reports whether its name, a group or a kind has a word in it, in any letter case.
func (r *Recipe) Mentions(word string) bool {
	return slices.ContainsFunc(slices.Concat([]string{r.Name}, r.Groups, r.Kinds), func(text string) bool {
		return strings.Contains(strings.ToLower(text), strings.ToLower(word))
	})
}

// supply fills in what a spec leaves out. Its source is a Git repository or a chart.
func (r *Recipe) supply(spec *v1alpha1.CrdExtensionSpec, source address.Address) {
	own := r.DeepCopy()
	if own.Releases == nil {
		own.Releases = &v1alpha1.ReleaseTerms{}
	}
	if !r.sameKind(source) {
		own.Releases.Skip = nil
	}
	switch git := cmp.Or(spec.Git, &v1alpha1.GitTerms{}); {
	case source.Kind != address.Git && !r.hasSource(source):
		// Another's chart has versions of its own.
		own.Releases = nil
	case source.Kind != address.Git:
	case len(git.Standard)+len(git.Experimental) > 0 || own.Git == nil:
		// The rest is about what lies at the recipe's own paths.
		spec.Releases = merged(spec.Releases, &v1alpha1.ReleaseTerms{VersionAnnotation: own.Releases.VersionAnnotation, Needs: own.Releases.Needs})
		return
	default:
		own.Git.TagPrefix, own.Git.SecretRef = cmp.Or(git.TagPrefix, own.Git.TagPrefix), git.SecretRef
		if spec.Git = own.Git; git.Patches != nil {
			spec.Git.Patches = git.Patches
		}
	}
	if helm := spec.Helm; helm == nil {
		spec.Helm = own.Helm
	} else if own.Helm != nil {
		helm.Values, helm.ReleaseName = cmp.Or(helm.Values, own.Helm.Values), cmp.Or(helm.ReleaseName, own.Helm.ReleaseName)
		helm.Namespace = cmp.Or(helm.Namespace, own.Helm.Namespace)
	}
	spec.CRDs, spec.Releases = cmp.Or(spec.CRDs, own.CRDs), merged(spec.Releases, own.Releases)
	if spec.Conversions == nil {
		spec.Conversions = r.Conversions
	}
}

// merged returns nil where neither says anything.
func merged(given, known *v1alpha1.ReleaseTerms) *v1alpha1.ReleaseTerms {
	if known == nil || known.VersionAnnotation == "" && known.Skip == nil && known.Needs == nil {
		return given
	} else if given == nil {
		return known
	}
	given.VersionAnnotation = cmp.Or(given.VersionAnnotation, known.VersionAnnotation)
	if given.Skip == nil {
		given.Skip = known.Skip
	}
	if given.Needs == nil {
		given.Needs = known.Needs
	}
	return given
}
