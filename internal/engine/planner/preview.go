package planner

import (
	"context"
	"slices"

	"github.com/crdpm/crdpm/internal/engine/declared"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// Preview is the plan that there would be if a CrdExtension asked for the release
// of its spec.preview, and for nobody's approval. It stands in for its namesake among the objects.
func (p *Planner) Preview(ctx context.Context, objects declared.Objects, extension v1alpha1.CrdExtension) (_ *plan.Plan, err error) {
	if extension.Spec, err = kinds.Previewed(extension.Spec); err != nil {
		return nil, declared.Invalid(extension.Name, err)
	}
	extension.Spec.Mode, extension.Spec.Suspend = v1alpha1.ModeManage, false
	if err := (declared.Objects{Extensions: []v1alpha1.CrdExtension{extension}}).Validate(); err != nil {
		return nil, err
	}
	objects.Extensions = slices.DeleteFunc(slices.Clone(objects.Extensions), func(e v1alpha1.CrdExtension) bool { return e.Name == extension.Name })
	objects.Extensions, objects.Focus = append(objects.Extensions, extension), []string{extension.Name}
	d, err := p.draftFrom(ctx, p.Sources, objects, plan.Lessons{})
	if err != nil {
		return nil, err
	}
	return d.Plan, nil
}
