package controller

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

const (
	defaultInterval = 10 * time.Minute
	// whileBusy is how long an export waits when another run has one that it hangs together with.
	whileBusy = 500 * time.Millisecond
	// lastRightsRetry is the longest that a new role goes unnoticed. The controller may not watch roles.
	lastRightsRetry = 30 * time.Second
)

type reconciler struct {
	client client.Client
	// uncached reads past the client's cache.
	uncached client.Reader
	engine   *cluster.Engine
	// deployment is whom a missing role must be bound to.
	deployment Deployment
	// events is nil where the server has none.
	events         events.EventRecorder
	registryErrors *prometheus.CounterVec

	migrations *migrations
	turns      turns
	busy       claims
	newcomers  newcomers
	contests   contests
	setbacks   setbacks
	lookouts   lookouts
	guard      guardCheck
	// applied holds the exports whose last reconcile has changed the cluster, and left it to the next to tell the result.
	applied sync.Map
}

// An outcome is what one run came to.
type outcome struct {
	// status is the cluster after the run. It is nil if that could not be read.
	status *plan.Status
	// plan has no steps left. It is nil if the run ended in failure.
	plan    *cluster.Plan
	failure verdict
	// contested holds the exports that were left to a rival.
	contested map[string]verdict
	recheck   recheck
	// breaks is nil until the run has ended, and its requirements are judged.
	breaks *breaks
}

// Reconcile brings one export to its selection, along with those that it
// requires or is required by, and tells their CrdExtensions and requirements.
// It plans once. If that changes the cluster, the next reconcile follows at once, and
// tells the result. Without a CrdExtension it writes no CRD.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	export := request.Name
	objects, err := r.extensions(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	release, ok := r.busy.claim(related(r.introduced(ctx, objects).Extensions, export))
	if !ok {
		return reconcile.Result{RequeueAfter: whileBusy}, nil
	}
	defer release()
	endTurn, err := r.turns.take(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	defer endTurn()
	return r.run(ctx, export)
}

func (r *reconciler) run(ctx context.Context, export string) (reconcile.Result, error) {
	start := time.Now()
	_, followsUp := r.applied.LoadAndDelete(export)
	objects, err := r.extensions(ctx) // The run before may have written a status since the claim was made.
	if err != nil {
		return reconcile.Result{}, err
	}
	objects.Focus, objects.RequirementsOf = []string{export}, r.requirementsOnce()
	if objects.Requirements, err = objects.RequirementsOf(ctx, export); err != nil {
		return reconcile.Result{}, err
	}
	// A hub goes by the answer to its roll call, which therefore must not rest on a watch.
	if !slices.ContainsFunc(objects.Extensions, func(e v1alpha1.CrdExtension) bool { return rollCallOf(&e) != e.Status.RollCall }) {
		objects.WatchedCRDs = func(ctx context.Context) ([]metav1.PartialObjectMetadata, error) { return cachedCRDs(ctx, r.client) }
	}
	extension := objects.Extension(export)
	r.migrations.stopOutdated(export, extension)
	if extension == nil {
		r.registryErrors.DeleteLabelValues(export)
		if len(objects.Requirements) == 0 {
			return reconcile.Result{}, nil
		}
	} else if extension.Status.ObservedGeneration != extension.Generation {
		if err := r.reopen(ctx, objects.Requirements); err != nil {
			log.FromContext(ctx).Error(err, "Reporting progress")
		}
	}

	var o outcome
	o.recheck.begin(start, objects.Extensions)
	p, failure := r.converge(ctx, r.introduced(ctx, objects), objects)
	o.plan = p
	switch {
	case errors.Is(failure, errSuperseded) || ctx.Err() != nil:
		return reconcile.Result{RequeueAfter: whileBusy}, nil //nolint:nilerr // The run was called off, and has not failed.
	// Contests bound how often steps are taken. A policy that a rival keeps changing must not keep the result from being told.
	case failure == nil && (len(p.Steps) > 0 || len(p.Operations) > 0 && !followsUp):
		r.applied.Store(export, true)
		return reconcile.Result{RequeueAfter: time.Nanosecond}, nil
	case failure == nil:
		o.contested = r.contests.verdicts(objects, p.Contested)
		if objects.Requirements, err = objects.RequirementsOf(ctx, o.plan.Exports()...); err != nil {
			return reconcile.Result{}, err
		}
		o.status, objects = o.plan.Status, objects.Only(o.plan.Exports()...)
	default:
		o.failure, objects = r.deployment.failure(failure, extension), objects.Only(export)
		if o.failure.reason == reasonSourceUnavailable {
			r.registryErrors.WithLabelValues(export).Inc()
		}
		if o.status, err = r.engine.Status(ctx, objects, export); err != nil {
			log.FromContext(ctx).Error(err, "Reading what is installed")
		}
	}
	if err := r.report(ctx, objects, &o); err != nil {
		return reconcile.Result{}, errors.Join(failure, err)
	}
	if failure != nil && o.recheck.pending() {
		return reconcile.Result{RequeueAfter: time.Second}, nil // No watch tells of a role or a webhook that has come.
	}
	if failure != nil && o.failure.reason != reasonInvalidSpec && o.failure.reason != reasonMissingRights {
		return reconcile.Result{}, failure
	}
	rest := o.recheck.shorten(r.setbacks.shorten(export, pause(objects.Extension(export))))
	return reconcile.Result{RequeueAfter: r.lookouts.shorten(export, rest, p, time.Since(start))}, nil
}

// pause is how long an export rests if nothing happens to it. Zero is for good.
func pause(extension *v1alpha1.CrdExtension) time.Duration {
	if extension == nil {
		return 0
	}
	interval := intervalOf(&extension.Spec)
	switch stalled := meta.FindStatusCondition(extension.Status.Conditions, v1alpha1.ConditionStalled); {
	case stalled == nil:
	case stalled.Reason == string(reasonMissingRights):
		return min(time.Second+time.Since(stalled.LastTransitionTime.Time).Abs()/4, lastRightsRetry, interval)
	case stalled.Reason == string(reasonContested):
		return min(defaultInterval, interval)
	}
	return interval
}

func intervalOf(spec *v1alpha1.CrdExtensionSpec) time.Duration {
	interval := defaultInterval
	if spec.Interval != nil {
		interval = spec.Interval.Duration
	}
	return interval - rand.N(interval/10+1) // Exports that started together drift apart.
}

// introduced returns the objects as the engine is to see them.
func (r *reconciler) introduced(ctx context.Context, objects cluster.Objects) cluster.Objects {
	objects.Extensions = r.newcomers.introduce(ctx, objects.Extensions, func(export string) bool {
		crds, err := cachedCRDs(ctx, r.client, client.MatchingLabels{cluster.ExportLabel: export})
		return err != nil || len(crds) > 0
	})
	return objects
}

func (r *reconciler) extensions(ctx context.Context) (cluster.Objects, error) {
	return listExtensions(ctx, r.client)
}

func listExtensions(ctx context.Context, from client.Reader) (cluster.Objects, error) {
	var list v1alpha1.CrdExtensionList
	err := from.List(ctx, &list)
	return cluster.Objects{Extensions: slices.DeleteFunc(list.Items, kinds.OnlyPreviews)}, err
}
