package scan

import (
	"errors"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// Converted is the type of the hit on an object that a conversion changes. It does no harm.
const Converted v1alpha1.FindingType = "Converted"

// A Conversion is what happens to objects on their way to a target.
type Conversion struct {
	// Through is the live version in which they are read.
	Through string
	// Union is a schema that holds them before and after.
	Union *apiextensionsv1.JSONSchemaProps
	// Convert returns a converted copy, or nil if there is nothing to do.
	Convert func(schema.Object) (schema.Object, error)
	// Lossless is set where a webhook keeps what the target has no place for.
	Lossless bool
}

// NewConverted works out the scan that judges objects as they will be after a conversion.
func NewConverted(c Conversion, target *apiextensionsv1.CustomResourceDefinition, ratcheting Ratcheting) (*Scan, error) {
	hub := *crd.Version(&target.Spec, crd.Storage(&target.Spec))
	before, after := *target, *target
	after.Spec.Conversion = nil
	if c.Lossless {
		after.Spec.Versions = []version{hub}
	}
	hub.Served = true
	hub.Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: c.Union}
	before.Spec.Conversion = nil
	before.Spec.Versions = []version{hub}
	before.Status.StoredVersions = nil

	s, err := New(&before, &after, ratcheting)
	if err != nil {
		return nil, err
	}
	// A rule can write anything, so no comparison of schemas rules a check out.
	b := &builder{old: newSide(&before), now: newSide(&after)}
	v := &View{Version: c.Through, convert: c.Convert, stored: []*schema.Version{b.compile(b.old, b.old.versions[0])}}
	if len(s.Views) > 0 {
		v.defaults = s.Views[0].defaults
	}
	for _, now := range b.now.versions {
		if (now.Served || now.Storage) && !c.Lossless {
			v.pruneChecks = append(v.pruneChecks, pruneCheck{now: b.compile(b.now, now)})
		}
		if now.Served {
			v.validityChecks = append(v.validityChecks, validityCheck{
				now:        b.compile(b.now, now),
				storage:    b.compile(b.now, b.now.version(hub.Name)),
				ratcheting: ratcheting,
			})
		}
	}
	s.Views = []*View{v}
	if c.Lossless {
		s.Hazards = nil
	}
	return s, b.err
}

// converted returns the object to judge, which is nil where a rule fails on it.
func (v *View) converted(obj schema.Object) (schema.Object, []Hit) {
	if v.convert == nil {
		return obj, nil
	}
	converted, err := v.convert(obj)
	if failure, ok := errors.AsType[*convert.Error](err); ok {
		return nil, []Hit{{v1alpha1.FindingUnconvertible, slices.Clone(failure.Rule.From), failure.Error()}}
	}
	if converted == nil {
		return obj, nil
	}
	return converted, []Hit{{Type: Converted}}
}
