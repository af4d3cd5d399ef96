// Package open picks the kind of source that a CrdExtension names, and gives it the access that the spec says.
package open

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/lru"

	"github.com/crdpm/crdpm/internal/source"
	"github.com/crdpm/crdpm/internal/source/address"
	"github.com/crdpm/crdpm/internal/source/oci"
	"github.com/crdpm/crdpm/internal/source/recipe"
	"github.com/crdpm/crdpm/internal/source/terms"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// Sources is a [source.Opener]. It is safe for concurrent use.
type Sources struct {
	base *registry.Client
	// secrets is nil where the user's own credentials stand in for the controller's.
	secrets corev1client.SecretInterface
	cached  bool
	// clients are by export, and keep their connections and tokens while nothing changes.
	clients *lru.Cache
}

// maxClients is well above the exports of a cluster. It bounds a controller that runs for months.
const maxClients = 256

// New returns Sources that start from a client, which may be nil, and read the spec's Secrets unless secrets is nil.
func New(base *registry.Client, secrets corev1client.SecretInterface) *Sources {
	return &Sources{base: cmp.Or(base, &registry.Client{}), secrets: secrets, clients: lru.New(maxClients)}
}

// Cached implements [source.Opener].
func (s Sources) Cached() source.Opener {
	s.cached = true
	return s
}

// A Spec is the parts of a CrdExtension that say where its releases come from, parsed.
type Spec struct {
	// CrdExtensionSpec has the terms that a recipe supplies.
	*v1alpha1.CrdExtensionSpec
	Address address.Address
	Terms   *terms.Terms
	signers *registry.Signers
}

var errUnverifiable = errors.New("spec.verify: crdpm cannot check a signature of a Git tag or a chart. " +
	"Run `crdpm import`, sign the releases, and name that registry; or remove spec.verify")

// Parse returns an error that names the field.
func Parse(export string, spec *v1alpha1.CrdExtensionSpec) (*Spec, error) {
	bare, version := address.CutVersion(spec.Source)
	at, err := address.Parse(bare)
	if err != nil {
		return nil, fmt.Errorf("spec.source: %w", err)
	}
	if at.Repository.IsRelease() {
		bare = at.Repository.Repository().String()
	}
	if !version.IsZero() || at.Repository.IsRelease() {
		return nil, fmt.Errorf("spec.source names one release: write %s there, and pin the release in spec.version", bare)
	}
	return At(export, spec, at)
}

// At is Parse for a source whose address is parsed already.
func At(export string, spec *v1alpha1.CrdExtensionSpec, at address.Address) (s *Spec, err error) {
	s = &Spec{CrdExtensionSpec: spec, Address: at}
	if at.Kind != address.Registry {
		s.CrdExtensionSpec = recipe.Embedded().Complete(export, spec, at)
	}
	if s.Terms, err = terms.Parse(export, s.SourceTerms); err != nil {
		return nil, fmt.Errorf("spec.%w", err)
	}
	pin, pinErr := release.ParseVersion(spec.Version)
	switch {
	case at.Kind == address.Registry && spec.Verify != nil:
		if s.signers, err = registry.ParseSigners(spec.Verify); err != nil {
			return nil, fmt.Errorf("spec.verify: %w", err)
		}
	case at.Kind == address.Registry:
	case spec.Verify != nil:
		return nil, errUnverifiable
	case at.Kind == address.Git && len(s.Terms.Paths) == 0:
		return nil, fmt.Errorf("no recipe knows %s: say where it has its CRDs, as in `git: {standard: [config/crd/bases]}`", at.Text)
	case pinErr == nil && s.Terms.Skips(pin):
		return nil, fmt.Errorf("%s is passed over by the recipe, or by spec.releases.skip, which has %q. "+
			"Choose another release, or set `releases: {skip: []}`", pin, s.Releases.Skip)
	}
	return s, nil
}

// Open implements [source.Opener].
func (s Sources) Open(ctx context.Context, extension *v1alpha1.CrdExtension) (source.Source, error) {
	spec, err := Parse(extension.Name, &extension.Spec)
	if err != nil {
		return nil, err
	}
	r, err := s.Repository(ctx, spec)
	if err != nil {
		return nil, source.Failure(err)
	}
	all := &oci.Source{Client: r.Client, Repository: r.Reference, Export: extension.Name, Signers: spec.signers, Stale: s.cached, Bare: r.Reference.IsMade()}
	all.Amend = func(c *release.Candidate) bool {
		unread := c.CRDs == nil
		if unread && r.Origin != nil && !r.mayHave(c.Channel) {
			return false
		}
		*c = r.Terms.Overlay(*c)
		return unread || len(c.CRDs) > 0
	}
	return narrowed{all, r.Terms.CRDs}, nil
}

// narrowed pulls only the CRDs that spec.crds selects.
type narrowed struct {
	source.Source
	crds terms.Selector
}

func (n narrowed) Pull(ctx context.Context, id release.ID) (*bundle.Bundle, error) {
	b, err := n.Source.Pull(ctx, id)
	if err != nil {
		return nil, err
	}
	return n.crds.Narrow(b), nil
}
