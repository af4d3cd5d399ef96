// Package open picks the kind of source that a CrdExtension names, and gives it the access that the spec says.
package open

import (
	"cmp"
	"context"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/lru"

	"github.com/crdpm/crdpm/internal/source"
	"github.com/crdpm/crdpm/internal/source/oci"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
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

// New returns Sources that start from a client, which may be nil, and read spec.registry's Secrets unless secrets is nil.
func New(base *registry.Client, secrets corev1client.SecretInterface) *Sources {
	return &Sources{base: cmp.Or(base, &registry.Client{}), secrets: secrets, clients: lru.New(maxClients)}
}

// Cached implements [source.Opener].
func (s Sources) Cached() source.Opener {
	s.cached = true
	return s
}

// Check reports what is wrong with the parts of a spec that say where its releases come from.
func Check(spec *v1alpha1.CrdExtensionSpec) error {
	_, err := parse(spec)
	return err
}

func parse(spec *v1alpha1.CrdExtensionSpec) (_ *oci.Source, err error) {
	s := &oci.Source{}
	if s.Repository, err = registry.ParseReference(spec.Source); err != nil {
		return nil, fmt.Errorf("spec.source: %w", err)
	} else if s.Repository.IsRelease() {
		return nil, fmt.Errorf("spec.source names one release: write %s there, and pin the release in spec.version", s.Repository.Repository())
	}
	if spec.Verify != nil {
		if s.Signers, err = registry.ParseSigners(spec.Verify); err != nil {
			return nil, fmt.Errorf("spec.verify: %w", err)
		}
	}
	return s, nil
}

// Open implements [source.Opener].
func (s Sources) Open(ctx context.Context, extension *v1alpha1.CrdExtension) (source.Source, error) {
	repository, err := parse(&extension.Spec)
	if err != nil {
		return nil, err
	}
	repository.Export, repository.Stale = extension.Name, s.cached
	if repository.Client, err = s.clientFor(ctx, extension); err != nil {
		return nil, source.Failure(&registry.Error{Reference: repository.Repository, Err: err})
	}
	return repository, nil
}

func (s Sources) clientFor(ctx context.Context, extension *v1alpha1.CrdExtension) (*registry.Client, error) {
	spec, access := extension.Spec.Registry, s.base.Access
	if s.cached {
		return s.base.With(access, true), nil
	} else if spec == nil {
		return s.base, nil
	}
	access.PlainHTTP = access.PlainHTTP || spec.PlainHTTP
	if err := cmp.Or(
		s.read(ctx, spec.PullSecretRef, "pullSecretRef", corev1.DockerConfigJsonKey, &access.DockerConfig),
		s.read(ctx, spec.CASecretRef, "caSecretRef", corev1.ServiceAccountRootCAKey, &access.CA),
	); err != nil {
		return nil, err
	}
	if known, ok := s.clients.Get(extension.Name); ok && reflect.DeepEqual(known.(*registry.Client).Access, access) {
		return known.(*registry.Client), nil
	}
	client := s.base.With(access, s.base.Offline)
	s.clients.Add(extension.Name, client)
	return client, nil
}

func (s Sources) read(ctx context.Context, ref *v1alpha1.SecretReference, field, key string, into *[]byte) error {
	if ref == nil || s.secrets == nil {
		return nil
	}
	secret, err := s.secrets.Get(ctx, ref.Name, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("spec.registry.%s: reading from the controller's namespace: %v", field, err) //nolint:errorlint // It is no failure of the registry.
	}
	if *into = secret.Data[key]; len(*into) == 0 {
		return fmt.Errorf("spec.registry.%s: the Secret %s/%s has no key %s", field, secret.Namespace, secret.Name, key)
	}
	return nil
}
