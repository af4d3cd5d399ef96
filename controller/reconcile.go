package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/registry"
)

const (
	defaultInterval = 10 * time.Minute
	// whileBusy is how long an export waits when another run has one that it hangs together with.
	whileBusy = 500 * time.Millisecond
)

type reconciler struct {
	client     client.Client
	engine     *cluster.Engine
	migrations *migrations
	busy       claims
	// events is nil where the server has none.
	events events.EventRecorder
}

// An outcome is what one run came to.
type outcome struct {
	// status is the cluster after the run. It is nil if that could not be read.
	status *cluster.Status
	// plan has no steps left. It is nil if the run failed with err.
	plan *cluster.Plan
	err  error
}

// Reconcile brings one export to its selection, along with those that it
// requires or is required by, and tells their CrdExtensions and requirements.
// Without a CrdExtension it writes no CRD.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	export := request.Name
	objects, err := r.extensions(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	release, ok := r.busy.claim(related(objects.Extensions, export))
	if !ok {
		return reconcile.Result{RequeueAfter: whileBusy}, nil
	}
	defer release()
	// The run before may have written since.
	if objects, err = r.objects(ctx); err != nil {
		return reconcile.Result{}, err
	}
	objects.Focus = []string{export}
	extension := objects.Extension(export)
	if extension == nil {
		if r.migrations.stop(export); len(objects.Only(export).Requirements) == 0 {
			return reconcile.Result{}, nil
		}
	}

	var o outcome
	if o.plan, o.err = r.converge(ctx, objects); o.err == nil {
		o.status = o.plan.Status
		objects = objects.Only(o.plan.Exports()...)
	} else {
		objects = objects.Only(export)
		if o.status, err = r.engine.Status(ctx, objects, export); err != nil {
			log.FromContext(ctx).Error(err, "Reading what is installed")
		}
	}
	if err := r.report(ctx, objects, &o); err != nil {
		return reconcile.Result{}, errors.Join(o.err, err)
	}

	switch {
	case o.err != nil && !errors.Is(o.err, cluster.ErrInvalid):
		return reconcile.Result{}, o.err
	case extension == nil:
		return reconcile.Result{}, nil
	case extension.Spec.Interval == nil:
		return reconcile.Result{RequeueAfter: defaultInterval}, nil
	default:
		return reconcile.Result{RequeueAfter: extension.Spec.Interval.Duration}, nil
	}
}

func (r *reconciler) extensions(ctx context.Context) (cluster.Objects, error) {
	var list v1alpha1.CrdExtensionList
	err := r.client.List(ctx, &list)
	return cluster.Objects{Extensions: list.Items}, err
}

// objects returns all of both kinds. The requirements share memory with the cache.
func (r *reconciler) objects(ctx context.Context) (cluster.Objects, error) {
	objects, err := r.extensions(ctx)
	if err != nil {
		return objects, err
	}
	var list v1alpha1.APIRequirementList
	err = r.client.List(ctx, &list, client.UnsafeDisableDeepCopy)
	objects.Requirements = list.Items
	return objects, err
}

// converge applies what there is to apply, and returns a plan that finds nothing more.
func (r *reconciler) converge(ctx context.Context, objects cluster.Objects) (*cluster.Plan, error) {
	n := &narrator{reconciler: r, objects: objects}
	applied, err := r.engine.Sync(cluster.WithProgress(ctx, func(p cluster.Progress) { n.progress(ctx, p) }), objects,
		func(plan *cluster.Plan) { n.announce(ctx, plan) })
	if errors.Is(err, registry.ErrNoFolders) {
		return nil, fmt.Errorf("spec.source is %w here: %w", cluster.ErrInvalid, err)
	}
	if err != nil || len(applied.Steps)+len(applied.Fences) == 0 {
		return applied, err
	}
	n.conclude(ctx, applied)

	plan, err := r.engine.Plan(ctx, objects)
	if err == nil && len(plan.Steps) > 0 {
		return nil, fmt.Errorf("CRD %s %w", plan.Steps[0].CRD, cluster.ErrStale)
	}
	return plan, err
}
