package controller

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/crdpm/crdpm/internal/admission/guard"
	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/convert/webhook"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/cluster"
)

const (
	// keeperInterval can be short, since a round at rest reads only the cache.
	keeperInterval = time.Second
	// syncsPerOverlap is how often the Secret is read within one overlap of certificates.
	syncsPerOverlap = 10
)

// A keeper follows the CRDs that convert through the webhook, on every replica.
// On the leader it keeps their caBundle and address current, and the policy on
// kept values bound to them. It asks no CrdExtension and no registry: objects
// must stay readable whatever becomes of those.
type keeper struct {
	*converter
	mgr    manager.Manager
	known  map[string]*definition
	synced time.Time
	// bound are the CRDs to which the policy was last found bound.
	bound []string
}

func (*keeper) NeedLeaderElection() bool { return false }

func (k *keeper) Start(ctx context.Context) error {
	for pause := keeperInterval; ; {
		if err := k.round(ctx); err != nil && ctx.Err() == nil {
			k.mgr.GetLogger().Error(err, "Keeping the conversion webhook reachable")
			pause = min(2*pause, k.certificates.Overlap/syncsPerOverlap)
		} else {
			pause = keeperInterval
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

func (k *keeper) round(ctx context.Context) error {
	failures, err := k.observe(ctx)
	if err != nil {
		return err
	}
	if time.Since(k.synced) >= k.certificates.Overlap/syncsPerOverlap {
		failures = append(failures, k.certificates.Sync(ctx, time.Now(), k.trusted))
		k.synced, k.bound = time.Now(), nil
	}
	select {
	case <-k.mgr.Elected():
		for _, def := range k.known {
			failures = append(failures, k.point(ctx, def))
		}
		failures = append(failures, k.bind(ctx))
	default:
	}
	return errors.Join(failures...)
}

// observe reads the CRDs that have changed. One that cannot be compiled is no reason to leave the others.
func (k *keeper) observe(ctx context.Context) (failures []error, _ error) {
	list, err := cachedCRDs(ctx, k.mgr.GetCache(), client.HasLabels{cluster.ExportLabel})
	if err != nil {
		return nil, err
	}
	known := map[string]*definition{}
	for i := range list {
		cached := &list[i]
		if _, served := cached.Annotations[convert.ServedAnnotation]; !served {
			continue
		}
		if def := k.known[cached.Name]; def != nil && def.ResourceVersion == cached.ResourceVersion {
			known[def.Name] = def
			continue
		}
		def, err := k.read(ctx, cached.Name)
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		known[def.Name] = def
		if _, ours := webhook.RouteOf(def); ours {
			_, err = k.handler.Learn(def)
			failures = append(failures, err)
		}
	}
	k.known = known
	return failures, nil
}

func (k *keeper) trusted(certPEM []byte) bool {
	for _, def := range k.known {
		if _, ours := webhook.RouteOf(def); ours && !bytes.Contains(crd.Webhook(&def.Spec).CABundle, certPEM) {
			return false
		}
	}
	return true
}

func (k *keeper) bind(ctx context.Context) error {
	names := slices.Sorted(maps.Keys(k.known))
	if len(names) == 0 || slices.Equal(names, k.bound) {
		return nil
	}
	if err := k.binder.Bind(ctx, names...); err != nil {
		return adviseInstall(err)
	}
	k.bound = names
	return nil
}

// point gives a CRD the bundle, and the address too once the API server reaches the webhook there.
func (k *keeper) point(ctx context.Context, def *definition) error {
	route, ours := webhook.RouteOf(def)
	has := crd.Webhook(&def.Spec)
	wanted := k.endpoint.ClientConfig(route, k.certificates.Bundle())
	if !ours || equality.Semantic.DeepEqual(has, wanted) {
		return nil
	}
	if !equality.Semantic.DeepEqual(has, k.endpoint.ClientConfig(route, has.CABundle)) {
		if err := k.prober.Prove(ctx, k.endpoint, wanted.CABundle); err != nil {
			return adviseInstall(err)
		}
	}
	patch, err := json.Marshal([]jsonpatch.Operation{
		kube.Set("/metadata/resourceVersion", def.ResourceVersion),
		kube.Set("/spec/conversion/webhook/clientConfig", wanted),
	})
	if err == nil {
		_, err = k.crds.Patch(ctx, def.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: guard.FieldManager})
	}
	if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("writing the caBundle of CRD %s: %w", def.Name, err)
	}
	return nil
}
