package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/discovery"

	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/schema/crd"
)

const (
	servedTimeout = time.Minute
	// rereadAfter is how soon another writer is noticed, while a CRD is not served yet.
	rereadAfter = 2 * time.Second
)

var errWaitedInVain = errors.New("waited in vain")

// awaitServed waits until clients can use the CRDs as they were written, and returns them as they then are.
func (e *Engine) awaitServed(ctx context.Context, crds []*liveCRD) ([]*liveCRD, error) {
	served, err := parallel.Map(ctx, crdsAtOnce, crds, func(ctx context.Context, written *liveCRD) (*liveCRD, error) {
		live, lastRead := written, time.Now()
		err := await(ctx, servedTimeout, func() (bool, error) {
			// Reading a CRD slows the server down in the very work that is awaited, and discovery does not.
			discovered, err := e.isDiscovered(ctx, written.definition)
			if err != nil || !discovered && time.Since(lastRead) < rereadAfter {
				return false, err
			}
			live, err = e.reread(ctx, written)
			lastRead = time.Now()
			// Even refused names may pass: another CRD of this hop may be about to give them up.
			return err == nil && discovered && live.trouble() == nil, err
		})
		if errors.Is(err, errWaitedInVain) {
			return nil, cmp.Or(live.trouble(), fmt.Errorf("%w for the API server to serve CRD %s", err, written.Name))
		}
		return live, err
	})
	if err != nil {
		return nil, err
	}
	if err = await(ctx, servedTimeout, func() (bool, error) { return e.areListed(ctx, crds) }); errors.Is(err, errWaitedInVain) {
		return nil, fmt.Errorf("%w for the API server to list the new kinds", err)
	}
	return served, err
}

// await polls, quickly at first.
func await(ctx context.Context, timeout time.Duration, done func() (bool, error)) error {
	for start := time.Now(); ; {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if time.Since(start) > timeout {
			return errWaitedInVain
		}
		if err := sleep(ctx, min(10*time.Millisecond+time.Since(start)/8, time.Second)); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

func (e *Engine) isDiscovered(ctx context.Context, def *definition) (bool, error) {
	for _, v := range def.Spec.Versions {
		if ok, err := e.isVersionDiscovered(ctx, def, &v); !ok {
			return false, err
		}
	}
	return true, nil
}

// isVersionDiscovered reports whether discovery agrees with the CRD on one version.
// Its hash of the storage version tells that writes have moved there too.
func (e *Engine) isVersionDiscovered(
	ctx context.Context, def *definition, v *apiextensionsv1.CustomResourceDefinitionVersion,
) (bool, error) {
	var list metav1.APIResourceList
	err := e.discovery.RESTClient().Get().AbsPath("/apis", def.Spec.Group, v.Name).Do(ctx).Into(&list)
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsServiceUnavailable(err) {
		return false, fmt.Errorf("reading the discovery of %s/%s: %w", def.Spec.Group, v.Name, err)
	}
	i := slices.IndexFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == def.Spec.Names.Plural })
	if i < 0 || !v.Served {
		return i < 0 && !v.Served, nil
	}
	storage := crd.Version(&def.Spec, crd.Storage(&def.Spec))
	if !storage.Served {
		return list.APIResources[i].StorageVersionHash == "", nil // Discovery tells no other.
	}
	return list.APIResources[i].StorageVersionHash == discovery.StorageVersionHash(def.Spec.Group, storage.Name, def.Spec.Names.Kind), nil
}

// areListed reports whether the aggregated discovery, which kubectl reads and
// which trails the other, has every served version.
func (e *Engine) areListed(ctx context.Context, crds []*liveCRD) (bool, error) {
	_, resources, _, err := e.discovery.GroupsAndMaybeResourcesWithContext(ctx)
	if err != nil {
		return false, fmt.Errorf("reading discovery: %w", err)
	}
	if resources == nil {
		return true, nil // This server has none.
	}
	for _, live := range crds {
		for _, v := range live.Spec.Versions {
			list := cmp.Or(resources[schema.GroupVersion{Group: live.Spec.Group, Version: v.Name}], &metav1.APIResourceList{})
			if v.Served && !slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == live.Spec.Names.Plural }) {
				return false, nil
			}
		}
	}
	return true, nil
}
