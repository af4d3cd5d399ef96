package cluster

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/opencontainers/go-digest"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/diff"
	"github.com/crdpm/crdpm/pkg/release"
)

// A Conversion is what a step does to the fields of stored objects.
type Conversion struct {
	Rules []release.Rule `json:"rules"`
	// Objects is how many of them change.
	Objects int `json:"objects"`
	// RefusesWrites is set where the CRD takes no write of an object until all are converted.
	RefusesWrites bool `json:"refusesWrites"`
	// Before and After are the first of those, with only its name for metadata.
	Before map[string]any `json:"before,omitempty"`
	After  map[string]any `json:"after,omitempty"`
}

// A move is the conversion of one CRD's objects.
type move struct {
	// Through is the API version in which objects are read.
	Through string
	Rules   []release.Rule

	compiled convert.Rules
	// served is set where the webhook converts, and there is no bridge.
	served bool
	// begun is set where a one-way bridge has converted some objects already.
	begun *oneWayBridge
}

// planMove gives an Update the move that it needs, if any.
func (x *export) planMove(s *Step) (findings []v1alpha1.Finding, err error) {
	m := &move{served: servesOld(s.target.definition)}
	if s.before.oneWay() {
		if m.begun = s.before.oneWayBridge(); m.begun == nil {
			return nil, fmt.Errorf("CRD %s is in the middle of a conversion that a newer crdpm began: upgrade this one", s.CRD)
		}
		m.Through, m.Rules = m.begun.Through, m.begun.Rules
		s.Changes = nil // They would be those from the bridge, which nobody published.
		if s.before.marks.ID != s.ID || crd.Webhook(&s.target.Spec) != nil {
			return s.block(v1alpha1.FindingRefused,
				"%s is in the middle of its conversion to %s, which has to be finished as it was begun", s.CRD, s.before.marks.ID), nil
		}
	} else {
		s.conversions, m.Through = x.historyOf(s.CRD, s.Version).due(s.before, s.target, s.From.Version)
		if crd.Webhook(&s.target.Spec) != nil && len(s.conversions) > 0 && s.conversions[0].From == s.conversions[0].To {
			findings = s.subject().warn(v1alpha1.FindingNotAllowed,
				"no field of %s is moved within %s, since that cannot be done behind a conversion webhook", s.CRD, s.conversions[0].From)
			s.conversions = slices.DeleteFunc(s.conversions, func(c release.Conversion) bool {
				return c.From == c.To && crd.Version(&s.before.Spec, c.From) != nil
			})
		}
		if crd.Webhook(&s.target.Spec) != nil && !m.served {
			s.conversions = nil
		}
		if m.Rules = convert.RulesOf(s.conversions); len(m.Rules) == 0 {
			return findings, nil
		}
		if err := x.checkRules(s, m.Through); err != nil {
			return s.block(v1alpha1.FindingNotAllowed, "a rule of spec.conversions does not fit %s: %v", s.CRD, err), nil
		}
		s.Changes = diff.CompareConverted([]bundle.CRD{{CustomResourceDefinition: s.before.definition}},
			[]bundle.CRD{{CustomResourceDefinition: s.target.definition}}, s.conversions)
		if !crd.Version(&s.before.Spec, m.Through).Served {
			m.Through = losslessVersion(s.before)
		}
	}
	if err := m.compile(); err != nil {
		return s.block(v1alpha1.FindingRefused, "the objects of %s cannot be converted: %v", s.CRD, err), nil
	}
	s.move = m
	if s.needsBridge() {
		retire(s.target.definition, retiredBridge)
	}
	return findings, nil
}

func (m *move) compile() (err error) {
	if m.Through == "" {
		return scan.ErrUnreadable
	}
	m.compiled, err = convert.Compile(m.Rules)
	return err
}

// rulesFor returns the rules that an object has yet to go through.
func (m *move) rulesFor(obj schema.Object) convert.Rules {
	if m.begun != nil {
		return m.begun.remaining(m.compiled, obj)
	}
	return m.compiled
}

// convert returns a converted copy of an object, or nil if there is nothing to do.
func (m *move) convert(obj schema.Object) (schema.Object, error) {
	converted := runtime.DeepCopyJSON(obj)
	if moved, err := m.rulesFor(obj).Apply(converted); err != nil || !moved || reflect.DeepEqual(converted, obj) {
		return nil, err
	}
	return converted, nil
}

func (m *move) rulesDigest() string {
	rules, _ := json.Marshal(m.Rules) // It has only strings.
	return digest.FromBytes(rules).Encoded()[:16]
}

// digest covers all that decides what a step's conversion makes of the objects, and which it backs up.
func (s *Step) digest() string {
	accepted := acceptedFor(s.target, s.export.accept)
	return digest.FromString(fmt.Sprint(s.ID, s.target.summary().SpecHash, s.move.Through, s.move.rulesDigest(), accepted)).Encoded()[:16]
}

// union returns the schema that holds objects before and after.
func (m *move) union(live, target *liveCRD) *apiextensionsv1.JSONSchemaProps {
	union := convert.Union(convert.Schemas(live.definition, m.Through), convert.Schemas(target.definition, ""), convert.Sources(m.Rules))
	if live.Spec.PreserveUnknownFields {
		union.XPreserveUnknownFields = new(true)
	}
	return union
}

// inspection returns that of a step which has the move.
func (m *move) inspection(live, target *liveCRD, accept []acceptance, ratcheting scan.Ratcheting) (*inspection, error) {
	converted, err := scan.NewConverted(scan.Conversion{
		Through:  m.Through,
		Union:    m.union(live, target),
		Convert:  m.convert,
		Lossless: m.served,
	}, target.definition, ratcheting)
	if err != nil {
		return nil, err
	}
	in := &inspection{Scan: converted, live: live, target: target, accepted: acceptedFor(target, accept), move: m}
	if m.served {
		// Each version that stays must also keep what it has.
		plain, err := scan.New(live.definition, target.definition, ratcheting)
		if err != nil {
			return nil, err
		}
		in.Views = append(in.Views, plain.Views...)
		in.Hazards = plain.Hazards
	}
	return in, nil
}

// tell sums up the move for a plan.
func (m *move) tell(tally *scan.Tally, target *liveCRD) *Conversion {
	c := &Conversion{Rules: m.Rules, RefusesWrites: !m.served}
	if found := tally.Of(scan.Converted); found != nil {
		c.Objects, c.Before = found.Count, runtime.DeepCopyJSON(found.First)
		c.After, _ = m.convert(c.Before) // It was converted once already.
		object := unstructured.Unstructured{Object: c.Before}
		name := schema.Object{"name": object.GetName()}
		if namespace := object.GetNamespace(); namespace != "" {
			name["namespace"] = namespace
		}
		c.Before["metadata"], c.After["metadata"] = name, name
		c.After["apiVersion"] = target.Spec.Group + "/" + cmp.Or(losslessVersion(target), m.Through)
	}
	return c
}
