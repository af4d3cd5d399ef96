package scan

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// A validityCheck validates objects as a served version of the target would.
type validityCheck struct {
	// storage prunes and defaults an object before now sees it.
	storage, now *schema.Version
	// before are live versions. A complaint that all of them make is no news, unless there are none.
	before     []*schema.Version
	ratcheting Ratcheting
}

func (c *validityCheck) find(ctx context.Context, obj schema.Object) []Hit {
	stored := copyContent(obj)
	_ = c.storage.Prune(stored) // A pruneCheck reports that.
	c.storage.Default(stored)
	hits := validationHits(ctx, c.now, stored, c.ratcheting)
	if len(hits) == 0 || c.before == nil {
		return hits
	}
	var earlier [][]Hit
	for _, old := range c.before {
		earlier = append(earlier, validationHits(ctx, old, copyContent(obj), c.ratcheting))
	}
	return slices.DeleteFunc(hits, func(hit Hit) bool {
		return !slices.ContainsFunc(earlier, func(old []Hit) bool {
			return !slices.ContainsFunc(old, func(h Hit) bool { return h.Type == hit.Type && slices.Equal(h.Path, hit.Path) })
		})
	})
}

// validationHits asks a version whether it would create obj anew, and whether it
// would let a label be added or its status be written. It modifies obj.
func validationHits(ctx context.Context, v *schema.Version, obj schema.Object, ratcheting Ratcheting) (hits []Hit) {
	obj["apiVersion"] = v.APIVersion
	_ = v.Prune(obj) // A pruneCheck reports that.
	written := copyContent(obj)
	v.Default(written)
	metadata, _ := obj["metadata"].(schema.Object)
	metadata = maps.Clone(metadata)
	metadata["labels"] = schema.Object{"crdpm.dev/probe": "changed"}
	written["metadata"] = metadata

	invalid := v1alpha1.FindingInvalid
	if ratcheting == RatchetsNothing {
		invalid = v1alpha1.FindingUnwritable
	}
	note := func(typ v1alpha1.FindingType, errs field.ErrorList) {
		for _, err := range errs {
			if schema.IsConsequence(err) {
				continue
			}
			hit := Hit{Type: typ, Detail: reasonOf(err)}
			at := schema.Locate(v.Structure, written, schema.FieldOf(err))
			hit.Path = at.Path
			if err.Type == field.ErrorTypeTypeInvalid && at.Node != nil && !schema.Fits(at.Node, at.Value) {
				hit.Type = v1alpha1.FindingMistyped
			}
			hits = append(hits, hit)
		}
	}
	note(invalid, v.Validate(ctx, written))
	// Only a rule about updates can refuse one where the object is otherwise valid.
	if len(hits) > 0 || v.HasTransitions() {
		note(v1alpha1.FindingUnwritable, v.ValidateUpdate(ctx, written, obj))
		note(v1alpha1.FindingUnwritable, ratcheting.frozenStatus(ctx, v, written))
	}
	return hits
}

func reasonOf(err *field.Error) string {
	if _, reason, found := strings.Cut(err.Detail, " in body "); found {
		return reason
	}
	if err.Detail == "" {
		return strings.ToLower(err.Type.String())
	}
	return err.Detail
}
