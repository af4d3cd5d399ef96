package controller

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"

	"gomodules.xyz/jsonpatch/v2"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (r *reconciler) writeStatus(ctx context.Context, before, after client.Object, v verdict, news bool) error {
	patch, err := statusPatch(before, after)
	if err != nil {
		return err
	}
	// The reply would bring a newer spec into a run that is about the older one.
	written := after.DeepCopyObject().(client.Object)
	if err := r.client.Status().Patch(ctx, written, client.RawPatch(types.JSONPatchType, patch), client.FieldOwner(name)); err != nil {
		return client.IgnoreNotFound(err)
	}
	if news {
		r.proclaim(ctx, after, v)
	}
	return nil
}

// statusPatch sets the fields of a status that have changed. It fails on a successor of the
// same name, which starts at the same generation, and would pass for judged.
func statusPatch(before, after client.Object) ([]byte, error) {
	was, errBefore := statusFields(before)
	is, errAfter := statusFields(after)
	if err := cmp.Or(errBefore, errAfter); err != nil {
		return nil, err
	}
	fields := map[string]any{}
	for key := range was {
		fields[key] = nil // The API server drops a null.
	}
	maps.Copy(fields, is)
	ops := []jsonpatch.Operation{jsonpatch.NewOperation("test", "/metadata/uid", after.GetUID())}
	for key, value := range fields {
		if !equality.Semantic.DeepEqual(was[key], value) {
			ops = append(ops, jsonpatch.NewOperation("add", "/status/"+key, value))
		}
	}
	return json.Marshal(ops)
}

func statusFields(object client.Object) (map[string]any, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	status, _ := content["status"].(map[string]any)
	return status, err
}
