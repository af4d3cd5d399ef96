package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// A previewer answers spec.preview. It runs beside the reconciler, so that a long scan holds up no repair.
type previewer struct {
	*reconciler
	// retries pace the looks at a release that has not passed, since no event tells when an object is mended.
	retries workqueue.TypedRateLimiter[string]
}

func newPreviewer(r *reconciler) previewer {
	return previewer{r, workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstRetry, lastRetry)}
}

// watch judges anew whenever the spec, the installed release or a requirement changes.
func (p previewer) watch(mgr manager.Manager) error {
	onSpec := predicate.GenerationChangedPredicate{}
	onRelease := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld.(*v1alpha1.CrdExtension).Status, e.ObjectNew.(*v1alpha1.CrdExtension).Status
		return before.Version != after.Version || before.Channel != after.Channel
	}}
	return builder.ControllerManagedBy(mgr).
		Named("preview").
		For(&v1alpha1.CrdExtension{}, builder.WithPredicates(predicate.Or[client.Object](onSpec, onRelease))).
		Watches(&v1alpha1.APIRequirement{}, enqueue(exportOfRequirement), builder.WithPredicates(onSpec)).
		WithOptions(controller.Options{MaxConcurrentReconciles: turnsAtOnce}).
		Complete(p)
}

// Reconcile writes no more than the status of one CrdExtension.
func (p previewer) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	extension := &v1alpha1.CrdExtension{}
	if err := p.client.Get(ctx, request.NamespacedName, extension); err != nil {
		p.retries.Forget(request.Name)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if earlier := extension.Status.Preview; earlier == nil || earlier.ObservedGeneration != extension.Generation || earlier.Verdict == v1alpha1.VerdictPassed {
		p.retries.Forget(request.Name)
	}
	if extension.Spec.Preview == nil {
		return reconcile.Result{}, p.tell(ctx, extension, nil)
	}
	start := time.Now()
	status := p.judge(ctx, extension)
	status.ObservedGeneration, status.Message = extension.Generation, text.Clip(status.Message, maxConditionMessage)
	if err := errors.Join(ctx.Err(), p.tell(ctx, extension, status)); err != nil {
		return reconcile.Result{}, err
	}
	rest := intervalOf(&extension.Spec)
	if status.Verdict != v1alpha1.VerdictPassed {
		rest = min(rest, p.retries.When(request.Name))
	}
	return reconcile.Result{RequeueAfter: max(rest, 4*time.Since(start))}, nil // Scans get a fifth of the time at most.
}

func (p previewer) judge(ctx context.Context, extension *v1alpha1.CrdExtension) *v1alpha1.PreviewStatus {
	var previewed *cluster.Plan
	objects, err := p.extensions(ctx)
	if err == nil {
		objects.RequirementsOf = p.requirementsOnce()
		previewed, err = p.engine.Preview(ctx, p.introduced(ctx, objects), *extension)
	}
	if err == nil {
		return verdictOn(previewed, extension)
	}
	failure := p.deployment.failure(explain(ctx, err), extension)
	if conditionOf[failure.reason] == v1alpha1.ConditionStalled {
		return &v1alpha1.PreviewStatus{Verdict: v1alpha1.VerdictBlocked, Message: failure.message}
	}
	return &v1alpha1.PreviewStatus{Verdict: v1alpha1.VerdictUnknown, Message: failure.message}
}

func verdictOn(previewed *cluster.Plan, extension *v1alpha1.CrdExtension) *v1alpha1.PreviewStatus {
	export, digest := extension.Name, extension.Spec.Preview.Digest
	status := &v1alpha1.PreviewStatus{Verdict: v1alpha1.VerdictBlocked, Findings: firstFindings(findingsOf(export, previewed))}
	if id := previewed.Status.Installed(export); !id.IsZero() {
		status.Installed = &v1alpha1.InstalledRelease{Version: id.Version.String(), Channel: string(id.Channel)}
	}
	selected := find(export, previewed.Selected, func(s plan.Selection) string { return s.Export })
	switch v := (&outcome{plan: previewed}).extensionVerdict(export); {
	case v.reason == reasonNoCrdExtension: // It may be on its way, by a rollout of its own.
		status.Verdict, status.Message = v1alpha1.VerdictUnknown, v.message
	case v.reason != reasonInstalled:
		status.Message = v.message
	case digest != "" && selected.Digest != digest:
		status.Message = fmt.Sprintf("%s has the digest %s here, and not %s", selected.ID, selected.Digest, digest)
	default:
		status.Verdict, status.Message = v1alpha1.VerdictPassed, fmt.Sprintf("%s can be installed", selected.ID)
	}
	return status
}

// tell writes the verdict, which may be nil, unless the spec has changed since it was judged.
func (p previewer) tell(ctx context.Context, judged *v1alpha1.CrdExtension, preview *v1alpha1.PreviewStatus) error {
	var from client.Reader = p.client
	return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		before := &v1alpha1.CrdExtension{}
		if err := from.Get(ctx, client.ObjectKeyFromObject(judged), before); err != nil {
			return err
		} else if before.UID != judged.UID || before.Generation != judged.Generation {
			return nil
		}
		from = p.uncached
		after := before.DeepCopy()
		if kinds.OnlyPreviews(*after) { // The reconciler passes it over.
			ready := plan.Only(after.Status.Conditions, func(c metav1.Condition) bool { return c.Type == v1alpha1.ConditionReady })
			after.Status = v1alpha1.CrdExtensionStatus{ObservedGeneration: after.Generation, Conditions: ready}
			verdict{reasonPreviewing, "it only judges spec.preview, and installs nothing"}.setOn(&after.Status.Conditions, after.Generation)
		}
		if after.Status.Preview = preview; equality.Semantic.DeepEqual(before.Status, after.Status) {
			return nil
		}
		return p.client.Status().Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}), client.FieldOwner(name))
	}))
}
