package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/opencontainers/go-digest"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/convert/bridge"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

// A Conversion is what a step does to the fields of stored objects, as it is told.
type Conversion struct {
	Rules []release.Rule `json:"rules"`
	// Objects is how many of them change.
	Objects int `json:"objects"`
	// RefusesWrites is set where the CRD takes no write of an object until all are converted.
	RefusesWrites bool `json:"refusesWrites"`
	// Before and After are the first of those, with only its name for metadata.
	Before schema.Object `json:"before,omitempty"`
	After  schema.Object `json:"after,omitempty"`
}

// A Move is the conversion of one CRD's objects, ready to run.
type Move struct {
	// Through is the API version in which objects are read.
	Through  string
	Rules    []release.Rule
	Compiled convert.Rules
	// Served is set where the controller's webhook converts, and there is no bridge.
	Served bool
	// Begun is set where a one-way bridge has converted some objects already.
	Begun *live.OneWayBridge
	// Reversal is set where the rules take a conversion back.
	Reversal *convert.Reversal
}

// RulesFor returns those that an object has yet to go through.
func (m *Move) RulesFor(obj schema.Object) convert.Rules {
	if m.Begun != nil {
		return m.Begun.Remaining(m.Compiled, obj)
	}
	return m.Compiled
}

// ErrInDoubt is about an object that a retreat could not vouch for.
var ErrInDoubt = errors.New("it was written while something had replaced the CRD's bridge, and may hold converted values: " +
	"compare it with the backup, and then remove its annotation " + bridge.DoubtAnnotation)

// convert returns a converted copy of an object, or nil if there is nothing to do.
func (m *Move) convert(obj schema.Object) (schema.Object, error) {
	if _, doubtful, _ := unstructured.NestedFieldNoCopy(obj, "metadata", "annotations", bridge.DoubtAnnotation); doubtful {
		return nil, &convert.Error{Rule: m.Rules[0], Err: ErrInDoubt}
	}
	converted := runtime.DeepCopyJSON(obj)
	moved, err := m.RulesFor(obj).Apply(converted)
	if err == nil && m.Reversal != nil {
		err = m.Reversal.Check(obj, converted)
	}
	if err != nil || !moved || reflect.DeepEqual(converted, obj) {
		return nil, err
	}
	return converted, nil
}

func (m *Move) digest() string {
	rules, _ := json.Marshal(m.Rules) // It has only strings.
	return digest.FromBytes(rules).Encoded()[:16]
}

// Tell sums the move up, given the scan of the objects.
func (m *Move) Tell(tally *scan.Tally, target *live.CRD) *Conversion {
	c := &Conversion{Rules: m.Rules, RefusesWrites: !m.Served}
	if found := tally.Of(scan.Converted); found != nil {
		c.Objects, c.Before = found.Count, runtime.DeepCopyJSON(found.First)
		c.After, _ = m.convert(c.Before) // It was converted once already.
		first := unstructured.Unstructured{Object: c.Before}
		name := schema.Object{"name": first.GetName()}
		if namespace := first.GetNamespace(); namespace != "" {
			name["namespace"] = namespace
		}
		c.Before["metadata"], c.After["metadata"] = name, name
		c.After["apiVersion"] = target.Spec.Group + "/" + cmp.Or(target.LosslessVersion(), m.Through)
	}
	return c
}

// NeedsBridge reports whether the step rewrites the objects in another form.
func (s Step) NeedsBridge() bool { return s.Move != nil && !s.Move.Served }

// GoesOnWith reports whether the step is the very conversion that a bridge stands for.
func (s Step) GoesOnWith(b *bridge.Bridge) bool { return s.NeedsBridge() && s.digest() == b.Conversion }

// NewBridge returns the bridge from a CRD to the step's target. It has no door yet.
func (s Step) NewBridge(from *live.CRD, id string) (*bridge.Bridge, error) {
	state := bridge.State{ID: id, To: s.ID, Conversion: s.digest(), Through: s.Move.Through}
	return bridge.New(from.Definition, s.Target.Definition, convert.Sources(s.Move.Rules), state)
}

// digest covers all that decides what a conversion makes of the objects, and which it backs up. A bridge stores it.
func (s Step) digest() string {
	all := fmt.Sprint(s.ID, s.Target.Summary().SpecHash, s.Move.Through, s.Move.digest(), s.accepted())
	return digest.FromString(all).Encoded()[:16]
}

// A Setback is a conversion that was tried, and taken back. No plan foresees one,
// since admission can judge a converted object only under the bridge. A caller
// that plans again and again passes it on, or writers would be held off each time.
type Setback struct {
	// Finding says what stopped it.
	Finding v1alpha1.Finding
	// rules are those of the conversion. Any release that has the same would fare the same.
	rules string
}

// Setback returns one for the step's conversion.
func (s Step) Setback(format string, args ...any) Setback {
	return Setback{s.Subject().Block(v1alpha1.FindingUnconvertible, format, args...).Finding, s.Move.digest()}
}

// Blocks returns the finding for a step that would meet the same fate.
func (b Setback) Blocks(s Step) (_ Finding, ok bool) {
	f := b.Finding
	f.Version, f.Channel = s.Version.String(), string(s.Channel)
	harm := fmt.Sprintf("objects of %s cannot be written once they are converted", f.CRD)
	if f.Path != "" {
		harm = harmOf(f)
	}
	return Finding{Finding: f, Harm: harm, Remedy: mendConversion}, s.NeedsBridge() && f.CRD == s.CRD && b.rules == s.Move.digest()
}
