package controller_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"
)

func (w *world) through(version string) dynamic.ResourceInterface {
	config := rest.CopyConfig(w.server.Config)
	config.QPS = -1
	return dynamic.NewForConfigOrDie(config).Resource(schema.GroupVersionResource{Group: w.group, Version: version, Resource: "widgets"}).Namespace("default")
}

func (w *world) widget(version, name, content string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	must(0, yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: %s/%s, kind: Widget, metadata: {name: %s}, %s}", w.group, version, name, content), obj))
	return obj
}

// use has a client of one version read, write and watch until stop is called.
// The format gives the content of a widget with a target's name, which every widget has.
func (w *world) use(version, format string) (stop func()) {
	ctx, cancel := context.WithCancel(w.Context())
	widgets, name := w.through(version), "of-"+version
	ok := func(doing string, err error) bool {
		if err != nil && ctx.Err() == nil && !apierrors.IsConflict(err) && !apierrors.IsTooManyRequests(err) {
			w.Errorf("%s through %s: %v", doing, version, err)
		}
		return err == nil
	}
	check := func(obj *unstructured.Unstructured) {
		for field := range w.widget(version, name, fmt.Sprintf(format, "x")).Object["spec"].(map[string]any) {
			if _, found, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", field); !found {
				w.Errorf("%s shows no %s in %v", version, field, obj)
			}
		}
	}
	created := must(widgets.Create(ctx, w.widget(version, name, fmt.Sprintf(format, "t0")), metav1.CreateOptions{}))
	var (
		group          sync.WaitGroup
		writes, events atomic.Int32
	)
	group.Go(func() {
		for want := created.Object["spec"]; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			if list, err := widgets.List(ctx, metav1.ListOptions{}); ok("listing", err) {
				for i := range list.Items {
					check(&list.Items[i])
				}
			}
			obj, err := widgets.Get(ctx, name, metav1.GetOptions{})
			if !ok("reading", err) {
				continue
			} else if fmt.Sprint(obj.Object["spec"]) != fmt.Sprint(want) {
				w.Errorf("%s reads %v after writing %v", version, obj.Object["spec"], want)
			}
			obj.Object["spec"] = w.widget(version, name, fmt.Sprintf(format, fmt.Sprint("t", writes.Add(1)))).Object["spec"]
			if _, err := widgets.Update(ctx, obj, metav1.UpdateOptions{}); ok("writing", err) {
				want = obj.Object["spec"]
			}
		}
	})
	group.Go(func() {
		for since := created.GetResourceVersion(); ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			watcher, err := widgets.Watch(ctx, metav1.ListOptions{ResourceVersion: since})
			if !ok("watching", err) {
				continue
			}
			for event := range watcher.ResultChan() {
				if obj, isObject := event.Object.(*unstructured.Unstructured); isObject && event.Type != watch.Error {
					check(obj)
					since = obj.GetResourceVersion()
					events.Add(1)
				} else if err := apierrors.FromObject(event.Object); apierrors.IsResourceExpired(err) {
					since = "" // Any change of a CRD starts its cache anew.
				} else {
					ok("watching", err)
				}
			}
		}
	})
	stop = sync.OnceFunc(func() {
		cancel()
		group.Wait()
		if writes.Load() == 0 || events.Load() == 0 {
			w.Errorf("the client of %s made %d writes and saw %d events", version, writes.Load(), events.Load())
		}
	})
	w.Cleanup(stop)
	return stop
}
