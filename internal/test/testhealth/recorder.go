package testhealth

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// A Recorder watches all of crdpm's kinds in a cluster. It fails the test on any
// state of which the tools do not say what its conditions mean.
type Recorder struct {
	rules Rules
	// resources are by kind.
	resources map[string]dynamic.NamespaceableResourceInterface

	mu     sync.Mutex
	states map[types.UID][]state
}

type state struct {
	resourceVersion string
	health          Health
}

// Record starts a Recorder, which runs until the test ends.
func (r Rules) Record(tb testing.TB, config *rest.Config) *Recorder {
	tb.Helper()
	recorder := &Recorder{rules: r, resources: map[string]dynamic.NamespaceableResourceInterface{}, states: map[types.UID][]state{}}
	client := dynamic.NewForConfigOrDie(config)
	for _, crd := range kinds.InCluster() {
		resource := client.Resource(v1alpha1.GroupVersion.WithResource(crd.Spec.Names.Plural))
		recorder.resources[crd.Spec.Names.Kind] = resource
		recorder.watch(tb, resource)
	}
	return recorder
}

func (r *Recorder) watch(tb testing.TB, resource dynamic.ResourceInterface) {
	list, err := resource.List(tb.Context(), metav1.ListOptions{})
	if err != nil {
		tb.Fatal(err)
	}
	watcher, err := watchtools.NewRetryWatcherWithContext(tb.Context(), list.GetResourceVersion(), &cache.ListWatch{WatchFuncWithContext: resource.Watch})
	if err != nil {
		tb.Fatal(err)
	}
	var watching sync.WaitGroup
	tb.Cleanup(watching.Wait)
	watching.Go(func() {
		for event := range watcher.ResultChan() {
			if object, ok := event.Object.(*unstructured.Unstructured); ok && event.Type != watch.Deleted {
				r.note(tb, object)
			} else if event.Type == watch.Error && tb.Context().Err() == nil {
				tb.Errorf("the watch has missed states: %v", event.Object)
			}
		}
	})
}

func (r *Recorder) note(tb testing.TB, object *unstructured.Unstructured) {
	health, _ := r.rules.Judge(tb, object)
	if meant, flaw := meaning(object); flaw != "" || meant != health {
		tb.Errorf("this is taken for %q, and means %q %s: %v", health, meant, flaw, object)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.states[object.GetUID()] = append(r.states[object.GetUID()], state{object.GetResourceVersion(), health})
}

// meaning returns the health that a status is specified to have, or what is wrong with it.
func meaning(object *unstructured.Unstructured) (_ Health, flaw string) {
	var typed struct {
		Status struct {
			ObservedGeneration int64              `json:"observedGeneration"`
			Conditions         []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed); err != nil {
		return "", err.Error()
	}
	observed, conditions := typed.Status.ObservedGeneration, typed.Status.Conditions
	ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady)
	is := func(kind string) bool { return meta.IsStatusConditionTrue(conditions, kind) }
	switch {
	case ready == nil && observed < 0:
		return Progressing, ""
	case ready == nil || ready.ObservedGeneration != observed:
		return "", "(Ready is not about the observed generation)"
	case is(v1alpha1.ConditionReconciling) == (is(v1alpha1.ConditionReady) || is(v1alpha1.ConditionStalled)):
		return "", "(Reconciling must be true just when neither Ready nor Stalled is)"
	case observed != object.GetGeneration() || is(v1alpha1.ConditionReconciling):
		return Progressing, ""
	case is(v1alpha1.ConditionStalled):
		return Degraded, ""
	}
	return Healthy, ""
}

// Course waits until an object is no longer Progressing. It returns each health that it has had, as in "Progressing Healthy".
func (r *Recorder) Course(tb testing.TB, kind, namespace, name string) string {
	tb.Helper()
	var course []string
	err := wait.PollUntilContextTimeout(tb.Context(), 50*time.Millisecond, testenv.Patience, true, func(ctx context.Context) (bool, error) {
		object, err := r.resources[kind].Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		course = nil
		for _, s := range r.states[object.GetUID()] {
			if course = append(course, string(s.health)); s.resourceVersion == object.GetResourceVersion() {
				return s.health != Progressing, nil
			}
		}
		return false, nil
	})
	if err != nil {
		tb.Fatalf("the %s %s has been %v: %v", kind, name, course, err)
	}
	return strings.Join(slices.Compact(course), " ")
}
