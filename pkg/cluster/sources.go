package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
	"github.com/crdpm/crdpm/solver"
)

// sources gives each export a client that reaches its registry as spec.registry says.
type sources struct {
	base *registry.Client
	// secrets is nil where the user's own credentials stand in for the controller's.
	secrets corev1client.SecretInterface
	// clients are by export, and keep their connections and tokens while nothing changes.
	clients sync.Map
}

// open parses a CrdExtension, and reads the summaries of its releases.
func (s *sources) open(ctx context.Context, objects Objects, name string) (*export, error) {
	x, err := parseExtension(objects.Extension(name))
	if err != nil {
		return nil, fmt.Errorf("CrdExtension %s is %w: %w", name, ErrInvalid, err)
	}
	x.elsewhere = slices.Contains(objects.Fixed, name)
	x.Fixed = x.Fixed || x.elsewhere
	if x.registry, err = s.clientFor(ctx, x, objects.repair); err != nil {
		return nil, err
	}
	x.controlled = slices.Contains(objects.controlled, name)
	if err = x.list(ctx, objects.repair); err == nil && !objects.repair {
		err = x.checkConversions()
	}
	x.foreseeOldVersions()
	return x, err
}

// Requires names the exports that any release of a CrdExtension's source requires.
func (e *Engine) Requires(ctx context.Context, extension v1alpha1.CrdExtension) ([]string, error) {
	x, err := e.sources.open(ctx, Objects{Extensions: []v1alpha1.CrdExtension{extension}}, extension.Name)
	if err != nil {
		return nil, err
	}
	return x.requires, nil
}

func (s *sources) clientFor(ctx context.Context, x *export, offline bool) (_ *registry.Client, err error) {
	spec, access := x.spec.Registry, s.base.Access
	if offline {
		return s.base.With(access, true), nil
	}
	if spec == nil {
		return s.base, nil
	}
	access.PlainHTTP = access.PlainHTTP || spec.PlainHTTP
	if err := cmp.Or(
		s.read(ctx, spec.PullSecretRef, "pullSecretRef", corev1.DockerConfigJsonKey, &access.DockerConfig),
		s.read(ctx, spec.CASecretRef, "caSecretRef", corev1.ServiceAccountRootCAKey, &access.CA),
	); err != nil {
		return nil, &registry.Error{Reference: x.source, Err: err}
	}
	if known, ok := s.clients.Load(x.Name); ok && reflect.DeepEqual(known.(*registry.Client).Access, access) {
		return known.(*registry.Client), nil
	}
	client := s.base.With(access, s.base.Offline)
	s.clients.Store(x.Name, client)
	return client, nil
}

func (s *sources) read(ctx context.Context, ref *v1alpha1.SecretReference, field, key string, into *[]byte) error {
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

// confirm checks that the tags of the releases that a result rests on have not moved.
func (q *question) confirm(ctx context.Context, result *solver.Result) error {
	type use struct {
		*export
		release *registry.Release
	}
	var uses []use
	for _, s := range slices.Concat(result.Hops, result.Selected) {
		x := q.export(s.Export)
		if r := x.releases[s.Version]; r != nil && !slices.Contains(q.confirmed, r) {
			uses = append(uses, use{x, r})
			q.confirmed = append(q.confirmed, r)
		}
	}
	return parallel.Each(ctx, sourcesAtOnce, uses, func(ctx context.Context, u use) error {
		return faultOf(u.Name, u.registry.Confirm(ctx, u.release))
	})
}

// Keep puts what a plan selects into the cache, where [Engine.Repair] finds it.
func (p *Plan) Keep(ctx context.Context) error {
	var errs []error
	for _, s := range p.Selected {
		if x := p.question.export(s.Export); !s.Unpublished && x.releases[s.Version] != nil && x.tended() {
			errs = append(errs, x.registry.Keep(ctx, x.releases[s.Version], s.Channel))
			// Feature gates are worked out from both channels.
			if r := x.releases[s.Version]; len(x.spec.FeatureGates) > 0 && s.Channel != release.Standard &&
				r.Channel(release.Standard) != nil {
				errs = append(errs, x.registry.Keep(ctx, r, release.Standard))
			}
		}
	}
	return errors.Join(errs...)
}

// Repair is Sync for when a registry is down. It reads only the cache, and
// writes only what is installed already, since it cannot know what else there is.
func (e *Engine) Repair(ctx context.Context, objects Objects, announce func(*Plan)) (*Plan, error) {
	objects.repair = true
	return e.Sync(ctx, objects, announce)
}

// keepToInstalled strikes out every other candidate.
func (x *export) keepToInstalled(why solver.Obstacle) {
	strike := func(id release.ID) {
		if x.Installed == nil || id != x.Installed.ID {
			x.Struck[id] = why
		}
	}
	for _, c := range x.Candidates {
		strike(c.ID)
	}
	for _, b := range x.listing.Bad {
		for _, channel := range release.Channels() {
			strike(release.ID{Version: b.Version, Channel: channel})
		}
	}
}
