package kube

import (
	"context"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdpm/crdpm/internal/admission/guard"
	"github.com/crdpm/crdpm/internal/admission/policy"
	"github.com/crdpm/crdpm/internal/engine/live"
)

// HasPolicies reports whether the server has ValidatingAdmissionPolicies.
func (k *Client) HasPolicies(ctx context.Context) (bool, error) {
	list, err := k.discovery.ServerResourcesForGroupVersionWithContext(ctx, admissionv1.SchemeGroupVersion.String())
	if err != nil && !apierrors.IsNotFound(err) {
		return false, fmt.Errorf("reading the discovery of %s: %w", admissionv1.SchemeGroupVersion, err)
	}
	return resourceIn(list, policy.Policy.Resource().Resource) != nil, nil
}

// Policies returns the metadata of the policies, and then of the bindings, that crdpm wrote for an export.
func (k *Client) Policies(ctx context.Context, export string) (objects []policy.Object, _ error) {
	for _, kind := range policy.Kinds() {
		items, err := k.listMetadata(ctx, kind.Resource(), live.ExportLabel+"="+export)
		if apierrors.IsNotFound(err) {
			return nil, nil // This server has none.
		} else if err != nil {
			return nil, explainPolicy("listing each", live.MarkPolicy(policy.Object{Kind: kind}, export), err)
		}
		for _, item := range items {
			objects = append(objects, policy.Object{Kind: kind, ObjectMeta: item.ObjectMeta})
		}
	}
	return objects, nil
}

// Policy returns the cluster's namesake of a policy or a binding, or nil.
func (k *Client) Policy(ctx context.Context, o policy.Object) (*policy.Object, error) {
	stored, err := asPolicy(k.dynamic.Resource(o.Kind.Resource()).Get(ctx, o.Name, metav1.GetOptions{}))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return stored, explainPolicy("reading", o, err)
}

// ApplyPolicy writes a policy or a binding on the server's side.
func (k *Client) ApplyPolicy(ctx context.Context, o policy.Object) error {
	_, err := k.applyPolicy(ctx, o)
	return explainPolicy("writing", o, err)
}

// TryPolicy dry-runs ApplyPolicy. A refusal is returned as the server gave it.
func (k *Client) TryPolicy(ctx context.Context, o policy.Object) (*policy.Object, error) {
	stored, err := k.applyPolicy(ctx, o, metav1.DryRunAll)
	if IsRefusal(err) {
		return nil, err
	}
	return stored, explainPolicy("checking", o, err)
}

func (k *Client) applyPolicy(ctx context.Context, o policy.Object, dryRun ...string) (*policy.Object, error) {
	options := patchOptions(dryRun...)
	options.Force = new(true)
	return asPolicy(send(ctx, k.dynamic.Resource(o.Kind.Resource()).Patch, o.Name, types.ApplyPatchType, o, options))
}

// RemovePolicy deletes that very policy or binding, if it is still there.
func (k *Client) RemovePolicy(ctx context.Context, o policy.Object) error {
	err := k.metadata.Resource(o.Kind.Resource()).Delete(ctx, o.Name, *metav1.NewPreconditionDeleteOptions(string(o.UID)))
	if apierrors.IsNotFound(err) {
		return nil
	}
	return explainPolicy("removing", o, err)
}

// UnmarkPolicy leaves a policy or a binding in force, and no longer crdpm's.
func (k *Client) UnmarkPolicy(ctx context.Context, o policy.Object) error {
	return explainPolicy("disowning", o, k.unmark(ctx, o.Kind.Resource(), o.Name))
}

func asPolicy(stored *Object, err error) (*policy.Object, error) {
	if err != nil {
		return nil, err
	}
	o := &policy.Object{}
	return o, runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, o)
}

func explainPolicy(doing string, o policy.Object, err error) error {
	if err == nil {
		return nil
	} else if LacksRights(err) {
		err = &RightsError{Export: o.Labels[live.ExportLabel], Policies: true, err: err}
	}
	return fmt.Errorf("%s %s: %w", doing, strings.TrimSpace(string(o.Kind)+" "+o.Name), err)
}

// GuardState is whether a cluster keeps accidents away from guarded CRDs. It is
// zero for whoever may not read admission policies.
type GuardState struct {
	On bool `json:"on"`
	// Message is set where the guard is known to be off.
	Message string `json:"message,omitempty"`
}

// Guard tells whether the guard is on.
func (k *Client) Guard(ctx context.Context) (GuardState, error) {
	if has, err := k.HasPolicies(ctx); err != nil {
		return GuardState{}, err
	} else if !has {
		return GuardState{Message: "The guard is off: this API server has no admission policies. A cluster has them from Kubernetes 1.30 on."}, nil
	}
	for _, kind := range policy.Kinds() {
		switch _, err := k.metadata.Resource(kind.Resource()).Get(ctx, guard.Name, metav1.GetOptions{}); {
		case apierrors.IsForbidden(err):
			return GuardState{}, nil
		case apierrors.IsNotFound(err):
			return GuardState{Message: "The guard is off: `crdpm install` sets it up, with `--guard-only` if you want no controller."}, nil
		case err != nil:
			return GuardState{}, fmt.Errorf("reading the guard: %w", err)
		}
	}
	guarded, err := k.listMetadata(ctx, crdResource, guard.Label+"=true")
	if err != nil {
		return GuardState{}, fmt.Errorf("listing the guarded CRDs: %w", err)
	}
	return GuardState{On: true, Message: guard.BrokenGlass(guarded)}, nil
}
