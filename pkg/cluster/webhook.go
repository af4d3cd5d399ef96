package cluster

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/crdpm/crdpm/internal/crd"
	"github.com/crdpm/crdpm/internal/jsonpatch"
	"github.com/crdpm/crdpm/internal/scan"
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
	def := *s.target.definition
	def.Spec.Versions = slices.Clone(def.Spec.Versions)
	for i := range def.Spec.Versions {
		v := &def.Spec.Versions[i]
		v.Storage = v.Name == from.Name
		v.Served = v.Served || v.Storage && from.Served
	}
	return newLiveCRD(&def, s.target.marks)
}

// entrustToWebhook writes the target once the webhook converts to its storage version.
func (e *Engine) entrustToWebhook(ctx context.Context, live, target *liveCRD) (*liveCRD, error) {
	if storage := crd.Version(&target.Spec, crd.Storage(&target.Spec)); storage.Served {
		if err := e.collection(live.definition, storage.Name).eachPage(ctx, acceptMetadata, func(*page) error { return nil }); err != nil {
			return nil, fmt.Errorf("objects stay stored as %s until the next run finds them converted: %w", crd.Storage(&live.Spec), err)
		}
	}
	// A request from before the webhook would read an object of the new storage version unconverted.
	if err := e.drain(ctx); err != nil {
		return nil, err
	}
	written, err := e.write(ctx, live, target)
	if err != nil {
		return nil, err
	}
	served, err := e.awaitServed(ctx, []*liveCRD{written})
	if err != nil {
		return nil, err
	}
	return served[0], nil
}

// outliveWebhook rewrites the objects of a CRD while its conversion webhook is
// still there, if the step drops it.
func (e *Engine) outliveWebhook(ctx context.Context, s *Step) (err error) {
	base, dropped := scan.Base(s.before.definition, s.target.definition)
	if !dropped || slices.Equal(s.before.Status.StoredVersions, []string{base}) {
		return nil
	}
	versions := slices.Clone(s.before.Spec.Versions)
	for i := range versions {
		versions[i].Storage = versions[i].Name == base
	}
	if !equality.Semantic.DeepEqual(versions, s.before.stored.Spec.Versions) {
		if s.before, err = e.patch(ctx, s.before, jsonpatch.Set("/spec/versions", versions)); err != nil {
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
