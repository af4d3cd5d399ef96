package policy

import (
	"cmp"
	"encoding/json"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Defaulted returns the object as an API server would store it, for whoever may not ask one by a dry run.
func (o Object) Defaulted() (*Object, error) {
	var (
		policy  admissionv1.ValidatingAdmissionPolicySpec
		binding admissionv1.ValidatingAdmissionPolicyBindingSpec
	)
	if o.Kind == Binding {
		if err := json.Unmarshal(o.Spec, &binding); err != nil {
			return nil, err
		}
		setDefaults(binding.MatchResources)
		stored, err := New(o.ObjectMeta, binding)
		return &stored, err
	}
	if err := json.Unmarshal(o.Spec, &policy); err != nil {
		return nil, err
	}
	policy.FailurePolicy = cmp.Or(policy.FailurePolicy, new(admissionv1.Fail))
	setDefaults(policy.MatchConstraints)
	stored, err := New(o.ObjectMeta, policy)
	return &stored, err
}

func setDefaults(m *admissionv1.MatchResources) {
	if m == nil {
		return
	}
	m.MatchPolicy = cmp.Or(m.MatchPolicy, new(admissionv1.Equivalent))
	m.NamespaceSelector, m.ObjectSelector = cmp.Or(m.NamespaceSelector, &metav1.LabelSelector{}), cmp.Or(m.ObjectSelector, &metav1.LabelSelector{})
	for _, rules := range [][]admissionv1.NamedRuleWithOperations{m.ResourceRules, m.ExcludeResourceRules} {
		for i := range rules {
			rules[i].Scope = cmp.Or(rules[i].Scope, new(admissionv1.AllScopes))
		}
	}
}

// HasSpecOf reports whether the two have the same spec, in whichever order its keys are.
func (o Object) HasSpecOf(other *Object) bool {
	differences, err := jsonpatch.CreatePatch(o.Spec, other.Spec)
	return err == nil && len(differences) == 0
}
