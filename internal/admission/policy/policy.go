// Package policy prepares the admission policies of a release for a cluster,
// so that a publisher gets no say beyond its own API.
package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A Kind is that of a policy, or of a binding.
type Kind string

// The kinds.
const (
	Policy  Kind = "ValidatingAdmissionPolicy"
	Binding Kind = "ValidatingAdmissionPolicyBinding"
)

// ReservedPrefix starts the names of crdpm's own policies.
const ReservedPrefix = "crdpm"

// Lag is how long a written policy or binding can take to have effect. Until then, a dry run would not meet it.
const Lag = 1500 * time.Millisecond

// Kinds returns the kinds in the order in which they are created.
func Kinds() []Kind { return []Kind{Policy, Binding} }

// Resource returns where objects of the kind are served.
func (k Kind) Resource() schema.GroupVersionResource {
	if k == Policy {
		return admissionv1.SchemeGroupVersion.WithResource("validatingadmissionpolicies")
	}
	return admissionv1.SchemeGroupVersion.WithResource("validatingadmissionpolicybindings")
}

// An Object is a policy or a binding.
type Object struct {
	APIVersion        string `json:"apiVersion"`
	Kind              Kind   `json:"kind"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              json.RawMessage `json:"spec"`
}

// New returns a policy or a binding, whichever the spec is of.
func New[Spec admissionv1.ValidatingAdmissionPolicySpec | admissionv1.ValidatingAdmissionPolicyBindingSpec](
	meta metav1.ObjectMeta, spec Spec,
) (o Object, err error) {
	o = Object{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: Binding, ObjectMeta: meta}
	if _, ok := any(spec).(admissionv1.ValidatingAdmissionPolicySpec); ok {
		o.Kind = Policy
	}
	o.Spec, err = json.Marshal(spec)
	return o, err
}

// Confine returns a release's policies, and then their bindings, such that they
// judge only objects of the API groups, and the CRDs of those. An error says why that cannot be done.
func Confine(manifests [][]byte, groups []string) ([]Object, error) {
	objects := make([]Object, len(manifests))
	for i, manifest := range manifests {
		if err := json.Unmarshal(manifest, &objects[i]); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(objects, func(a, b Object) int { return strings.Compare(string(a.Kind), string(b.Kind)) })
	for i, o := range objects {
		var err error
		switch {
		case strings.HasPrefix(o.Name, ReservedPrefix):
			err = fmt.Errorf("has a name that starts with %q, as only crdpm's own may", ReservedPrefix)
		case o.Kind == Policy:
			objects[i], err = confinePolicy(o, groups)
		default:
			objects[i], err = confineBinding(o, objects)
		}
		if err != nil {
			return nil, fmt.Errorf("%s %s %w", o.Kind, o.Name, err)
		}
	}
	return objects, nil
}

func confinePolicy(o Object, groups []string) (Object, error) {
	var spec admissionv1.ValidatingAdmissionPolicySpec
	if err := json.Unmarshal(o.Spec, &spec); err != nil {
		return o, fmt.Errorf("cannot be read: %w", err)
	}
	if spec.ParamKind != nil {
		return o, errors.New("has a paramKind, by which it could read other objects")
	}
	quoted := make([]string, len(groups))
	for i, group := range groups {
		quoted[i] = strconv.Quote(group)
	}
	// One condition that is false skips the policy, whatever errors the others have.
	spec.MatchConditions = append(spec.MatchConditions, admissionv1.MatchCondition{
		Name: "crdpm.dev/confined",
		Expression: fmt.Sprintf(`request.resource.group in [%[1]s] || request.resource.group == "apiextensions.k8s.io" && `+
			`(object != null ? object : oldObject).spec.group in [%[1]s]`, strings.Join(quoted, ", ")),
	})
	return New(o.ObjectMeta, spec)
}

func confineBinding(o Object, all []Object) (Object, error) {
	var spec admissionv1.ValidatingAdmissionPolicyBindingSpec
	if err := json.Unmarshal(o.Spec, &spec); err != nil {
		return o, fmt.Errorf("cannot be read: %w", err)
	}
	if !slices.ContainsFunc(all, func(p Object) bool { return p.Kind == Policy && p.Name == spec.PolicyName }) {
		return o, fmt.Errorf("binds the policy %q, which the release does not carry", spec.PolicyName)
	}
	return New(o.ObjectMeta, spec)
}
