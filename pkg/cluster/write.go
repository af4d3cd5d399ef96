package cluster

import (
	"context"
	"encoding/json"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// noObjectsVersion is a resourceVersion that no object has. An apply that
	// carries it creates the object, or else conflicts.
	noObjectsVersion = "1"
	maxConflicts     = 10
)

// write applies target, provided that the CRD still is what was checked: nil
// for none. A change to its status alone is no obstacle.
func (e *Engine) write(ctx context.Context, checked, target *liveCRD) (*liveCRD, error) {
	live := checked
	for conflicts := 0; ; conflicts++ {
		def, err := e.applyOver(ctx, live, target.definition)
		if err == nil {
			return newLiveCRD(def, target.marks), nil
		}
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("writing CRD %s: %w", target.Name, err)
		}
		if live, err = e.read(ctx, target.Name); err != nil {
			return nil, err
		}
		if !unchanged(checked, live) || conflicts == maxConflicts {
			return nil, fmt.Errorf("CRD %s %w", target.Name, ErrStale)
		}
	}
}

func unchanged(before, now *liveCRD) bool {
	if before == nil || now == nil {
		return before == now
	}
	return before.UID == now.UID && before.Generation == now.Generation && before.marks == now.marks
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
		owned, err := e.takeOverSpec(ctx, live.definition)
		if err != nil {
			return nil, err
		}
		body.Metadata.ResourceVersion, body.Metadata.UID = owned.ResourceVersion, owned.UID
	}
	data, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	return e.crds.Patch(ctx, target.Name, types.ApplyPatchType, data, metav1.PatchOptions{FieldManager: fieldManager, Force: new(true)})
}
