// Package guard holds the admission policy that keeps accidents away from
// managed CRDs. It is static, so it outlives CrdExtensions and the controller.
package guard

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// Name is that of the policy and of its binding.
	Name = "crdpm-guard"
	// Label is "true" on a guarded CRD. A policy matched by name would miss deletecollection.
	Label = "crdpm.dev/guard"
	// BreakGlass is the annotation that, while it is "true", lets anyone do anything to a CRD.
	BreakGlass = "crdpm.dev/break-glass"
	// FieldManager is the one whose writes pass, whoever the user is.
	FieldManager = "crdpm"
)

// sameSpec compares every part of two specs but the caBundle, which injectors rotate.
const sameSpec = `object.spec.versions == oldObject.spec.versions && object.spec.names == oldObject.spec.names &&
object.spec.?preserveUnknownFields.orValue(false) == oldObject.spec.?preserveUnknownFields.orValue(false) &&
object.spec.?conversion.?strategy == oldObject.spec.?conversion.?strategy &&
object.spec.?conversion.?webhook.?conversionReviewVersions == oldObject.spec.?conversion.?webhook.?conversionReviewVersions &&
object.spec.?conversion.?webhook.?clientConfig.?service == oldObject.spec.?conversion.?webhook.?clientConfig.?service &&
object.spec.?conversion.?webhook.?clientConfig.?url == oldObject.spec.?conversion.?webhook.?clientConfig.?url`

// sameMarks keeps the guard on, and the floor where it is.
const sameMarks = `['crdpm.dev/export', '` + Label + `'].all(key, object.metadata.?labels[?key] == oldObject.metadata.?labels[?key]) &&
['crdpm.dev/version', 'crdpm.dev/channel', 'crdpm.dev/rolled-back-to'].all(key, object.metadata.?annotations[?key] == oldObject.metadata.?annotations[?key])`

// wiped is true of a CRD whose metadata was replaced, as by OLM's Update with its own manifest, and whose versions still are
// as crdpm wrote them. Its managedFields outlast that, so it stays guarded until the next run puts its marks back.
func wiped(crd string) string {
	return fmt.Sprintf(`['crdpm.dev/export', '%[2]s'].all(key, !%[1]s.metadata.?labels[?key].hasValue()) &&
%[1]s.metadata.?managedFields.orValue([]).exists(entry, entry.?manager.orValue('') == '%[3]s' &&
entry.operation == 'Apply' && entry.?fieldsV1[?'f:spec'][?'f:versions'].hasValue())`, crd, Label, FieldManager)
}

// notRolledBack is true unless a CRD has the one mark that its spec cannot tell again.
const notRolledBack = `!oldObject.metadata.?annotations[?'crdpm.dev/rolled-back-to'].hasValue()`

// Policy returns the guard.
func Policy() *admissionv1.ValidatingAdmissionPolicy {
	return &admissionv1.ValidatingAdmissionPolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "ValidatingAdmissionPolicy"},
		ObjectMeta: meta(),
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			FailurePolicy: new(admissionv1.Fail),
			MatchConstraints: &admissionv1.MatchResources{
				ObjectSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
					{Key: Label, Operator: metav1.LabelSelectorOpNotIn, Values: []string{"false"}},
				}},
				ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
					Operations: []admissionv1.OperationType{admissionv1.Update, admissionv1.Delete},
					Rule: admissionv1.Rule{
						APIGroups:   []string{apiextensionsv1.GroupName},
						APIVersions: []string{"v1"},
						Resources:   []string{"customresourcedefinitions"},
					},
				}}},
			},
			MatchConditions: []admissionv1.MatchCondition{
				{Name: "was-guarded", Expression: fmt.Sprintf(`oldObject.metadata.?labels[?'%s'].orValue('') == 'true' || %s`, Label, wiped("oldObject"))},
				{
					Name:       "glass-is-whole",
					Expression: fmt.Sprintf(`oldObject.metadata.?annotations[?'%s'].orValue('') != 'true'`, BreakGlass),
				},
				{
					Name:       "not-by-crdpm",
					Expression: fmt.Sprintf(`request.operation == 'DELETE' || request.options.?fieldManager.orValue('') != '%s'`, FieldManager),
				},
			},
			Validations: []admissionv1.Validation{
				denial(`request.operation != 'DELETE'`, "deleting it would delete all its objects"),
				denial("request.operation == 'DELETE' || "+sameSpec+" &&\n("+sameMarks+" ||\n"+wiped("object")+" &&\n"+notRolledBack+")",
					"change it through its CrdExtension or an APIRequirement"),
			},
		},
	}
}

func denial(unless, advice string) admissionv1.Validation {
	return admissionv1.Validation{
		Expression: unless,
		Reason:     new(metav1.StatusReasonForbidden),
		MessageExpression: fmt.Sprintf(`'crdpm guards ' + string(oldObject.metadata.name) + ': %s. To break the glass, run: kubectl annotate crd ' + string(oldObject.metadata.name) + ' %s=true'`,
			advice, BreakGlass),
	}
}

// Binding returns what puts the guard into force.
func Binding() *admissionv1.ValidatingAdmissionPolicyBinding {
	return &admissionv1.ValidatingAdmissionPolicyBinding{
		TypeMeta:   metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "ValidatingAdmissionPolicyBinding"},
		ObjectMeta: meta(),
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName:        Name,
			ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		},
	}
}

func meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: Name, Labels: Labels()}
}

// Labels returns those of every object that is a part of crdpm itself.
func Labels() map[string]string { return map[string]string{"app.kubernetes.io/name": "crdpm"} }
