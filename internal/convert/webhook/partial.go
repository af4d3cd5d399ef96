package webhook

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/opencontainers/go-digest"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/schema"
)

const (
	maxStored = 1024
	// maxGets bounds the reads in flight. One of an object that was stored partial leads to another.
	maxGets = 32
)

// forStorage decides on an object whose conversion into the storage version is
// partial. No write may lose values by that, and no list or deletion may fail.
func (h *Handler) forStorage(ctx context.Context, hub *convert.Hub, route Route, obj, partial schema.Object) (schema.Object, error) {
	object := &unstructured.Unstructured{Object: obj}
	switch {
	case !convert.IsPartial(obj):
		if h.isStored(ctx, route, object) {
			return partial, nil
		}
	// The API server converts back what it has read even before it deletes it. An object that has its
	// resourceVersion is not on its way to storage: it may be half of an apply, which stored values would undo.
	case object.GetResourceVersion() == "":
		if whole := h.get(ctx, route.CRD, route.Storage, object); whole != nil {
			if converted, err := hub.ConvertOver(obj, whole.Object); err != nil || !convert.IsPartial(converted) {
				return converted, err
			}
		}
	}
	if object.GetDeletionTimestamp() != nil {
		return partial, nil
	}
	return nil, fmt.Errorf("what one API version has and another cannot hold is too large for an annotation: "+
		"make it smaller, or write the object through %s", route.Storage)
}

// isStored reports whether an object is just what the API server has, and so is being read.
func (h *Handler) isStored(ctx context.Context, route Route, object *unstructured.Unstructured) bool {
	// The answer is remembered, since a deletion reads an object once more when it is gone.
	id := digestOf(object)
	if _, known := h.stored.Get(id); known {
		return true
	}
	stored := h.get(ctx, route.CRD, object.GroupVersionKind().Version, object)
	if stored == nil || digestOf(stored) != id {
		return false
	}
	h.stored.Add(id, nil)
	return true
}

// get returns an object as the API server now has it in a version, or nil.
func (h *Handler) get(ctx context.Context, crd, version string, object *unstructured.Unstructured) *unstructured.Unstructured {
	defer h.gets.Add(-1)
	if h.gets.Add(1) > maxGets || h.Objects == nil {
		return nil
	}
	objects := h.Objects.Resource(runtimeschema.ParseGroupResource(crd).WithVersion(version)).Namespace(object.GetNamespace())
	stored, err := objects.Get(ctx, object.GetName(), metav1.GetOptions{})
	if err != nil || stored.GetUID() != object.GetUID() {
		return nil
	}
	return stored
}

// digestOf leaves out the resourceVersion, which an object gets after its conversion.
func digestOf(object *unstructured.Unstructured) digest.Digest {
	object = object.DeepCopy()
	object.SetResourceVersion("")
	data, _ := json.Marshal(object.Object) // It came from JSON.
	return digest.FromBytes(data)
}
