package kube

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"

	"github.com/crdpm/crdpm/internal/admission/guard"
	"github.com/crdpm/crdpm/internal/engine/live"
)

// A metadataPatch is a merge patch. A nil value removes its key.
type metadataPatch struct {
	Metadata struct {
		ResourceVersion string                      `json:"resourceVersion,omitempty"`
		Labels          map[string]*string          `json:"labels,omitempty"`
		Annotations     map[string]*string          `json:"annotations,omitempty"`
		OwnerReferences []metav1.OwnerReference     `json:"ownerReferences,omitzero"`
		ManagedFields   []metav1.ManagedFieldsEntry `json:"managedFields,omitempty"`
	} `json:"metadata"`
}

// marksPatch gives each key of the marks what value makes of its own.
func marksPatch(marks live.Marks, value func(string) *string) (patch metadataPatch) {
	all, m := marks.On(&metav1.ObjectMeta{}), &patch.Metadata
	m.Labels, m.Annotations = map[string]*string{}, map[string]*string{}
	for key, v := range all.Labels {
		m.Labels[key] = value(v)
	}
	for key, v := range all.Annotations {
		m.Annotations[key] = value(v)
	}
	return patch
}

func markPatch(target *live.CRD) metadataPatch {
	patch := marksPatch(target.Marks, ptr.To)
	if retired := target.Annotations[live.RetiredAnnotation]; retired != "" {
		patch.Metadata.Annotations[live.RetiredAnnotation] = &retired
	}
	return patch
}

// unmarkPatch also gives up crdpm's fields, so that the next installer meets no conflict.
func unmarkPatch(of *metav1.ObjectMeta) metadataPatch {
	patch := marksPatch(live.Marks{}, func(string) *string { return nil })
	m := &patch.Metadata
	m.ResourceVersion = of.ResourceVersion
	m.Annotations[live.RetiredAnnotation], m.Annotations[live.DisplacedAnnotation], m.Annotations[guard.BreakGlass] = nil, nil, nil
	m.Annotations[live.RolledBackAnnotation], m.Annotations[live.BuiltAnnotation] = nil, nil
	m.ManagedFields = Replacing(slices.DeleteFunc(slices.Clone(of.ManagedFields), func(e metav1.ManagedFieldsEntry) bool {
		return e.Manager == guard.FieldManager
	}))
	return patch
}

// Replacing returns the managedFields to send in order to end up with just these. An empty list would mean no change.
func Replacing(entries []metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
	if len(entries) == 0 {
		return []metav1.ManagedFieldsEntry{{}}
	}
	return entries
}

// Mark writes only the marks of target.
func (k *Client) Mark(ctx context.Context, checked, target *live.CRD) (*live.CRD, error) {
	return k.change(ctx, checked, target, func(current *live.CRD) (*live.Definition, error) {
		owned, err := k.takeOver(ctx, current)
		if err != nil {
			return nil, err
		}
		patch := markPatch(target)
		patch.Metadata.ResourceVersion = owned.ResourceVersion
		return send(ctx, k.crds.Patch, target.Name, types.MergePatchType, patch, patchOptions())
	})
}

// TryMark dry-runs Mark.
func (k *Client) TryMark(ctx context.Context, target *live.CRD) error {
	_, err := send(ctx, k.metadata.Resource(crdResource).Patch, target.Name, types.MergePatchType, markPatch(target), patchOptions(metav1.DryRunAll))
	return err
}

// takeOver makes crdpm the only manager of a CRD's spec. An apply cannot remove
// what another manager owns, such as the webhook into which an injector put its
// caBundle, or a short name that somebody added by hand.
//
// It also ends the last installer's hold on a CRD that is being adopted: its
// field manager, what kubectl remembers, and an owner whose deletion would take the CRD along.
// The owner stays where it takes a right to delete the CRD to remove it.
func (k *Client) takeOver(ctx context.Context, c *live.CRD) (*live.Definition, error) {
	entries, changed, err := c.ManagersAfterTakeover()
	if err != nil || !changed {
		return c.Definition, err
	}
	var patch metadataPatch
	m := &patch.Metadata
	m.ResourceVersion, m.ManagedFields = c.ResourceVersion, entries
	if c.Foreign() {
		m.Annotations, m.OwnerReferences = map[string]*string{corev1.LastAppliedConfigAnnotation: nil}, []metav1.OwnerReference{}
	}
	owned, err := send(ctx, k.crds.Patch, c.Name, types.MergePatchType, patch, patchOptions())
	if isOwnersRefusal(err) {
		m.OwnerReferences = nil
		return send(ctx, k.crds.Patch, c.Name, types.MergePatchType, patch, patchOptions())
	}
	return owned, err
}

// KeepsOwners reports whether adopting a CRD would have to leave its owners. It finds out by a dry run.
func (k *Client) KeepsOwners(ctx context.Context, c *live.CRD) bool {
	var patch metadataPatch
	patch.Metadata.OwnerReferences = []metav1.OwnerReference{}
	_, err := send(ctx, k.metadata.Resource(crdResource).Patch, c.Name, types.MergePatchType, patch, patchOptions(metav1.DryRunAll))
	return isOwnersRefusal(err)
}

// Unmark removes the marks and crdpm's field manager from the named CRD.
func (k *Client) Unmark(ctx context.Context, name string) error {
	return k.unmark(ctx, crdResource, name)
}

// TryUnmark dry-runs Unmark.
func (k *Client) TryUnmark(ctx context.Context, c *live.CRD) error {
	patch := unmarkPatch(&c.ObjectMeta)
	_, err := send(ctx, k.metadata.Resource(crdResource).Patch, c.Name, types.MergePatchType, patch, patchOptions(metav1.DryRunAll))
	return err
}

func (k *Client) unmark(ctx context.Context, resource runtimeschema.GroupVersionResource, name string) error {
	objects := k.metadata.Resource(resource)
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		object, err := objects.Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			_, err = send(ctx, objects.Patch, name, types.MergePatchType, unmarkPatch(&object.ObjectMeta), patchOptions())
		}
		return err
	})
}
