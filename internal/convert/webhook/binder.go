package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"

	"github.com/crdpm/crdpm/internal/admission/guard"
	"github.com/crdpm/crdpm/internal/admission/policy"
)

// A Binder puts [Policy] into force for the objects of some CRDs. It leaves all
// others alone, since operators copy annotations to what they create.
type Binder struct {
	Client admissionclient.AdmissionregistrationV1Interface

	mu sync.Mutex
}

// Bind returns once the policy holds for the named CRDs too, or at once on a server
// without policies. It takes none away: kept values stay when the webhook goes.
func (b *Binder) Bind(ctx context.Context, crds ...string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	bindings := b.Client.ValidatingAdmissionPolicyBindings()
	live, err := bindings.Get(ctx, PolicyName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		live = &admissionv1.ValidatingAdmissionPolicyBinding{}
	} else if err != nil {
		return fmt.Errorf("reading the ValidatingAdmissionPolicyBinding %s: %w", PolicyName, err)
	}
	wanted := binding(append(boundBy(live), crds...))
	if equality.Semantic.DeepEqual(wanted.Spec, live.Spec) {
		return nil
	}
	data, _ := json.Marshal(wanted) // It holds only text.
	_, err = bindings.Patch(ctx, PolicyName, types.ApplyPatchType, data, metav1.PatchOptions{FieldManager: guard.FieldManager, Force: new(true)})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("writing the ValidatingAdmissionPolicyBinding %s: %w", PolicyName, err)
	}
	// The policy comes with the controller's role. One that runs under another may have to bring it.
	_, err = b.Client.ValidatingAdmissionPolicies().Create(ctx, Policy(), metav1.CreateOptions{FieldManager: guard.FieldManager})
	if err != nil && !apierrors.IsAlreadyExists(err) && !apierrors.IsForbidden(err) {
		return fmt.Errorf("creating the ValidatingAdmissionPolicy %s: %w", PolicyName, err)
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(policy.Lag):
		return nil
	}
}

// binding spells out the API server's defaults, so that it can be compared with the live one.
func binding(crds []string) *admissionv1.ValidatingAdmissionPolicyBinding {
	match := &admissionv1.MatchResources{
		MatchPolicy:       new(admissionv1.Equivalent),
		NamespaceSelector: &metav1.LabelSelector{},
		ObjectSelector:    &metav1.LabelSelector{},
	}
	slices.Sort(crds)
	for _, name := range slices.Compact(crds) {
		plural, group, _ := strings.Cut(name, ".")
		rule := writesOf(group, plural)
		rule.Scope = new(admissionv1.AllScopes)
		match.ResourceRules = append(match.ResourceRules, rule)
	}
	return &admissionv1.ValidatingAdmissionPolicyBinding{
		TypeMeta:   metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "ValidatingAdmissionPolicyBinding"},
		ObjectMeta: metav1.ObjectMeta{Name: PolicyName, Labels: guard.Labels()},
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName:        PolicyName,
			MatchResources:    match,
			ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		},
	}
}

// boundBy returns the CRDs that a binding names. The API server lets no rule be without a group or a resource.
func boundBy(live *admissionv1.ValidatingAdmissionPolicyBinding) (crds []string) {
	if live.Spec.MatchResources == nil {
		return nil
	}
	for _, rule := range live.Spec.MatchResources.ResourceRules {
		crds = append(crds, rule.Resources[0]+"."+rule.APIGroups[0])
	}
	return crds
}
