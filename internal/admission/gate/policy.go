package gate

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/admission/policy"
	"github.com/crdpm/crdpm/internal/text"
)

const (
	recordAnnotation = "crdpm.dev/feature-gates"
	recordFormat     = 1
)

// A Record is the gates of one release, and which are closed. It rides on the
// policy, so that a cluster tells what it denies with no registry and no CrdExtension.
type Record struct {
	// Source is where the release came from.
	Source   string   `json:"source"`
	Gates    []string `json:"gates"`
	Settings Settings `json:"settings"`
	Sites    []Site   `json:"sites"`
}

type storedRecord struct {
	Format int `json:"format"`
	*Record
}

// PolicyName is that of an export's policy, and of its binding.
func PolicyName(export string) string { return policy.ReservedPrefix + "-gates-" + export }

// InForce returns the record of an export's gates, given its policies and
// bindings. It is nil where they deny nothing.
func InForce(export string, objects []policy.Object) (*Record, error) {
	find := func(kind policy.Kind) int {
		return slices.IndexFunc(objects, func(o policy.Object) bool { return o.Kind == kind && o.Name == PolicyName(export) })
	}
	i := find(policy.Policy)
	if i < 0 || find(policy.Binding) < 0 {
		return nil, nil
	}
	stored := storedRecord{Record: &Record{}}
	data := []byte(objects[i].Annotations[recordAnnotation])
	if err := json.Unmarshal(data, &stored); stored.Format > recordFormat {
		return nil, fmt.Errorf("%s %s was written in format %d by a newer crdpm: upgrade this one",
			policy.Policy, objects[i].Name, stored.Format)
	} else if err != nil {
		return nil, nil //nolint:nilerr // That is drift, and the next plan repairs it.
	}
	return stored.Record, nil
}

// Policy returns the policy that denies new uses of the closed gates, and its
// binding. It returns neither where there is nothing to deny.
func (r *Record) Policy(export string) ([]policy.Object, error) {
	closed := filter(r.Sites, func(s Site) bool { return !s.Implied && r.Settings.Closes(s.Gate) })
	if len(closed) == 0 {
		return nil, nil
	}
	data, err := json.Marshal(storedRecord{recordFormat, r})
	if err != nil {
		return nil, err
	}
	name := PolicyName(export)
	p, err := policy.New(metav1.ObjectMeta{
		Name:        name,
		Annotations: map[string]string{recordAnnotation: string(data)},
	}, admissionv1.ValidatingAdmissionPolicySpec{
		FailurePolicy: new(admissionv1.Fail),
		// Each API version has its own sites, so a request is judged as it was made.
		MatchConstraints: &admissionv1.MatchResources{MatchPolicy: new(admissionv1.Exact), ResourceRules: rules(closed)},
		Validations:      validations(export, closed),
	})
	if err != nil {
		return nil, err
	}
	binding, err := policy.New(metav1.ObjectMeta{Name: name},
		admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName:        name,
			ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		})
	return []policy.Object{p, binding}, err
}

// rules match the status subresource only where it can bring a use.
func rules(sites []Site) (rules []admissionv1.NamedRuleWithOperations) {
	var crd string
	for _, s := range sites {
		if s.CRD != crd {
			crd = s.CRD
			rules = append(rules, admissionv1.NamedRuleWithOperations{RuleWithOperations: admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{s.group()}, APIVersions: []string{"*"}, Resources: []string{s.plural()}},
			}})
		}
		if len(s.Path) > 0 && s.Path[0] == ".status" {
			rules[len(rules)-1].Resources = []string{s.plural(), s.plural() + "/status"}
		}
	}
	return rules
}

// validations has one for each site, so that a denial names the field, and the
// limit on an expression's cost is that site's alone. API versions that agree share it.
func validations(export string, sites []Site) (all []admissionv1.Validation) {
	type test struct{ group, plural, allowed, message string }
	var tests []test
	versions := map[test][]string{}
	for _, s := range sites {
		// A named gate is one feature. Experimental is many, and one of them earns no other.
		before := []string{s.foundIn("oldObject")}
		for _, other := range sites {
			if s.Gate != Experimental && other.Gate == s.Gate && other.CRD == s.CRD && other.Version == s.Version &&
				!slices.Equal(other.Path, s.Path) {
				before = append(before, other.foundIn("oldObject"))
			}
		}
		t := test{s.group(), s.plural(), fmt.Sprintf("!(%s) || oldObject != null && (%s)",
			s.usedIn("object"), strings.Join(before, " || ")),
			fmt.Sprintf("%s cannot be newly used: the feature gate %s of %s is closed", s.describe(), s.Gate, export)}
		if versions[t] == nil {
			tests = append(tests, t)
		}
		versions[t] = append(versions[t], fmt.Sprintf("%+q", s.Version))
	}
	for _, t := range tests {
		all = append(all, admissionv1.Validation{
			Expression: fmt.Sprintf("request.resource.resource != %+q || request.resource.group != %+q || !(request.resource.version in [%s]) || %s",
				t.plural, t.group, strings.Join(versions[t], ", "), t.allowed),
			Message: text.Line(t.message),
		})
	}
	return all
}

func (s *Site) describe() string {
	switch {
	case s.OfVersion:
		return fmt.Sprintf("the API version %s of %s", s.Version, s.CRD)
	case len(s.Path) == 0:
		return s.CRD
	case s.Value != nil:
		return fmt.Sprintf("the value %s of %s", text.Clip(string(s.Value), 200), s.Path)
	case s.OfValue:
		return "this value of " + s.Path.String()
	}
	return s.Path.String()
}
