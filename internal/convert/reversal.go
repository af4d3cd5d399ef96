package convert

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/release"
)

// A Reversal takes objects back to the form that they had before some rules. Nobody has vouched
// for that direction, so it is sound only for an object that those rules then make just what it is now.
type Reversal struct {
	// Rules are those of the way back.
	Rules []release.Rule

	forward Rules
	// oneWay is the way back of a rule whose value has no reverse, if there is one.
	oneWay []release.Rule
}

// NewReversal returns that of some rules, given the schema before them. A value
// stays where the old form has a field of its own, since it may always have been there.
func NewReversal(rules []release.Rule, old *apiextensionsv1.CustomResourceDefinitionVersion) (_ *Reversal, err error) {
	r, shape := &Reversal{}, rootOf(old).DeepCopy()
	for _, rule := range rules {
		moved, depth := descend(shape, rule.From)
		if depth < len(rule.From) {
			continue // No object of the old form has it.
		} else if rule.Value != "" {
			moved = &props{XPreserveUnknownFields: new(true)}
		}
		value := moved.DeepCopy()
		put(shape, rule.From, nil)
		if place, depth := descend(shape, rule.To); depth < len(rule.To) || place == anything.props {
			back := release.Rule{From: rule.To, To: rule.From, Value: rule.Reverse, Reverse: rule.Value}
			if rule.Value != "" && rule.Reverse == "" {
				back.Value = "self"
				r.oneWay = append(r.oneWay, back)
			}
			r.Rules = slices.Insert(r.Rules, 0, back)
		}
		put(shape, rule.To, value)
	}
	r.forward, err = Compile(rules)
	return r, err
}

var (
	errOneWay = errors.New("the rule that made this value has no reverse, which spec.conversions can give it")
	errLossy  = errors.New("the earlier form cannot hold this, so upgrading again would not bring it back")
)

// Check returns an [*Error] unless the forward rules make an object of what the way back has made of it.
func (r *Reversal) Check(obj, reversed schema.Object) error {
	again := runtime.DeepCopyJSON(reversed)
	if _, err := r.forward.Apply(again); err == nil && sameJSON(obj, again) {
		return nil
	}
	differs := func(rule release.Rule) bool {
		return !sameJSON(schema.At(rule.From, obj), schema.At(rule.From, again)) || !sameJSON(schema.At(rule.To, obj), schema.At(rule.To, again))
	}
	if i := slices.IndexFunc(r.oneWay, differs); i >= 0 {
		return &Error{r.oneWay[i], errOneWay}
	}
	return &Error{r.Rules[max(slices.IndexFunc(r.Rules, differs), 0)], errLossy}
}

// sameJSON takes 2 and 2.0 for equal, as the API server does.
func sameJSON[T any](a, b T) bool {
	first, errFirst := json.Marshal(a)
	second, errSecond := json.Marshal(b)
	return cmp.Or(errFirst, errSecond) == nil && bytes.Equal(first, second)
}
