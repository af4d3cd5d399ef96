package scan

import (
	"context"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// A pauseCheck finds the objects whose status the fence refuses even as it is. A fence
// means to refuse only what is new, but no server's ratcheting covers every value.
type pauseCheck struct {
	unfenced, fenced *schema.Version
	ratcheting       Ratcheting
}

func inStatus(p fieldpath.Path) bool { return len(p) > 0 && p[0] == fieldpath.Field("status") }

// addPauseChecks has each view look for them, if the fence reaches into the status.
func (s *Scan) addPauseChecks(live *apiextensionsv1.CustomResourceDefinition, ratcheting Ratcheting) (err error) {
	if !slices.ContainsFunc(s.Hazards, inStatus) {
		return nil
	}
	fenced := *live
	if fenced.Spec.Versions, err = ratcheting.Fence(live, s.Hazards); err != nil {
		return err
	}
	for _, v := range s.Views {
		p := pauseCheck{ratcheting: ratcheting}
		if p.unfenced, err = schema.Compile(live, v.Version); err != nil {
			return err
		}
		if p.fenced, err = schema.Compile(&fenced, v.Version); err != nil {
			return err
		}
		if p.fenced.HasStatus() {
			v.pauseChecks = append(v.pauseChecks, p)
		}
	}
	return nil
}

func (p pauseCheck) find(ctx context.Context, obj schema.Object) (hits []Hit) {
	refusals := func(v *schema.Version) field.ErrorList {
		if p.ratcheting == RatchetsAll {
			return v.ValidateUpdate(ctx, obj, obj)
		}
		return v.ValidateStatus(ctx, obj)
	}
	errs := refusals(p.fenced)
	if len(errs) == 0 || len(refusals(p.unfenced)) > 0 {
		return nil
	}
	for _, err := range errs {
		if at := schema.Locate(p.fenced.Structure, obj, schema.FieldOf(err)).Path; inStatus(at) {
			hits = append(hits, Hit{Type: v1alpha1.FindingStatusPaused, Path: at})
		}
	}
	return hits
}
