package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/crdpm/crdpm/internal/admission/guard"
	"github.com/crdpm/crdpm/internal/admission/policy"
)

// ErrNeeded means that a CRD would stop working without crdpm.
var ErrNeeded = errors.New("still needs crdpm, for a conversion: let that finish, or turn serveOld off, before you disown it")

// Disowned is what crdpm has let go of. No list is nil.
type Disowned struct {
	Export string   `json:"export"`
	CRDs   []string `json:"crds"`
	// KeptPolicies came with the release, and stay in force. RemovedPolicies were generated. Each is a Kind/name.
	KeptPolicies    []string `json:"keptPolicies"`
	RemovedPolicies []string `json:"removedPolicies"`
}

// Disown removes the marks of an export from its CRDs and policies, along with
// any fence and the policies that crdpm generated. Every API stays as it is,
// and any installer can take it from there. It can be run again after a failure.
func (e *Engine) Disown(ctx context.Context, export string) (*Disowned, error) {
	d := &Disowned{Export: export, CRDs: []string{}, KeptPolicies: []string{}, RemovedPolicies: []string{}}
	live, err := e.observe(ctx, func(_, owner string) bool { return owner == export })
	if err != nil {
		return nil, err
	}
	policies, err := e.policiesOf(ctx, export)
	if err != nil {
		return nil, err
	}
	// A policy may forbid what comes next, and is better met before anything is written.
	for _, crd := range live.of(export) {
		if crd.bridged() || servesOld(crd.definition) {
			return nil, fmt.Errorf("CRD %s %w", crd.Name, ErrNeeded)
		}
		if _, err := e.patchMetadata(ctx, crd.Name, unmarkPatch(&crd.ObjectMeta), metav1.DryRunAll); isRefusal(err) || lacksRights(err) {
			return nil, fmt.Errorf("removing the marks of CRD %s: %w", crd.Name, err)
		}
	}
	if err := e.liftFences(ctx, live.fenced()); err != nil {
		return nil, err
	}
	for _, o := range slices.Backward(policies) {
		if name := string(o.Kind) + "/" + o.Name; strings.HasPrefix(o.Name, policy.ReservedPrefix) {
			d.RemovedPolicies = append(d.RemovedPolicies, name)
			err = e.removePolicy(ctx, &o)
		} else {
			d.KeptPolicies = append(d.KeptPolicies, name)
			err = e.unmark(ctx, o.Kind.Resource(), o.Name)
		}
		if err != nil {
			return nil, blamePolicy(export, "disowning", &o, err)
		}
	}
	for _, crd := range live.of(export) {
		if err := e.unmark(ctx, crdResource, crd.Name); err != nil {
			return nil, fmt.Errorf("removing the marks of CRD %s: %w", crd.Name, err)
		}
		d.CRDs = append(d.CRDs, crd.Name)
	}
	return d, nil
}

func (e *Engine) unmark(ctx context.Context, resource schema.GroupVersionResource, name string) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		object, err := e.metadata.Resource(resource).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		patch, err := unmarkPatch(&object.ObjectMeta).encode()
		if err == nil {
			_, err = e.metadata.Resource(resource).Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
		}
		return err
	})
}

// unmarkPatch also gives up crdpm's fields, so that the next installer meets no conflict.
func unmarkPatch(meta *metav1.ObjectMeta) metadataPatch {
	patch := markPatch(marks{})
	for _, keys := range []map[string]*string{patch.Labels, patch.Annotations} {
		for key := range keys {
			keys[key] = nil
		}
	}
	patch.Annotations[retiredAnnotation], patch.Annotations[guard.BreakGlass] = nil, nil
	patch.ResourceVersion = meta.ResourceVersion
	patch.ManagedFields = only(meta.ManagedFields, func(e metav1.ManagedFieldsEntry) bool { return e.Manager != fieldManager })
	if len(patch.ManagedFields) == 0 {
		patch.ManagedFields = []metav1.ManagedFieldsEntry{{}} // An empty list would mean no change.
	}
	return patch
}
