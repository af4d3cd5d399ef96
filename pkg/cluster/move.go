package cluster

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/crd"
	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/diff"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

const (
	// bridgeAnnotation is on a CRD whose objects are being converted, and holds a move.
	bridgeAnnotation = "crdpm.dev/bridge"
	// convertedAnnotation is on an object, where the rules would do harm if they
	// met it again. It names the move, and the status if that is yet to be written.
	// The migration removes it.
	convertedAnnotation = "crdpm.dev/converted"

	moveFormat = 1
)

// A Conversion is what a step does to the fields of stored objects.
type Conversion struct {
	Rules []release.Rule `json:"rules"`
	// Objects is how many of them change.
	Objects int `json:"objects"`
	// Before and After are the first of those, with only its name for metadata.
	Before map[string]any `json:"before,omitempty"`
	After  map[string]any `json:"after,omitempty"`
}

// A move is the conversion of one CRD's objects. It is stored on the bridge, so
// that the run which finishes it goes by the same rules.
type move struct {
	Format int `json:"format"`
	// ID tells it from earlier moves of the same objects.
	ID string `json:"id"`
	// From is the release that the objects are from, if that is known.
	From release.Version `json:"from,omitzero"`
	// Through is the API version in which objects are read and written.
	Through string         `json:"through"`
	Rules   []release.Rule `json:"rules"`

	// all are the rules, and ofStatus those within the status.
	all, ofStatus convert.Rules
	// served is set where the webhook converts, and there is no bridge.
	served bool
}

func (l *liveCRD) bridged() bool { return l.Annotations[bridgeAnnotation] != "" }

// usable returns what clients can count on. A bridge has the marks of its
// target, but until it is down the export is at the release that it leads from.
func (v view) usable(in *solver.Installed) *solver.Installed {
	if in == nil {
		return nil
	}
	usable := *in
	for _, installed := range in.CRDs {
		var m move
		if live := v[installed.Name]; live != nil && live.bridged() &&
			json.Unmarshal([]byte(live.Annotations[bridgeAnnotation]), &m) == nil && !m.From.IsZero() {
			usable.Version = m.From
		}
	}
	return &usable
}

// planMove gives an Update the move that it needs, if any.
func (x *export) planMove(s *Step) (findings []v1alpha1.Finding, err error) {
	m := &move{Format: moveFormat, served: servesOld(s.target.definition)}
	if s.before.bridged() {
		if err := json.Unmarshal([]byte(s.before.Annotations[bridgeAnnotation]), m); err != nil || m.Format != moveFormat {
			return nil, fmt.Errorf("CRD %s is in the middle of a conversion that a newer crdpm began: upgrade this one", s.CRD)
		}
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
		m.From, m.ID = s.From.Version, fmt.Sprint(s.Version, "-", s.target.marks.revision)
	}
	if s.before.bridged() {
		s.Changes = nil // They would be those from the bridge, which nobody published.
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
	if m.all, err = convert.Compile(m.Rules); err != nil {
		return err
	}
	into, outOf := m.crossesStatus()
	if !m.served && (into && outOf || (into || outOf) && !convert.Idempotent(m.Rules)) {
		return fmt.Errorf("status and the rest of an object are written one after the other, so rules may move fields between them only one way, " +
			"and only if no rule writes where another reads")
	}
	m.ofStatus = slices.DeleteFunc(slices.Clone(m.all), func(r convert.Rule) bool { return r.From[0] != ".status" })
	return nil
}

func (m *move) crossesStatus() (into, outOf bool) {
	for _, r := range m.Rules {
		from, to := r.From[0] == ".status", r.To[0] == ".status"
		into, outOf = into || to && !from, outOf || from && !to
	}
	return into, outOf
}

// convert returns a converted copy of an object, or nil if there is nothing left to do.
func (m *move) convert(obj schema.Object) (schema.Object, error) {
	rules := m.all
	id, status, _ := strings.Cut((&unstructured.Unstructured{Object: obj}).GetAnnotations()[convertedAnnotation], " ")
	if id == m.ID && status != hashOfStatus(obj) {
		return nil, nil
	} else if id == m.ID {
		rules = m.ofStatus
	}
	converted := runtime.DeepCopyJSON(obj)
	if moved, err := rules.Apply(converted); err != nil || !moved || reflect.DeepEqual(converted, obj) {
		return nil, err
	}
	return converted, nil
}

func hashOfStatus(obj schema.Object) string {
	data, _ := json.Marshal(obj["status"]) // It came from JSON.
	return digest.FromBytes(data).Encoded()[:16]
}

// union returns the schema that holds objects before and after.
func (m *move) union(live, target *liveCRD) *apiextensionsv1.JSONSchemaProps {
	schemas := func(l *liveCRD, first string) (all []*apiextensionsv1.JSONSchemaProps) {
		for _, v := range l.Spec.Versions {
			switch {
			case v.Schema == nil || v.Schema.OpenAPIV3Schema == nil:
				all = append(all, &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)})
			case v.Name == first:
				all = slices.Insert(all, 0, v.Schema.OpenAPIV3Schema)
			case v.Served || v.Storage || l == live && slices.Contains(l.Status.StoredVersions, v.Name):
				all = append(all, v.Schema.OpenAPIV3Schema)
			}
		}
		return all
	}
	union := convert.Union(schemas(live, m.Through), schemas(target, ""), convert.Sources(m.Rules))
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
	c := &Conversion{Rules: m.Rules}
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
