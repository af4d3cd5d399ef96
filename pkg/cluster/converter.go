package cluster

import (
	"context"
	"maps"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/crd"
	"github.com/crdpm/crdpm/internal/jsonpatch"
	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// A converter writes objects in their new form, each on condition that it is as it was read.
type converter struct {
	*rewriter
	in *inspection
	// storage is that of the target.
	storage *schema.Version
}

// convertAll converts the objects under a bridge. It leaves those that have
// come to block since the last look, for the next one to tell.
func (e *Engine) convertAll(ctx context.Context, bridge *liveCRD, in *inspection) error {
	storage, err := schema.Compile(in.target.definition, crd.Storage(&in.target.Spec))
	if err != nil {
		return err
	}
	m, _ := bridge.migration()
	c := &converter{&rewriter{collection: e.collection(bridge.definition, in.move.Through), all: len(m.From) > 0}, in, storage}
	if err := c.each(ctx, Convert, acceptObjects, c.convert); err != nil {
		return err
	}
	return in.refused(c.rewriter)
}

// refused blocks the target, if the server would not write some objects on the way there.
func (in *inspection) refused(r *rewriter) error {
	if complaint := r.complaint(); complaint != "" {
		return &blockedError{in.subject().block(v1alpha1.FindingUnconvertible, "%s", complaint)}
	}
	return nil
}

func (c *converter) convert(ctx context.Context, item []byte) error {
	var object metav1.PartialObjectMetadata
	for conflicts := 0; ; conflicts++ {
		object = metav1.PartialObjectMetadata{}
		err := json.Unmarshal(item, &object)
		if err == nil {
			err = c.write(ctx, &object, item)
		}
		if apierrors.IsConflict(err) && conflicts < maxConflicts {
			if item, err = patiently(ctx, c.one(c.Get(), &object).SetHeader("Accept", acceptObjects)); err == nil {
				continue
			}
		}
		return c.note(&object, err)
	}
}

func (c *converter) write(ctx context.Context, object *metav1.PartialObjectMetadata, item []byte) error {
	obj, hits, err := c.in.Views[0].Check(ctx, item)
	if err != nil || slices.ContainsFunc(hits, c.in.blocks) {
		return err
	}
	if !slices.ContainsFunc(hits, func(hit scan.Hit) bool { return hit.Type == scan.Converted }) {
		if !c.all {
			return nil
		}
		return c.touch(ctx, object, true)
	}
	converted, err := c.in.move.convert(obj)
	if err != nil {
		return err
	}
	// What is still to be lost is accepted and backed up, and within a list the fence would refuse it.
	_ = c.storage.Prune(converted)

	body, status := changedKeys(obj, converted), []jsonpatch.Op(nil)
	if subresources := crd.Version(&c.def.Spec, c.version).Subresources; subresources != nil && subresources.Status != nil &&
		body["status"] != nil {
		status = []jsonpatch.Op{body["status"]}
		delete(body, "status")
	}
	if !convert.Idempotent(c.in.move.Rules) {
		mark := c.in.move.ID
		if status != nil {
			mark += " " + hashOfStatus(obj)
		}
		body["metadata"] = jsonpatch.Set("/metadata/annotations", overlay(object.Annotations, map[string]string{convertedAnnotation: mark}))
	}
	// A field that changes sides is written at its new place before it is removed from the old.
	writes := []struct {
		subresource string
		ops         []jsonpatch.Op
	}{{"", slices.Collect(maps.Values(body))}, {"status", status}}
	if into, _ := c.in.move.crossesStatus(); into {
		slices.Reverse(writes)
	}
	for _, w := range writes {
		if len(w.ops) > 0 && err == nil {
			err = c.patch(ctx, object, w.subresource, w.ops)
		}
	}
	return err
}

// changedKeys returns the operations that make after of before, by top-level key.
func changedKeys(before, after schema.Object) map[string]jsonpatch.Op {
	ops := map[string]jsonpatch.Op{}
	for key, value := range after {
		if old, ok := before[key]; !ok || !reflect.DeepEqual(old, value) {
			ops[key] = jsonpatch.Set(jsonpatch.Key(key), value)
		}
	}
	for key := range before {
		if _, ok := after[key]; !ok {
			ops[key] = jsonpatch.Unset(jsonpatch.Key(key))
		}
	}
	return ops
}

// patch moves the object's resourceVersion on.
func (c *converter) patch(ctx context.Context, object *metav1.PartialObjectMetadata, subresource string, ops []jsonpatch.Op) error {
	patch, err := jsonpatch.Marshal(append(ops, jsonpatch.Set("/metadata/resourceVersion", object.ResourceVersion))...)
	if err != nil {
		return err
	}
	request := c.one(c.Patch(types.JSONPatchType), object).Param("fieldManager", c.managerFor(object, subresource)).Body(patch)
	if subresource != "" {
		request.SubResource(subresource)
	}
	data, err := patiently(ctx, request)
	var written unstructured.Unstructured
	if err == nil {
		err = json.Unmarshal(data, &written.Object)
	}
	object.ResourceVersion = written.GetResourceVersion()
	return err
}
