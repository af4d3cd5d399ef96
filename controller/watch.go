package controller

import (
	"context"
	"slices"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

const (
	exportsAtOnce = 8
	firstRetry    = 500 * time.Millisecond
	lastRetry     = 2 * time.Minute
)

// watch reconciles an export whenever its CrdExtension, one of its requirements
// or one of its CRDs changes. A request is an export's name.
func (r *reconciler) watch(mgr manager.Manager) error {
	onSpec := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	return builder.ControllerManagedBy(mgr).
		Named("export").
		Watches(&v1alpha1.CrdExtension{}, enqueue(r.exportsOfExtension), onSpec).
		Watches(&v1alpha1.APIRequirement{}, enqueue(exportOfRequirement), onSpec).
		WatchesMetadata(&apiextensionsv1.CustomResourceDefinition{}, enqueue(r.exportsOfCRD)).
		WatchesRawSource(source.Channel(r.migrations.ended, &handler.EnqueueRequestForObject{})).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: exportsAtOnce,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](firstRetry, lastRetry),
		}).
		Complete(r)
}

func enqueue(exportsOf func(context.Context, client.Object) []string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, o client.Object) []reconcile.Request {
		var requests []reconcile.Request
		for _, export := range exportsOf(ctx, o) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKey{Name: export}})
		}
		return requests
	})
}

// exportsOfExtension includes its neighbours, which its deletion concerns but its run no longer reaches.
func (r *reconciler) exportsOfExtension(ctx context.Context, o client.Object) []string {
	objects, err := r.extensions(ctx)
	if err != nil {
		log.FromContext(ctx).Error(err, "Listing CrdExtensions")
	}
	return related(append(objects.Extensions, *o.(*v1alpha1.CrdExtension)), o.GetName())
}

func exportOfRequirement(_ context.Context, o client.Object) []string {
	return []string{o.(*v1alpha1.APIRequirement).Spec.Export}
}

// exportsOfCRD returns the export that manages a CRD, and those that a CRD of its group stands in the way of.
func (r *reconciler) exportsOfCRD(ctx context.Context, crd client.Object) []string {
	var exports []string
	if export := crd.GetLabels()[cluster.ExportLabel]; export != "" {
		exports = append(exports, export)
	}
	var extensions v1alpha1.CrdExtensionList
	if err := r.client.List(ctx, &extensions, client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Listing CrdExtensions")
	}
	for _, extension := range extensions.Items {
		if slices.ContainsFunc(extension.Status.Findings, func(f v1alpha1.Finding) bool { return groupOf(f.CRD) == groupOf(crd.GetName()) }) {
			exports = append(exports, extension.Name)
		}
	}
	return exports
}

func groupOf(crd string) string {
	_, group, _ := strings.Cut(crd, ".")
	return group
}
