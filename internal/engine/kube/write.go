package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"gomodules.xyz/jsonpatch/v2"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdpm/crdpm/internal/admission/guard"
	"github.com/crdpm/crdpm/internal/engine/live"
)

// noObjectsVersion is a resourceVersion that no object has. An apply that carries it creates the object, or else conflicts.
const noObjectsVersion = "1"

// Set returns the step of a JSON patch that puts a value at a path, whether or not one is there.
func Set[T any](path string, value T) jsonpatch.Operation {
	return jsonpatch.NewOperation("add", path, value)
}

func patchOptions(dryRun ...string) metav1.PatchOptions {
	return metav1.PatchOptions{FieldManager: guard.FieldManager, DryRun: dryRun}
}

// Apply writes target on the server's side. Checked is nil for a CRD that is to be created.
func (k *Client) Apply(ctx context.Context, checked, target *live.CRD) (*live.CRD, error) {
	return k.change(ctx, checked, target, func(current *live.CRD) (*live.Definition, error) {
		// A Definition would bring its status along.
		body := struct {
			metav1.TypeMeta `json:",inline"`
			Metadata        metav1.ObjectMeta                            `json:"metadata"`
			Spec            apiextensionsv1.CustomResourceDefinitionSpec `json:"spec"`
		}{target.TypeMeta, target.ObjectMeta, target.Spec}
		body.Metadata.ResourceVersion, body.Metadata.Annotations = noObjectsVersion, target.AnnotationsOver(current, metav1.Now())
		if current != nil {
			owned, err := k.takeOver(ctx, current)
			if err != nil {
				return nil, err
			}
			body.Metadata.ResourceVersion, body.Metadata.UID = owned.ResourceVersion, owned.UID
		}
		// An apply refuses unknown fields anyway. Validation would have the server parse it twice, to find keys that cannot repeat.
		options := patchOptions()
		options.Force, options.FieldValidation = new(true), metav1.FieldValidationIgnore
		return send(ctx, k.crds.Patch, target.Name, types.ApplyPatchType, body, options)
	})
}

// TryApply dry-runs a write that replaces the spec outright. That is how a real apply
// ends up too, once it has taken the spec over from other field managers. Current may be nil.
func (k *Client) TryApply(ctx context.Context, current, target *live.CRD) (*live.Definition, error) {
	options := patchOptions(metav1.DryRunAll)
	options.FieldValidation = metav1.FieldValidationStrict
	if current == nil {
		return k.crds.Create(ctx, &live.Definition{TypeMeta: target.TypeMeta, ObjectMeta: target.ObjectMeta, Spec: target.Spec},
			metav1.CreateOptions{DryRun: options.DryRun, FieldManager: options.FieldManager, FieldValidation: options.FieldValidation})
	}
	return send(ctx, k.crds.Patch, target.Name, types.JSONPatchType, []jsonpatch.Operation{
		Set("/spec", target.Spec),
		Set("/metadata/labels", labels.Merge(current.Labels, target.Labels)),
		Set("/metadata/annotations", labels.Merge(current.Annotations, target.Annotations)),
	}, options)
}

// Patch changes parts of a CRD.
func (k *Client) Patch(ctx context.Context, checked *live.CRD, ops ...jsonpatch.Operation) (*live.CRD, error) {
	return k.patch(ctx, checked, ops)
}

// TryPatch dry-runs a patch of a CRD as it is now.
func (k *Client) TryPatch(ctx context.Context, name string, ops ...jsonpatch.Operation) (*live.Definition, error) {
	return send(ctx, k.crds.Patch, name, types.JSONPatchType, ops, patchOptions(metav1.DryRunAll))
}

// SetStoredVersions writes them, unless they are so already.
func (k *Client) SetStoredVersions(ctx context.Context, checked *live.CRD, versions []string) (*live.CRD, error) {
	if slices.Equal(checked.Stored.Status.StoredVersions, versions) {
		return checked, nil
	}
	return k.patch(ctx, checked, []jsonpatch.Operation{Set("/status/storedVersions", versions)}, "status")
}

// SetHeartbeat fails once the bridge's door has been replaced.
func (k *Client) SetHeartbeat(ctx context.Context, bridge *live.CRD, value string) error {
	_, err := send(ctx, k.metadata.Resource(crdResource).Patch, bridge.Name, types.JSONPatchType, bridge.Bridge.Beat(value), patchOptions())
	return err
}

func (k *Client) patch(ctx context.Context, checked *live.CRD, ops []jsonpatch.Operation, subresource ...string) (*live.CRD, error) {
	return k.change(ctx, checked, checked, func(current *live.CRD) (*live.Definition, error) {
		return send(ctx, k.crds.Patch, current.Name, types.JSONPatchType, ifUnchanged(current, ops), patchOptions(), subresource...)
	})
}

func ifUnchanged(object metav1.Object, ops []jsonpatch.Operation) []jsonpatch.Operation {
	return append(slices.Clip(ops), Set("/metadata/resourceVersion", object.GetResourceVersion()))
}

// change makes a write that is conditional on the resourceVersion, and repeats it while
// nothing but the CRD's status or foreign metadata has moved. The result has the marks of target.
func (k *Client) change(ctx context.Context, checked, target *live.CRD, write func(*live.CRD) (*live.Definition, error)) (*live.CRD, error) {
	defer k.seen.Delete(target.Name) // Even a write that fails may have been made.
	current := checked
	for range MaxConflicts + 1 {
		def, failure := write(current)
		if failure == nil {
			return live.New(def, target.Marks), nil
		}
		// A patch of a part that another writer has removed is invalid before it can conflict.
		moved := apierrors.IsConflict(failure) || apierrors.IsNotFound(failure)
		if moved || apierrors.IsInvalid(failure) {
			var err error
			if current, err = k.CRD(ctx, target.Name); err != nil {
				return nil, err
			} else if !live.Unchanged(checked, current) {
				break
			}
		}
		if !moved {
			return nil, fmt.Errorf("writing CRD %s: %w", target.Name, failure)
		}
	}
	return nil, live.Stale(target.Name)
}

// A patcher is the method Patch of any of client-go's clients.
type patcher[T any] func(context.Context, string, types.PatchType, []byte, metav1.PatchOptions, ...string) (T, error)

func send[T, Body any](
	ctx context.Context, patch patcher[T], name string, kind types.PatchType, body Body, options metav1.PatchOptions, subresource ...string,
) (none T, _ error) {
	data, err := json.Marshal(body)
	if err != nil {
		return none, err
	}
	return patch(ctx, name, kind, data, options, subresource...)
}
