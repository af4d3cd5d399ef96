package convert

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// ErrUndated means that an object may or may not have been through a conversion.
var ErrUndated = errors.New("only the release that it is written for tells whether that is done")

// ErrNoPlace means that a converted object has a field which the CRD would prune.
var ErrNoPlace = errors.New("has no place for")

// A Route takes objects of one API version, as people write them, to a CRD.
type Route struct {
	// Rules are those that are due.
	Rules []release.Rule

	rules Rules
	// doubtful are rules that would do harm if they met an object twice, and may have met it.
	doubtful Rules
	end      *schema.Version
}

// NewRoute returns that for objects of a release, which may be zero; or nil if the CRD has no conversions.
func NewRoute(
	history []Dated, from release.Version, version string, target *apiextensionsv1.CustomResourceDefinition,
) (_ *Route, err error) {
	var all, due, doubtful []release.Conversion
	for _, d := range history {
		if d.CRD != target.Name {
			continue
		}
		all = append(all, d.Conversion)
		if d.From != version || d.To != version || d.Behind(from) {
			continue
		}
		stays := func(source fieldpath.Path) bool { return crd.Schema(crd.Version(&target.Spec, version), source) != nil }
		if from.IsZero() && (!Idempotent(d.Rules) || slices.ContainsFunc(Sources(d.Rules), stays)) {
			doubtful = append(doubtful, d.Conversion)
		} else {
			due = append(due, d.Conversion)
		}
	}
	if all == nil {
		return nil, nil
	}
	chain, end := Chain(all, version, func(v string) bool { return v == crd.Storage(&target.Spec) })
	if crd.Version(&target.Spec, end) == nil {
		chain, end = nil, version
	}
	if v := crd.Version(&target.Spec, end); v == nil || !v.Served {
		return nil, fmt.Errorf("%s does not serve %s, and no conversion leads from there to a version that it serves", target.Name, version)
	}
	r := &Route{Rules: RulesOf(append(due, chain...))}
	if r.rules, err = Compile(r.Rules); err != nil {
		return nil, err
	}
	if r.doubtful, err = Compile(RulesOf(doubtful)); err != nil {
		return nil, err
	}
	r.end, err = schema.Compile(target, end)
	return r, err
}

// Convert returns a converted copy of an object, or nil if it stays as it is. With [ErrNoPlace], it returns the copy too.
func (r *Route) Convert(obj schema.Object) (schema.Object, error) {
	for _, rule := range r.doubtful {
		if len(schema.At(rule.From, obj)) > 0 {
			return nil, fmt.Errorf("a rule moves %s to %s, and %w", rule.From, rule.To, ErrUndated)
		}
	}
	converted := runtime.DeepCopyJSON(obj)
	if _, err := r.rules.Apply(converted); err != nil {
		return nil, err
	}
	converted["apiVersion"] = r.end.APIVersion
	lost := pruning.PruneWithOptions(runtime.DeepCopyJSON(converted), r.end.Structure, true,
		structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	if len(lost) > 0 {
		for i, path := range lost {
			lost[i] = "." + strings.TrimPrefix(path, ".")
		}
		return converted, fmt.Errorf("%s %w %s: remove that, or add a rule", r.end.APIVersion, ErrNoPlace, text.List(lost, 5))
	}
	if reflect.DeepEqual(converted, obj) {
		return nil, nil
	}
	return converted, nil
}
