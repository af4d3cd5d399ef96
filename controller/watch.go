package controller

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

const (
	// workers are many, since one that waits costs nothing. It is turns that bound the load.
	workers    = 1024
	firstRetry = 500 * time.Millisecond
	lastRetry  = 2 * time.Minute
)

// watch reconciles an export whenever its CrdExtension, one of its requirements,
// one of its CRDs or a namespace that it selects by changes. A request is an export's name.
func (r *reconciler) watch(mgr manager.Manager, namespaces bool) error {
	// After a gap in the watch, an object that was replaced looks like one that was updated.
	onSpec := builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration() || e.ObjectOld.GetUID() != e.ObjectNew.GetUID() ||
			rollCallOf(e.ObjectOld) != rollCallOf(e.ObjectNew)
	}})
	b := builder.ControllerManagedBy(mgr).
		Named("export").
		Watches(&v1alpha1.CrdExtension{}, enqueue(r.exportsOfExtension), onSpec).
		Watches(&v1alpha1.APIRequirement{}, enqueue(exportOfRequirement), onSpec).
		WatchesMetadata(&apiextensionsv1.CustomResourceDefinition{}, enqueue(r.exportsOfCRD)).
		WatchesRawSource(source.Channel(r.migrations.ended, &handler.EnqueueRequestForObject{}))
	if namespaces {
		// A namespace that comes or goes has no requirements at that time.
		onLabels := predicate.Funcs{
			CreateFunc: func(event.CreateEvent) bool { return false },
			DeleteFunc: func(event.DeleteEvent) bool { return false },
			UpdateFunc: predicate.LabelChangedPredicate{}.Update,
		}
		b = b.WatchesMetadata(&corev1.Namespace{}, enqueue(r.exportsWithSelector), builder.WithPredicates(onLabels))
	}
	return b.WithOptions(controller.Options{
		MaxConcurrentReconciles: workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](firstRetry, lastRetry),
	}).Complete(r)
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

func (r *reconciler) exportsWithSelector(ctx context.Context, _ client.Object) []string {
	return r.exportsWhere(ctx, func(e *v1alpha1.CrdExtension) bool { return e.Spec.RequirementNamespaceSelector != nil })
}

// exportsOfCRD returns the export that manages a CRD, those that a CRD of its
// group stands in the way of, and those that may have to judge or adopt it.
func (r *reconciler) exportsOfCRD(ctx context.Context, def client.Object) []string {
	group, owner := crd.Group(def.GetName()), def.GetLabels()[cluster.ExportLabel]
	exports := r.exportsWhere(ctx, func(e *v1alpha1.CrdExtension) bool {
		if slices.ContainsFunc(e.Status.Findings, func(f v1alpha1.Finding) bool { return crd.Group(f.CRD) == group }) {
			return true
		}
		if owner != "" || len(e.Spec.Groups) > 0 && !slices.Contains(e.Spec.Groups, group) {
			return false
		}
		// Until an export has CRDs, its status does not tell its groups.
		return len(e.Status.CRDs) == 0 || kinds.IsPassive(&e.Spec) ||
			slices.ContainsFunc(e.Status.CRDs, func(s v1alpha1.CRDStatus) bool { return crd.Group(s.Name) == group })
	})
	if owner != "" {
		exports = append(exports, owner)
	}
	return exports
}

func (r *reconciler) exportsWhere(ctx context.Context, wanted func(*v1alpha1.CrdExtension) bool) (exports []string) {
	var extensions v1alpha1.CrdExtensionList
	if err := r.client.List(ctx, &extensions, client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Listing CrdExtensions")
	}
	for i := range extensions.Items {
		if wanted(&extensions.Items[i]) {
			exports = append(exports, extensions.Items[i].Name)
		}
	}
	return exports
}

// cachedCRDs returns metadata that shares memory with the cache.
func cachedCRDs(ctx context.Context, cache client.Reader, options ...client.ListOption) ([]metav1.PartialObjectMetadata, error) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinitionList"))
	err := cache.List(ctx, &list, append(options, client.UnsafeDisableDeepCopy)...)
	return list.Items, err
}
