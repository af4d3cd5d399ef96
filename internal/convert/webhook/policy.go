package webhook

import (
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/admission/guard"
	"github.com/crdpm/crdpm/internal/convert"
)

// PolicyName is that of the policy on kept values, and of its binding.
const PolicyName = "crdpm-kept"

// Policy returns what lets the webhook trust [convert.KeptAnnotation]: a client
// may hand it back, but not make it. The webhook cannot see to that itself. It is
// told neither the writer nor the object as it was, and is not called for a write
// in the storage version. The policy is static, and a [Binder] says where it holds.
func Policy() *admissionv1.ValidatingAdmissionPolicy {
	expand := strings.NewReplacer("KEPT", convert.KeptAnnotation, "TOO_LARGE", convert.TooLarge, "LABEL", convert.TooLargeLabel).Replace
	variable := func(name, expression string) admissionv1.Variable {
		return admissionv1.Variable{Name: name, Expression: expand(expression)}
	}
	denial := func(unless, message string) admissionv1.Validation {
		return admissionv1.Validation{Expression: expand(unless), Message: expand(message), Reason: new(metav1.StatusReasonForbidden)}
	}
	return &admissionv1.ValidatingAdmissionPolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "ValidatingAdmissionPolicy"},
		ObjectMeta: metav1.ObjectMeta{Name: PolicyName, Labels: guard.Labels()},
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			FailurePolicy:    new(admissionv1.Fail),
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{writesOf("*", "*")}},
			Variables: []admissionv1.Variable{
				variable("now", `object.metadata.?annotations[?'KEPT'].orValue('')`),
				variable("before", `oldObject == null ? '' : oldObject.metadata.?annotations[?'KEPT'].orValue('')`),
				variable("partial", `variables.now == 'TOO_LARGE' || object.metadata.?labels[?'LABEL'].hasValue()`),
				variable("wasPartial", `variables.before == 'TOO_LARGE' || oldObject != null && oldObject.metadata.?labels[?'LABEL'].hasValue()`),
				// Whoever may do away with the policy gains nothing, and may be restoring a backup.
				variable("mayRestore", `authorizer.group('admissionregistration.k8s.io').resource('validatingadmissionpolicybindings').check('delete').allowed()`),
				variable("mayDrop", `!variables.wasPartial && !variables.before.contains('"status":') ||
['update', 'patch'].exists(verb, authorizer.requestResource.subresource('status').check(verb).allowed())`),
				// A server-side apply takes the object through the versions of all its managers, so the webhook makes
				// the annotation anew. Had the client made it, the API server would have recorded that as its field.
				variable("unowned", `has(object.metadata.managedFields) && size(object.metadata.managedFields) > 0 &&
!object.metadata.managedFields.exists(m, m.?fieldsV1[?'f:metadata'][?'f:annotations'][?'f:KEPT'].hasValue())`),
				// That record can fail, which leaves managedFields as they were on some API servers, or be lost
				// when ten updaters are merged. An apply that looks the same may still give edited items new hashes.
				variable("recorded", `object.metadata.?managedFields != oldObject.metadata.?managedFields &&
size(object.metadata.managedFields.filter(m, m.operation != 'Apply')) < 10`),
				variable("sansHashes", `[variables.now, variables.before].map(text,
text.split('{"hash":"').map(part, part.matches('^[A-Za-z0-9+/]{12}"') ? part.substring(12) : part))`),
				variable("remade", `variables.unowned && (variables.recorded || variables.sansHashes[0] == variables.sansHashes[1] && variables.mayDrop)`),
			},
			Validations: []admissionv1.Validation{
				denial(`!variables.partial || has(object.metadata.deletionTimestamp)`,
					"this API version shows only a part of the object, since the rest is too large for the annotation KEPT: "+
						"write it through the version that holds all of it"),
				denial(`variables.now == '' || variables.now == variables.before || (oldObject == null ? variables.mayRestore : variables.remade)`,
					"only crdpm writes the annotation KEPT: leave it out of a manifest, or else as you read it. "+
						"If you did, try again"),
				denial(`variables.now != '' || variables.partial || variables.before == '' && !variables.wasPartial || variables.mayDrop`,
					"the annotation KEPT holds status of another API version, which you may not write: leave it as you read it"),
			},
		},
	}
}

func writesOf(group, resource string) admissionv1.NamedRuleWithOperations {
	return admissionv1.NamedRuleWithOperations{RuleWithOperations: admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
		Rule:       admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{"*"}, Resources: []string{resource, resource + "/status"}},
	}}
}
