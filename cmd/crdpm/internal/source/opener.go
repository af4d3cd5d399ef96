package source

import (
	"cmp"
	"context"
	"io"
	"os"
	"strings"

	"github.com/crdpm/crdpm/internal/source/address"
	"github.com/crdpm/crdpm/internal/source/open"
	"github.com/crdpm/crdpm/internal/source/recipe"
	"github.com/crdpm/crdpm/internal/upstream/chart"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// An Opener has what the command line says about all sources.
type Opener struct {
	Client *registry.Client
	Stdin  io.Reader
	// Recipes is called only where one may be needed.
	Recipes func() recipe.Book
	// Terms outrank those of a recipe.
	Terms v1alpha1.SourceTerms
}

// usualPaths are tried in a Git repository of which nothing else is known.
var usualPaths = v1alpha1.GitTerms{
	Standard:     []string{"config/crd/standard", "config/crd/bases", "config/crds", "deploy/crds", "config/crd", "crds"},
	Experimental: []string{"config/crd/experimental"},
}

// HasReleases reports whether a name is a source's address, a recipe's name or a chart, rather than manifests.
func (o *Opener) HasReleases(name string) bool {
	return address.Is(name) || chart.IsChart(name) || o.recipeNamed(name) != nil
}

// recipeNamed yields to a file of that name.
func (o *Opener) recipeNamed(name string) *recipe.Recipe {
	bare, _ := address.CutVersion(name)
	if _, err := os.Stat(name); err == nil || name == "-" || strings.ContainsAny(bare, `/\:`) {
		return nil
	}
	return o.Recipes().Named(bare)
}

// Spec reads what a name says: a source, its terms, and perhaps one version. Export may be empty.
func (o *Opener) Spec(name, export string) (*open.Spec, release.Version, error) {
	spec := &v1alpha1.CrdExtensionSpec{SourceTerms: *o.Terms.DeepCopy()}
	text, version := address.CutVersion(name)
	if r := o.recipeNamed(name); r != nil {
		text, export = r.SourceOf(version), cmp.Or(export, r.Name)
	}
	if repository, path := cutPath(text); path != "" {
		text, spec.Git = repository, &v1alpha1.GitTerms{Standard: []string{path}}
	}
	at, err := address.Parse(text)
	if chart.IsChart(name) {
		at, version, export = address.Address{Kind: address.LocalChart, Text: name}, release.Version{}, cmp.Or(export, nameOfChart(name))
	} else if err != nil {
		return nil, version, err
	}
	spec.Source = at.Text
	if at.Kind == address.Registry {
		spec.Source = at.Repository.Repository().String()
		parsed, err := open.At(cmp.Or(export, at.Repository.Name()), spec, at)
		return parsed, version, err
	}
	if r := o.Recipes().For(cmp.Or(export, at.Name()), at); r != nil {
		export = cmp.Or(export, r.Name)
	}
	export, spec.Version = cmp.Or(export, at.Name(), "local"), version.String()
	if spec = o.Recipes().Complete(export, spec, at); at.Kind == address.Git && spec.Git == nil {
		spec.Git = usualPaths.DeepCopy()
	}
	parsed, err := open.At(export, spec, at)
	return parsed, version, err
}

// nameOfChart returns "" for one that cannot be read. Whoever needs it tells why.
func nameOfChart(path string) string {
	files, _ := chart.ReadPath(path)
	metadata, _ := chart.MetadataOf(files)
	return address.Address{Text: metadata.Name}.Name()
}

// cutPath splits URL//PATH.
func cutPath(text string) (repository, path string) {
	start := 0
	if scheme, rest, ok := strings.Cut(text, "://"); ok {
		start = len(scheme) + len("://") + min(len(rest), 1) // After file:// comes a third slash.
	}
	before, path, _ := strings.Cut(text[start:], "//")
	return text[:start] + before, path
}

// Repository opens a name for which [Opener.HasReleases] holds. Its Reference has the version, if the name has one.
func (o *Opener) Repository(ctx context.Context, name, export string) (*open.Repository, error) {
	spec, version, err := o.Spec(name, export)
	if err != nil {
		return nil, err
	}
	r, err := open.New(o.Client, nil).Repository(ctx, spec)
	if err != nil {
		return nil, err
	}
	if version = cmp.Or(version, spec.Address.Repository.Version()); version != r.Reference.Version() {
		r.Reference = r.Reference.At(version)
	}
	return r, nil
}
