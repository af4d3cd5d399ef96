package planner

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/crdpm/crdpm/internal/admission/gate"
	"github.com/crdpm/crdpm/internal/admission/policy"
	"github.com/crdpm/crdpm/internal/engine/declared"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// gateMemory holds, by export, what is costly to find out about its feature gates.
type gateMemory struct {
	// sites holds a refinedSites, and counts a gateCount.
	sites, counts sync.Map
}

// forgetAllBut drops the exports that have no CrdExtension, since a controller runs for months.
func (m *gateMemory) forgetAllBut(objects declared.Objects) {
	for _, held := range []*sync.Map{&m.sites, &m.counts} {
		for export := range held.Range {
			if objects.Extension(export.(string)) == nil {
				held.Delete(export)
			}
		}
	}
}

// weighGates tells the solver what spec.featureGates would deny of each candidate.
func (x *export) weighGates() error {
	settings := gate.Settings(x.Spec.FeatureGates)
	if len(settings) == 0 || len(x.Candidates) == 0 || x.denied != nil {
		return nil
	}
	var published []release.FeatureGate
	x.denied = map[release.ID][]solver.Denial{}
	for i := range x.Candidates {
		if c := &x.Candidates[i]; c.Channel == release.Experimental {
			published = append(published, c.FeatureGates...)
			x.denied[c.ID] = denials(gate.Sites(c, x.standardOf(c)), settings)
		}
	}
	if err := settings.Check(gate.Names(published)); err != nil {
		return declared.Invalid(x.Name, fmt.Errorf("spec.featureGates: %w", err))
	}
	return nil
}

func (x *export) standardOf(c *release.Candidate) *release.Candidate {
	return x.Candidate(release.ID{Version: c.Version, Channel: release.Standard})
}

func denials(sites []gate.Site, settings gate.Settings) (denied []solver.Denial) {
	for _, s := range sites {
		if by := s.DeniedBy(settings); by != "" {
			denied = append(denied, solver.Denial{Gate: by, CRD: s.CRD, Version: s.Version, Path: s.Path})
		}
	}
	return denied
}

// readGates takes in what the cluster denies of each export now.
func (p *Planner) readGates(ctx context.Context, objects declared.Objects, exports []*export) error {
	for _, x := range exports {
		if x.installed == nil || x.installed.Channel != release.Experimental {
			continue
		}
		policies, err := p.Cluster.Policies(ctx, x.Name)
		if kube.LacksRights(err) && !reportsClosedGate(objects.Extension(x.Name)) {
			continue // Most who may not read policies have no gates, and need not be stopped.
		}
		if err == nil {
			x.gatesInForce, err = gate.InForce(x.Name, policies)
		}
		if err != nil && x.fault == nil {
			return plan.FaultOf(x.Name, err)
		}
		if r := x.gatesInForce; r != nil {
			x.installed.Denied = denials(r.Sites, r.Settings)
		}
	}
	return nil
}

func reportsClosedGate(extension *v1alpha1.CrdExtension) bool {
	return extension != nil && extension.Status.FeatureGates != nil &&
		slices.ContainsFunc(extension.Status.FeatureGates.Gates, func(g v1alpha1.GateStatus) bool { return !g.Open })
}

// gatePolicy returns the policy and binding that the export's closed gates call for, if any.
// It holds the export if the server could not keep them closed.
func (d *draft) gatePolicy(ctx context.Context, x *export, c *release.Candidate) ([]policy.Object, error) {
	if c.Channel != release.Experimental || !slices.Contains(slices.Collect(maps.Values(x.Spec.FeatureGates)), false) {
		return nil, nil
	}
	record, err := d.gateRecord(ctx, x, c, d.after)
	if err != nil {
		return nil, err
	}
	objects, err := record.Policy(x.Name)
	if err != nil || len(objects) == 0 {
		return nil, err
	}
	if has, err := d.planner.Cluster.HasPolicies(ctx); has || err != nil {
		return objects, err
	}
	return nil, d.hold(x, x.about(c.ID, ""), v1alpha1.FindingRefused, solver.Obstacle{
		Reason: "a closed feature gate takes an admission policy, and this API server has none",
		Remedy: "use Kubernetes 1.30 or later, or close no gate in spec.featureGates",
	})
}

// refinedSites are those of one release, kept because they take a download and every schema.
type refinedSites struct {
	digest          string
	coarse, refined []gate.Site
}

// gateRecord describes the gates of an experimental candidate, by its CRDs in the view.
func (d *draft) gateRecord(ctx context.Context, x *export, c *release.Candidate, v live.View) (*gate.Record, error) {
	record := &gate.Record{Source: x.Spec.Source, Gates: gate.Names(c.FeatureGates), Settings: x.Spec.FeatureGates}
	coarse := gate.Sites(c, x.standardOf(c))
	kept, _ := d.planner.gates.sites.Load(x.Name)
	if known, ok := kept.(refinedSites); ok && known.digest == c.Digest && reflect.DeepEqual(known.coarse, coarse) {
		record.Sites = known.refined
		return record, nil
	}
	standard := map[string]*live.Definition{}
	if counterpart := x.standardOf(c); counterpart != nil {
		b, err := x.pull(ctx, counterpart.ID)
		if err != nil {
			return nil, err
		}
		for _, def := range b.CRDs {
			standard[def.Name] = def.CustomResourceDefinition
		}
	}
	// What is only observed may have drifted or be partly there, and is no ground for a later policy.
	whole := true
	for _, published := range c.CRDs {
		now := v[published.Name]
		if whole = whole && now != nil && now.HasSpecOf(&published); now == nil {
			continue
		}
		sites, err := gate.Refine(coarse, now.Definition, standard[published.Name])
		if err != nil {
			return nil, err
		}
		record.Sites = append(record.Sites, sites...)
	}
	if whole {
		d.planner.gates.sites.Store(x.Name, refinedSites{c.Digest, coarse, record.Sites})
	}
	return record, nil
}
