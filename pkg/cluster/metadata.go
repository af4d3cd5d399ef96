package cluster

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// A metadataPatch is a merge patch. A nil value removes its key.
type metadataPatch struct {
	ResourceVersion string                      `json:"resourceVersion,omitempty"`
	Labels          map[string]*string          `json:"labels,omitempty"`
	Annotations     map[string]*string          `json:"annotations,omitempty"`
	OwnerReferences []metav1.OwnerReference     `json:"ownerReferences,omitzero"`
	ManagedFields   []metav1.ManagedFieldsEntry `json:"managedFields,omitempty"`
}

func markPatch(m marks) metadataPatch {
	meta := m.on(&metav1.ObjectMeta{})
	patch := metadataPatch{Labels: map[string]*string{}, Annotations: map[string]*string{}}
	for key, value := range meta.Labels {
		patch.Labels[key] = &value
	}
	for key, value := range meta.Annotations {
		patch.Annotations[key] = &value
	}
	return patch
}

func (p metadataPatch) encode() ([]byte, error) {
	return json.Marshal(map[string]metadataPatch{"metadata": p})
}

func (e *Engine) patchMetadata(ctx context.Context, crd string, patch metadataPatch, dryRun ...string) (*definition, error) {
	data, err := patch.encode()
	if err != nil {
		return nil, err
	}
	return e.crds.Patch(ctx, crd, types.MergePatchType, data, metav1.PatchOptions{FieldManager: fieldManager, DryRun: dryRun})
}
