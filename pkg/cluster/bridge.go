package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/crd"
	"github.com/crdpm/crdpm/internal/fence"
	"github.com/crdpm/crdpm/internal/jsonpatch"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// maxCrossings bounds how often the objects are gone through, while writers keep adding old ones.
const maxCrossings = 5

func (s *Step) needsBridge() bool { return s.move != nil && !s.move.served }

// bridge returns the CRD under which a step's objects are converted. Every
// version holds both the old and the new fields, clients keep the versions that
// they have, and the marks are the target's: from here on the only way is forward.
func (s *Step) bridge(live *liveCRD, fenced []fieldpath.Path) (*liveCRD, error) {
	def := *s.target.definition
	def.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.NoneConverter}
	def.Spec.Versions = slices.Clone(def.Spec.Versions)
	union := &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: s.move.union(live, s.target)}
	for i := range def.Spec.Versions {
		v := &def.Spec.Versions[i]
		storage := v.Storage
		v.Served = false
		if crd.Version(&live.Spec, v.Name) != nil {
			*v = *crd.Version(&live.Spec, v.Name)
		}
		v.Storage, v.Schema = storage, union
	}
	state, err := json.Marshal(s.move)
	if err != nil {
		return nil, err
	}
	def.Annotations = overlay(def.Annotations, map[string]string{bridgeAnnotation: string(state)})
	if def.Spec.Versions, err = fence.Raise(&def, fenced); err != nil {
		return nil, err
	}
	bridge := newLiveCRD(&def, s.target.marks)
	bridge.definition = &def // It is written with its fence.
	return bridge, nil
}

// apart returns the hazards that can be fenced while the rules are still writing.
func (in *inspection) apart() []fieldpath.Path {
	destinations := convert.Destinations(in.move.Rules)
	return only(in.Hazards, func(p fieldpath.Path) bool { return !convert.Overlaps(p, destinations) })
}

// cross converts the objects of a step's CRD under a bridge, and leaves the step to be taken from there.
func (e *Engine) cross(ctx context.Context, s *Step) (backups []string, err error) {
	in, live := s.inspection, s.before
	bridge, err := s.bridge(live, in.apart())
	if err != nil {
		return nil, err
	}
	if err := e.storeDefaults(ctx, live, in); err != nil {
		return nil, err
	}
	for range maxCrossings {
		if live, err = e.write(ctx, live, bridge); err == nil {
			// A request from before the bridge would prune the new fields of an object that it met converted.
			live, err = e.holdBack(ctx, live, in.apart())
		}
		if err != nil {
			return backups, err
		}
		location, err := e.secure(ctx, in)
		if location != "" {
			backups = append(backups, location)
		}
		if err == nil {
			err = e.convertAll(ctx, live, in)
		}
		if err == nil && len(in.apart()) < len(in.Hazards) {
			live, err = e.holdBack(ctx, live, in.Hazards)
		}
		if err != nil {
			return backups, err
		}

		tally, err := e.look(ctx, in, nil)
		if err != nil {
			return backups, err
		}
		if tally.Of(scan.Converted) == nil {
			return backups, e.leaveBridge(ctx, s, live)
		}
	}
	return backups, fmt.Errorf("objects of %s keep being written in their old form; the next run carries on with their conversion", s.CRD)
}

// storeDefaults writes every object if a moved field has a default. The bridge
// cannot have it, so an object stored before it came would lose the value that it reads with.
func (e *Engine) storeDefaults(ctx context.Context, live *liveCRD, in *inspection) error {
	m := in.move
	defaulted := func(source fieldpath.Path) bool {
		for ; len(source) > 0; source = source[:len(source)-1] {
			if field := crd.Schema(crd.Version(&live.Spec, m.Through), source); field != nil && field.Default != nil {
				return true
			}
		}
		return false
	}
	if !slices.ContainsFunc(convert.Sources(m.Rules), defaulted) {
		return nil
	}
	r := &rewriter{collection: e.collection(live.definition, m.Through), all: true}
	if err := r.each(ctx, Convert, acceptMetadata, r.rewrite); err != nil {
		return err
	}
	return in.refused(r)
}

// holdBack returns once no request can write at the paths, or by an earlier schema.
func (e *Engine) holdBack(ctx context.Context, live *liveCRD, paths []fieldpath.Path) (*liveCRD, error) {
	live, err := e.raiseFence(ctx, live, paths)
	if err == nil {
		err = e.settle(ctx, live)
	}
	return live, err
}

// leaveBridge notes that every object was written in the storage version, which spares the migration a drain.
func (e *Engine) leaveBridge(ctx context.Context, s *Step, bridge *liveCRD) (err error) {
	if stored := []string{crd.Storage(&bridge.Spec)}; !slices.Equal(bridge.Status.StoredVersions, stored) {
		if bridge, err = e.patchStatus(ctx, bridge, jsonpatch.Set("/status/storedVersions", stored)); err != nil {
			return err
		}
	}
	target, _ := compose(s.published, bridge, s.target.marks, nil)
	s.before, s.target = bridge, newLiveCRD(target, s.target.marks)
	return nil
}

// crossAll converts the objects of the steps that need it, side by side so that they share their drains.
func (e *Engine) crossAll(ctx context.Context, plan *Plan, steps []*Step) error {
	var mu sync.Mutex
	return parallel.Each(ctx, crdsAtOnce, only(steps, (*Step).needsBridge), func(ctx context.Context, s *Step) error {
		backups, err := e.cross(ctx, s)
		mu.Lock()
		defer mu.Unlock()
		plan.Backups = append(plan.Backups, backups...)
		return err
	})
}
