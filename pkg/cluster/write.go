package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdpm/crdpm/internal/jsonpatch"
)

const (
	// noObjectsVersion is a resourceVersion that no object has. An apply that
	// carries it creates the object, or else conflicts.
	noObjectsVersion = "1"
	maxConflicts     = 10
)

// write applies target, provided that the CRD still is what was checked: nil for none.
func (e *Engine) write(ctx context.Context, checked, target *liveCRD) (*liveCRD, error) {
	return e.change(ctx, target.Name, checked, target.marks, func(live *liveCRD) (*definition, error) {
		return e.applyOver(ctx, live, target.definition)
	})
}

// mark writes only the marks of target, provided that the CRD still is what was checked.
func (e *Engine) mark(ctx context.Context, checked, target *liveCRD) (*liveCRD, error) {
	return e.change(ctx, checked.Name, checked, target.marks, func(live *liveCRD) (*definition, error) {
		owned, err := e.takeOver(ctx, live)
		if err != nil {
			return nil, err
		}
		patch := markPatch(target.marks)
		if retired := target.Annotations[retiredAnnotation]; retired != "" {
			patch.Annotations[retiredAnnotation] = &retired
		}
		patch.ResourceVersion = owned.ResourceVersion
		return e.patchMetadata(ctx, live.Name, patch)
	})
}

// patch changes parts of a CRD, provided that it still is what was checked.
func (e *Engine) patch(ctx context.Context, checked *liveCRD, ops ...jsonpatch.Op) (*liveCRD, error) {
	return e.patchIn(ctx, checked, ops)
}

func (e *Engine) patchStatus(ctx context.Context, checked *liveCRD, op jsonpatch.Op) (*liveCRD, error) {
	return e.patchIn(ctx, checked, []jsonpatch.Op{op}, "status")
}

func (e *Engine) patchIn(ctx context.Context, checked *liveCRD, ops []jsonpatch.Op, subresource ...string) (*liveCRD, error) {
	return e.change(ctx, checked.Name, checked, checked.marks, func(live *liveCRD) (*definition, error) {
		data, err := jsonpatch.Marshal(append(slices.Clip(ops), jsonpatch.Set("/metadata/resourceVersion", live.ResourceVersion))...)
		if err != nil {
			return nil, err
		}
		return e.crds.Patch(ctx, live.Name, types.JSONPatchType, data, metav1.PatchOptions{FieldManager: fieldManager}, subresource...)
	})
}

// change makes a write that is conditional on the resourceVersion, and repeats
// it while nothing but the CRD's status or foreign metadata has moved.
func (e *Engine) change(
	ctx context.Context, name string, checked *liveCRD, after marks, write func(live *liveCRD) (*definition, error),
) (*liveCRD, error) {
	live := checked
	for conflicts := 0; ; conflicts++ {
		def, err := write(live)
		if err == nil {
			return newLiveCRD(def, after), nil
		}
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("writing CRD %s: %w", name, err)
		}
		if live, err = e.read(ctx, name); err != nil {
			return nil, err
		}
		if !unchanged(checked, live) || conflicts == maxConflicts {
			return nil, fmt.Errorf("CRD %s %w", name, ErrStale)
		}
	}
}

func unchanged(before, now *liveCRD) bool {
	if before == nil || now == nil {
		return before == now
	}
	return before.UID == now.UID && before.Generation == now.Generation && before.marks == now.marks &&
		before.Annotations[retiredAnnotation] == now.Annotations[retiredAnnotation]
}

func (e *Engine) applyOver(ctx context.Context, live *liveCRD, target *definition) (*definition, error) {
	// A definition would bring its status along.
	body := struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        metav1.ObjectMeta                            `json:"metadata"`
		Spec            apiextensionsv1.CustomResourceDefinitionSpec `json:"spec"`
	}{target.TypeMeta, target.ObjectMeta, target.Spec}

	body.Metadata.ResourceVersion = noObjectsVersion
	if live != nil {
		owned, err := e.takeOver(ctx, live)
		if err != nil {
			return nil, err
		}
		body.Metadata.ResourceVersion, body.Metadata.UID = owned.ResourceVersion, owned.UID
	}
	data, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	// An apply refuses unknown fields anyway. Validation would have the server parse it twice, to find keys that cannot repeat.
	options := metav1.PatchOptions{FieldManager: fieldManager, Force: new(true), FieldValidation: metav1.FieldValidationIgnore}
	return e.crds.Patch(ctx, target.Name, types.ApplyPatchType, data, options)
}
