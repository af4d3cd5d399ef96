package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdpm/crdpm/internal/admission/policy"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// installManager is the field manager of `kubectl apply --server-side`. Sharing
// it lets either way of installing follow the other, with no conflict and with
// no field left over.
const installManager = "kubectl"

// openShiftConstraints give each pod a user and groups from the range of its namespace.
var openShiftConstraints = schema.GroupVersionResource{Group: "security.openshift.io", Version: "v1", Resource: "securitycontextconstraints"}

// An Installation is what Install did. With the guard on its own, it has no Namespace, Image or Kinds.
type Installation struct {
	Namespace string `json:"namespace,omitempty"`
	Image     string `json:"image,omitempty"`
	// Kinds is the plan for crdpm's own CRDs. Unless it is OK, nothing was written.
	Kinds *cluster.Plan `json:"kinds,omitempty"`
	// Objects are the others, in the order in which they were applied.
	Objects []Applied `json:"objects"`
	// Guard tells whether the guard is among them, and GuardMessage why not.
	Guard        bool   `json:"guard"`
	GuardMessage string `json:"guardMessage,omitempty"`
}

// OK reports whether everything was applied.
func (i *Installation) OK() bool { return i.Kinds == nil || i.Kinds.OK() }

// Applied is one object of an Installation.
type Applied struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Result is "created", "configured" or "unchanged".
	Result string `json:"result"`
}

// Install deploys or upgrades the controller. It deletes nothing, and does not wait for the pods.
func (d Deployment) Install(ctx context.Context, cfg *rest.Config) (*Installation, error) {
	if err := d.Validate(); err != nil {
		return nil, err
	}
	engine, err := cluster.New(cfg, cluster.Options{})
	if err != nil {
		return nil, err
	}
	if err := engine.Ping(ctx); err != nil {
		return nil, err
	}
	c, err := newInstaller(cfg)
	if err != nil {
		return nil, err
	}
	done := &Installation{Objects: []Applied{}}
	switch _, err := c.RESTMapper().KindFor(policy.Policy.Resource()); {
	case meta.IsNoMatchError(err) && d.GuardOnly:
		return nil, errors.New("the guard needs ValidatingAdmissionPolicies, which came with Kubernetes 1.30, and this server has none")
	case meta.IsNoMatchError(err):
		d.NoGuard = true
		done.GuardMessage = "the guard is off: this server has no ValidatingAdmissionPolicies"
	case err != nil:
		return nil, fmt.Errorf("reading the cluster's discovery: %w", err)
	case d.NoGuard:
		done.GuardMessage = "the guard is left out, as asked: it is off unless it was installed before"
	}
	if _, err := c.RESTMapper().KindFor(openShiftConstraints); err == nil {
		d.NoFSGroup = true
	}
	objects, err := d.rehearse(ctx, c)
	if err != nil {
		return nil, fmt.Errorf("%w; nothing was changed", err)
	}
	if !d.GuardOnly {
		done.Namespace, done.Image = d.namespace(), d.image()
		if done.Kinds, err = engine.SyncOwnKinds(ctx); err != nil {
			return nil, err
		} else if !done.OK() {
			return done, nil
		}
	}
	for _, object := range objects {
		applied, err := apply(ctx, c, object)
		if err != nil {
			return nil, fmt.Errorf("%w; installing again carries on from there", err)
		}
		done.Objects = append(done.Objects, applied)
	}
	done.Guard = !d.NoGuard
	return done, nil
}

func newInstaller(cfg *rest.Config) (client.Client, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.QPS = -1
	cfg.Timeout = cmp.Or(cfg.Timeout, time.Minute)
	cfg.WarningHandler = rest.NoWarnings{}
	return client.New(cfg, client.Options{FieldOwner: installManager})
}

// rehearse returns the objects to apply, having tried all that can be tried without a write.
func (d Deployment) rehearse(ctx context.Context, c client.Client) ([]runtime.Object, error) {
	objects, err := d.toApply(ctx, c)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		// What is not found is a namespace or a role that an earlier object brings.
		if _, err := apply(ctx, c, object, client.DryRunAll); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
	}
	return objects, nil
}

func (d Deployment) toApply(ctx context.Context, c client.Reader) ([]runtime.Object, error) {
	if d.GuardOnly {
		return d.Manifests(), nil
	}
	if err := d.checkClaim(ctx, c); err != nil {
		return nil, err
	}
	// A namespace that exists may be shared, and is left as it is.
	if err := c.Get(ctx, client.ObjectKey{Name: d.namespace()}, &corev1.Namespace{}); apierrors.IsNotFound(err) {
		return slices.Insert(d.parts(), 0, runtime.Object(d.home())), nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the namespace %s: %w", d.namespace(), err)
	}
	return d.parts(), nil
}

func (d Deployment) checkClaim(ctx context.Context, c client.Reader) error {
	if d.BackupClaim == "" {
		return nil
	}
	key := client.ObjectKey{Namespace: d.namespace(), Name: d.BackupClaim}
	claim := &corev1.PersistentVolumeClaim{}
	if err := c.Get(ctx, key, claim); err != nil {
		return fmt.Errorf("reading the PersistentVolumeClaim %s for backups: %w", key, err)
	}
	if d.replicas() > 1 && !slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany) {
		return fmt.Errorf("%d replicas cannot share the PersistentVolumeClaim %s: use one that is ReadWriteMany, or one replica",
			d.replicas(), key)
	}
	return nil
}

func apply(ctx context.Context, c client.Client, object runtime.Object, opts ...client.ApplyOption) (Applied, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return Applied{}, err
	}
	delete(content, "status")
	after := &unstructured.Unstructured{Object: content}
	applied := Applied{Kind: after.GetKind(), Namespace: after.GetNamespace(), Name: after.GetName(), Result: "configured"}

	before := after.DeepCopy()
	if err = c.Get(ctx, client.ObjectKeyFromObject(after), before); apierrors.IsNotFound(err) {
		applied.Result, err = "created", nil
	}
	if err == nil {
		err = c.Apply(ctx, client.ApplyConfigurationFromUnstructured(after), append(opts, client.ForceOwnership)...)
	}
	if err != nil {
		return applied, fmt.Errorf("applying the %s %s: %w", applied.Kind, applied.Name, err)
	}
	if after.GetResourceVersion() == before.GetResourceVersion() {
		applied.Result = "unchanged"
	}
	return applied, nil
}
