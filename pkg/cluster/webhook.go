package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/convert/webhook"
	"github.com/crdpm/crdpm/internal/jsonpatch"
	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/schema/crd"
)

// beforeWebhook returns what to write first, if the step moves storage behind a
// conversion webhook that has yet to prove itself: the target, but with the old
// storage version still stored and served. Objects then stay usable through it
// however long the webhook takes to come up. Otherwise it returns nil.
func beforeWebhook(s *Step) *liveCRD {
	if s.before == nil || crd.Webhook(&s.target.Spec) == nil {
		return nil
	}
	from := crd.Version(&s.before.Spec, crd.Storage(&s.before.Spec))
	to := crd.Storage(&s.target.Spec)
	// The scan has listed the objects through a webhook that is in place. The controller's may
	// still have new rules, or have been put there by a run that ended before its drain did.
	served := crd.Version(&s.before.Spec, to)
	proven := crd.Webhook(&s.before.Spec) != nil && served != nil && served.Served && !servesOld(s.target.definition)
	if from.Name == to || proven {
		return nil
	}
	def := webhook.StoringAs(s.target.definition, from.Name)
	if v := crd.Version(&def.Spec, from.Name); v != nil && from.Served {
		v.Served = true
	}
	return newLiveCRD(def, s.target.marks)
}

// entrustToWebhook writes the target once the webhook converts every object to its storage version, whole.
func (e *Engine) entrustToWebhook(ctx context.Context, live, target *liveCRD) (*liveCRD, error) {
	// A request from before the webhook would read an object of the new storage version unconverted.
	if err := e.drain(ctx); err != nil {
		return nil, err
	}
	if err := e.listWhole(ctx, target); err != nil {
		return nil, fmt.Errorf("objects stay stored as %s until the next run finds them converted: %w", crd.Storage(&live.Spec), err)
	}
	written, err := e.write(ctx, live, target)
	if err != nil {
		return nil, err
	}
	served, err := e.awaitServed(ctx, []*liveCRD{written})
	if err != nil {
		return nil, err
	}
	if !servesOld(target.definition) {
		return served[0], nil
	}
	// No webhook sees a write in the storage version, so one may have come after
	// the list. That object is safe only while its version is the one that is stored.
	if err = e.listWhole(ctx, target); errors.Is(err, errPartial) || errors.Is(err, ErrWebhook) {
		_, undoing := e.patch(ctx, served[0], jsonpatch.Set("/spec", live.Spec))
		return nil, cmp.Or(undoing, err)
	}
	return served[0], err
}

// errPartial makes a plan stale: a new one finds the same object, and says what to do.
var errPartial = fmt.Errorf("%w, and is now too large to convert", ErrStale)

// listWhole fails unless each object can be read whole through the target's storage version, if that is served.
func (e *Engine) listWhole(ctx context.Context, target *liveCRD) error {
	storage := crd.Version(&target.Spec, crd.Storage(&target.Spec))
	if !storage.Served {
		return nil
	}
	return e.collection(target.definition, storage.Name).eachPage(ctx, acceptMetadata, func(p *page) error {
		for _, item := range p.Items {
			var obj schema.Object
			if err := json.Unmarshal(item, &obj); err != nil {
				return err
			} else if servesOld(target.definition) && convert.IsPartial(obj) {
				return fmt.Errorf("%s of %s %w", schema.NameOf(obj), target.Name, errPartial)
			}
		}
		return nil
	})
}

// outliveWebhook rewrites the objects of a CRD while its conversion webhook is
// still there, if the step drops it.
func (e *Engine) outliveWebhook(ctx context.Context, s *Step) (err error) {
	base, dropped := scan.Base(s.before.definition, s.target.definition)
	if !dropped || slices.Equal(s.before.Status.StoredVersions, []string{base}) {
		return nil
	}
	spec := webhook.StoringAs(s.before.definition, base).Spec
	if !equality.Semantic.DeepEqual(spec.Versions, s.before.stored.Spec.Versions) {
		if s.before, err = e.patch(ctx, s.before, jsonpatch.Set("/spec", spec)); err != nil {
			return err
		}
	}
	if err := e.settle(ctx, s.before); err != nil {
		return err
	}
	m, _ := s.before.migration()
	if s.before, err = e.migrate(ctx, s.before, s.export.accept, &m); err == nil && !m.Done {
		return fmt.Errorf("%s needs its conversion webhook until its objects are migrated: %s", s.CRD, m.Message)
	}
	return err
}
