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

const defaultInterval = 10 * time.Minute

type reconciler struct {
	client     client.Client
	engine     *cluster.Engine
	migrations *migrations
	// events is nil where the server has none.
	events events.EventRecorder
}

// An outcome is what one run for one export came to.
type outcome struct {
	// status is the cluster after the run. It is nil if that could not be read.
	status *cluster.Status
	// plan has no steps left. It is nil if the run failed with err.
	plan *cluster.Plan
	err  error
	// migration is zero where that is not known.
	migration verdict
}

// Reconcile brings one export to its selection, and tells its CrdExtension and
// its requirements. Without a CrdExtension it writes no CRD.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	objects, err := r.objectsOf(ctx, request.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	extension := objects.Extension(request.Name)
	if extension == nil {
		if r.migrations.stop(request.Name); len(objects.Requirements) == 0 {
			return reconcile.Result{}, nil
		}
	}

	var o outcome
	if o.plan, o.err = r.converge(ctx, objects, extension); o.err == nil {
		if o.status = o.plan.Status; len(o.plan.Selected) > 0 {
			o.migration = r.migrations.pursue(ctx, extension, o.plan.Migrations)
		}
	} else if o.status, err = r.engine.Status(ctx, objects, request.Name); err != nil {
		log.FromContext(ctx).Error(err, "Reading what is installed")
	}
	if err := r.report(ctx, objects, extension, &o); err != nil {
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

func (r *reconciler) objectsOf(ctx context.Context, export string) (objects cluster.Objects, err error) {
	var extension v1alpha1.CrdExtension
	if err := r.client.Get(ctx, client.ObjectKey{Name: export}, &extension); client.IgnoreNotFound(err) != nil {
		return objects, err
	} else if err == nil {
		objects.Extensions = []v1alpha1.CrdExtension{extension}
	}
	var requirements v1alpha1.APIRequirementList
	err = r.client.List(ctx, &requirements, client.MatchingFields{exportIndex: export})
	objects.Requirements = requirements.Items
	return objects, err
}

// converge applies what there is to apply, and returns a plan that finds nothing more.
func (r *reconciler) converge(ctx context.Context, objects cluster.Objects, extension *v1alpha1.CrdExtension) (*cluster.Plan, error) {
	if extension != nil {
		if source, err := registry.ParseReference(extension.Spec.Source); err == nil && source.IsFolder() {
			return nil, fmt.Errorf("spec.source is %w here: only the CLI reads folders, so publish to a registry and name that", cluster.ErrInvalid)
		}
	}
	n := &narrator{reconciler: r, objects: objects, extension: extension}
	applied, err := r.engine.Sync(cluster.WithProgress(ctx, func(p cluster.Progress) { n.progress(ctx, p) }), objects,
		func(plan *cluster.Plan) { n.announce(ctx, plan) })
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
