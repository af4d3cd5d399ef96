package main

// This file does through client-go what a user would do with kubectl.

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"
)

// registryInFiles is the address that the example's files name, for use by hand.
const registryInFiles = "127.0.0.1:5001"

// An object is one that the demo has applied.
type object struct{ unstructured.Unstructured }

func (o *object) String() string {
	return o.GetKind() + " " + path.Join(o.GetNamespace(), o.GetName())
}

func (d *demo) resource(o *object) dynamic.ResourceInterface {
	plural, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	return d.cluster.Resource(plural).Namespace(o.GetNamespace())
}

// apply applies a file on the server side, and shows it.
func (d *demo) apply(ctx context.Context, file string) *object {
	o := &object{}
	d.do("> apply "+file, func() (string, error) {
		data, err := os.ReadFile(file)
		if err != nil {
			return "", err
		}
		text := strings.ReplaceAll(string(data), registryInFiles, d.registry)
		if err := yaml.Unmarshal([]byte(text), &o.Unstructured); err != nil {
			return text, err
		}
		applied, err := d.resource(o).Apply(ctx, o.GetName(), &o.Unstructured, metav1.ApplyOptions{FieldManager: "demo"})
		if err == nil {
			o.Unstructured = *applied
		}
		return text, err
	})
	return o
}

// show prints an object's spec, and checks that it is the very object that was
// applied, with every field that it had then.
func (d *demo) show(ctx context.Context, o *object) {
	d.do("> get "+o.String(), func() (string, error) {
		live, err := d.resource(o).Get(ctx, o.GetName(), metav1.GetOptions{})
		if err != nil {
			return "", err
		}
		spec, err := yaml.Marshal(live.Object["spec"])
		if err == nil && (live.GetUID() != o.GetUID() || !equality.Semantic.DeepEqual(live.Object["spec"], o.Object["spec"])) {
			err = errors.New("this is not what was applied")
		}
		return string(spec), err
	})
}

// delete deletes objects, and waits until they are gone.
func (d *demo) delete(ctx context.Context, objects ...*object) {
	for _, o := range objects {
		d.do("> delete "+o.String(), func() (string, error) {
			return "", poll(ctx, func(ctx context.Context) (bool, error) {
				err := d.resource(o).Delete(ctx, o.GetName(), metav1.DeleteOptions{})
				if apierrors.IsNotFound(err) {
					return true, nil
				}
				return false, err
			})
		})
	}
}

// status is what the demo reads of a CrdExtension's or an APIRequirement's.
type status struct {
	ObservedGeneration int64              `json:"observedGeneration"`
	Version            string             `json:"version"`
	Channel            string             `json:"channel"`
	Conditions         []metav1.Condition `json:"conditions"`
}

func (s status) ready() metav1.Condition {
	if c := meta.FindStatusCondition(s.Conditions, "Ready"); c != nil {
		return *c
	}
	return metav1.Condition{Status: metav1.ConditionUnknown}
}

func ready(s status) bool { return s.ready().Status == metav1.ConditionTrue }

func installed(version string) func(status) bool {
	return func(s status) bool { return ready(s) && s.Version == version && s.Channel == "standard" }
}

func refusedOver(cause string) func(status) bool {
	return func(s status) bool {
		return s.ready().Status == metav1.ConditionFalse && strings.Contains(s.ready().Message, cause)
	}
}

// await waits until the controller has judged an object's latest spec as
// expected, and shows the Ready condition.
func (d *demo) await(ctx context.Context, o *object, expected func(status) bool) {
	d.do("> wait for "+o.String(), func() (string, error) {
		var last status
		err := poll(ctx, func(ctx context.Context) (bool, error) {
			live, err := d.resource(o).Get(ctx, o.GetName(), metav1.GetOptions{})
			if err != nil {
				return false, err
			}
			last = status{}
			fields, _ := live.Object["status"].(map[string]any)
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &last); err != nil {
				return false, err
			}
			return last.ObservedGeneration == live.GetGeneration() && expected(last), nil
		})
		return fmt.Sprintf("Ready=%s: %s", last.ready().Status, last.ready().Message), err
	})
}

func poll(ctx context.Context, done wait.ConditionWithContextFunc) error {
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, done)
}
