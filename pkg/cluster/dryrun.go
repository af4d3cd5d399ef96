package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdpm/crdpm/internal/convert/bridge"
	"github.com/crdpm/crdpm/internal/jsonpatch"
	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// maxStoredSize is etcd's default limit on a request, less room for the key,
// the status and the field managers.
const maxStoredSize = 3<<19 - 8<<10

// dryRun asks the API server whether it would take a step, starting from the
// CRD that it really has.
func (e *Engine) dryRun(ctx context.Context, s *Step, live *liveCRD) (verdict, error) {
	if live != nil && live.bridge != nil {
		return verdict{}, nil // The step passed before the bridge was raised, or is planned again once that is down.
	}
	stored, err := e.rehearse(ctx, s.target.definition, live)
	switch {
	case apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		return verdict{}, fmt.Errorf("CRD %s %w", s.CRD, ErrStale)
	case apierrors.IsRequestEntityTooLargeError(err):
		return verdict{findings: s.block(v1alpha1.FindingTooLarge, "%s is too large for the API server: %v", s.CRD, err)}, nil
	case isRefusal(err):
		findings, err := e.refusal(ctx, s, live, s.CRD, err)
		return verdict{findings: findings}, err
	case err != nil:
		return verdict{}, fmt.Errorf("checking CRD %s: %w", s.CRD, err)
	}

	size, err := storedSize(stored)
	if size > maxStoredSize {
		return verdict{findings: s.block(v1alpha1.FindingTooLarge,
			"%s would take %d bytes, and etcd stores at most 1.5 MiB", s.CRD, size)}, nil
	}
	futile := s.Action == Update && s.move == nil && !servesOld(s.target.definition) && s.before == live && live.fenced == nil &&
		stored.Generation == live.Generation &&
		live.marks.ID == s.ID && live.marks.digest == s.target.marks.digest && live.marks.guarded == s.target.marks.guarded
	return verdict{futile: futile}, err
}

// withFence returns the versions of a CRD with the paths fenced, in the form that suits the server.
func (e *Engine) withFence(ctx context.Context, live *liveCRD, paths []fieldpath.Path) ([]apiVersion, error) {
	server, err := e.serverVersion(ctx)
	if err != nil {
		return nil, err
	}
	return scan.RatchetingOf(server).Fence(live.stored, paths)
}

// dryRunFence finds whether an admission policy that lets the step through would refuse the fence before it.
func (e *Engine) dryRunFence(ctx context.Context, s *Step, live *liveCRD, paths []fieldpath.Path) ([]v1alpha1.Finding, error) {
	versions, err := e.withFence(ctx, live, paths)
	if err != nil {
		return nil, err
	}
	return e.dryRunFirst(ctx, s, live, "fence", jsonpatch.Set("/spec/versions", versions))
}

// dryRunBridge does so for the bridge.
func (e *Engine) dryRunBridge(ctx context.Context, s *Step, live *liveCRD) ([]v1alpha1.Finding, error) {
	b, err := s.newBridge(live)
	if err != nil {
		return nil, err
	}
	b.Door = bridge.DoorPrefix + "trial"
	// A CRD that is yet to be adopted may have no annotations.
	marked := jsonpatch.Set("/metadata/annotations", overlay(live.Annotations, nil))
	return e.dryRunFirst(ctx, s, live, "bridge", slices.Insert(b.Raise(), 0, marked)...)
}

func (e *Engine) dryRunFirst(ctx context.Context, s *Step, live *liveCRD, what string, ops ...jsonpatch.Op) ([]v1alpha1.Finding, error) {
	patch, err := jsonpatch.Marshal(ops...)
	if err != nil {
		return nil, err
	}
	stored, err := e.crds.Patch(ctx, s.CRD, types.JSONPatchType, patch, metav1.PatchOptions{
		DryRun:       []string{metav1.DryRunAll},
		FieldManager: fieldManager,
	})
	switch {
	case isRefusal(err):
		return e.refusal(ctx, s, live, fmt.Sprintf("the %s that %s needs first", what, s.CRD), err)
	case err != nil:
		return nil, fmt.Errorf("checking the %s of CRD %s: %w", what, s.CRD, err)
	}
	size, err := storedSize(stored)
	if size > maxStoredSize {
		return s.block(v1alpha1.FindingTooLarge, "%s would take %d bytes with its %s, and etcd stores at most 1.5 MiB", s.CRD, size, what), nil
	}
	return nil, err
}

// refusal makes a finding of the server's verdict, unless that is on a CRD which another run has changed meanwhile.
func (e *Engine) refusal(ctx context.Context, s *Step, live *liveCRD, what string, verdict error) ([]v1alpha1.Finding, error) {
	if live != nil {
		if _, err := e.reread(ctx, live); err != nil {
			return nil, err
		}
	}
	return s.block(v1alpha1.FindingRefused, "the API server refuses %s: %v", what, verdict), nil
}

// rehearse dry-runs a write that replaces the spec outright. That is how a real
// apply ends up too, once it has taken the spec over from other field managers.
func (e *Engine) rehearse(ctx context.Context, target *definition, live *liveCRD) (*definition, error) {
	dryRun := []string{metav1.DryRunAll}
	if live == nil {
		fresh := &definition{TypeMeta: target.TypeMeta, ObjectMeta: target.ObjectMeta, Spec: target.Spec}
		return e.crds.Create(ctx, fresh, metav1.CreateOptions{
			DryRun:          dryRun,
			FieldManager:    fieldManager,
			FieldValidation: metav1.FieldValidationStrict,
		})
	}
	patch, err := jsonpatch.Marshal(
		jsonpatch.Set("/spec", target.Spec),
		jsonpatch.Set("/metadata/labels", overlay(live.Labels, target.Labels)),
		jsonpatch.Set("/metadata/annotations", overlay(live.Annotations, target.Annotations)),
	)
	if err != nil {
		return nil, err
	}
	options := metav1.PatchOptions{DryRun: dryRun, FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict}
	return e.crds.Patch(ctx, target.Name, types.JSONPatchType, patch, options)
}

// isRefusal tells a verdict on the content from a lack of rights or an outage.
func isRefusal(err error) bool {
	if apierrors.IsForbidden(err) {
		return strings.Contains(err.Error(), "denied request") || strings.Contains(err.Error(), "denied the request")
	}
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}

// storedSize returns the bytes that a CRD takes in etcd, or fewer than the limit
// where it is plainly below it. It is stored as v1beta1, in which versions with
// equal schemas share one.
func storedSize(def *definition) (int, error) {
	data, err := json.Marshal(def)
	if err != nil || len(data) <= maxStoredSize {
		return len(data), err
	}
	var (
		internal apiextensions.CustomResourceDefinition
		stored   apiextensionsv1beta1.CustomResourceDefinition
	)
	if err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(def.DeepCopy(), &internal, nil); err != nil {
		return 0, err
	}
	if err := apiextensionsv1beta1.Convert_apiextensions_CustomResourceDefinition_To_v1beta1_CustomResourceDefinition(&internal, &stored, nil); err != nil {
		return 0, err
	}
	data, err = json.Marshal(stored)
	return len(data), err
}
