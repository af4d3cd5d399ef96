package cluster

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/admission/guard"
	"github.com/crdpm/crdpm/internal/admission/policy"
)

// GuardState is whether a cluster keeps accidents away from guarded CRDs. It is
// zero for whoever may not read admission policies.
type GuardState struct {
	On bool `json:"on"`
	// Message is set where the guard is known to be off.
	Message string `json:"message,omitempty"`
}

// hasPolicies reports whether the server has ValidatingAdmissionPolicies.
func (e *Engine) hasPolicies(ctx context.Context) (bool, error) {
	var list metav1.APIResourceList
	err := e.discovery.RESTClient().Get().AbsPath("/apis", admissionv1.SchemeGroupVersion.String()).Do(ctx).Into(&list)
	if err != nil && !apierrors.IsNotFound(err) {
		return false, fmt.Errorf("reading the discovery of %s: %w", admissionv1.SchemeGroupVersion, err)
	}
	return slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Kind == string(policy.Policy) }), nil
}

// Guard tells whether the guard is on.
func (e *Engine) Guard(ctx context.Context) (GuardState, error) {
	if has, err := e.hasPolicies(ctx); err != nil {
		return GuardState{}, err
	} else if !has {
		return GuardState{Message: "The guard is off: this API server has no admission policies, which came with Kubernetes 1.30."}, nil
	}
	for _, kind := range policy.Kinds() {
		switch _, err := e.metadata.Resource(kind.Resource()).Get(ctx, guard.Name, metav1.GetOptions{}); {
		case apierrors.IsForbidden(err):
			return GuardState{}, nil
		case apierrors.IsNotFound(err):
			return GuardState{Message: "The guard is off: `crdpm install` sets it up."}, nil
		case err != nil:
			return GuardState{}, fmt.Errorf("reading the guard: %w", err)
		}
	}
	guarded, err := e.metadata.Resource(crdResource).List(ctx, metav1.ListOptions{LabelSelector: guard.Label + "=true"})
	if err != nil {
		return GuardState{}, fmt.Errorf("listing the guarded CRDs: %w", err)
	}
	return GuardState{On: true, Message: guard.BrokenGlass(guarded.Items)}, nil
}
