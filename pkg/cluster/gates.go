package cluster

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/crdpm/crdpm/internal/admission/gate"
	"github.com/crdpm/crdpm/internal/admission/policy"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// weighGates tells the solver what spec.featureGates would deny of each candidate.
func (x *export) weighGates() error {
	settings := gate.Settings(x.spec.FeatureGates)
	if len(settings) == 0 || len(x.Candidates) == 0 || x.Denied != nil {
		return nil
	}
	var published []release.FeatureGate
	x.Denied = map[release.ID][]solver.Denial{}
	for i := range x.Candidates {
		if c := &x.Candidates[i]; c.Channel == release.Experimental {
			published = append(published, c.FeatureGates...)
			x.Denied[c.ID] = denials(x.sitesOf(c), settings)
		}
	}
	if err := settings.Check(gate.Names(published)); err != nil {
		return fmt.Errorf("CrdExtension %s is %w: spec.featureGates: %w", x.Name, ErrInvalid, err)
	}
	return nil
}

func (x *export) standardOf(c *release.Candidate) *release.Candidate {
	return x.candidate(release.ID{Version: c.Version, Channel: release.Standard})
}

func (x *export) sitesOf(c *release.Candidate) []gate.Site { return gate.Sites(c, x.standardOf(c)) }

func denials(sites []gate.Site, settings gate.Settings) (denied []solver.Denial) {
	for _, s := range sites {
		if by := s.DeniedBy(settings); by != "" {
			denied = append(denied, solver.Denial{Gate: by, CRD: s.CRD, Version: s.Version, Path: s.Path})
		}
	}
	return denied
}

// readGates takes in what the cluster denies of each export now.
func (e *Engine) readGates(ctx context.Context, objects Objects, exports []*export) error {
	for _, x := range exports {
		if x.Installed == nil || x.Installed.Channel != release.Experimental {
			continue
		}
		policies, err := e.policiesOf(ctx, x.Name)
		if lacksRights(err) && !reportsClosedGate(objects.Extension(x.Name)) {
			continue // Most who may not read policies have no gates, and need not be stopped.
		}
		if err == nil {
			x.gatesInForce, err = gate.InForce(x.Name, policies)
		}
		if err != nil && x.fault == nil {
			return faultOf(x.Name, err)
		}
		if r := x.gatesInForce; r != nil {
			x.Installed.Denied = denials(r.Sites, r.Settings)
		}
	}
	return nil
}

func reportsClosedGate(extension *v1alpha1.CrdExtension) bool {
	return extension != nil && extension.Status.FeatureGates != nil &&
		slices.ContainsFunc(extension.Status.FeatureGates.Gates, func(g v1alpha1.GateStatus) bool { return !g.Open })
}

// gatePolicy returns the policy and binding that the export's closed gates call for, if any.
func (p *planner) gatePolicy(ctx context.Context, x *export, c *release.Candidate, after view) ([]policy.Object, error) {
	if c.Channel != release.Experimental || !slices.Contains(slices.Collect(maps.Values(x.spec.FeatureGates)), false) {
		return nil, nil
	}
	record, err := p.gateRecord(ctx, x, c, after)
	if err != nil {
		return nil, err
	}
	return record.Policy(x.Name)
}

// freezeWithoutPolicies holds the export if the server could not keep its gates closed.
func (p *planner) freezeWithoutPolicies(ctx context.Context, x *export, id release.ID) (bool, error) {
	if has, err := p.hasPolicies(ctx); has || err != nil {
		return false, err
	}
	x.Frozen = &solver.Obstacle{
		Reason: "a closed feature gate takes an admission policy, and this API server has none",
		Remedy: "use Kubernetes 1.30 or later, or close no gate in spec.featureGates",
	}
	p.strikes = append(p.strikes, subject{export: x.Name, ID: id}.block(v1alpha1.FindingRefused, "%s. To go on, %s.",
		x.Frozen.Reason, x.Frozen.Remedy)...)
	return true, nil
}

// refinedSites are those of one release, kept because they take a download and every schema.
type refinedSites struct {
	digest          string
	coarse, refined []gate.Site
}

// gateRecord describes the gates of an experimental candidate, by its CRDs in the view.
func (p *planner) gateRecord(ctx context.Context, x *export, c *release.Candidate, v view) (*gate.Record, error) {
	record := &gate.Record{Source: x.source.String(), Gates: gate.Names(c.FeatureGates), Settings: x.spec.FeatureGates}
	coarse := x.sitesOf(c)
	kept, _ := p.gateSites.Load(x.Name)
	if known, ok := kept.(refinedSites); ok && known.digest == c.Digest && reflect.DeepEqual(known.coarse, coarse) {
		record.Sites = known.refined
		return record, nil
	}
	standard := map[string]*definition{}
	if counterpart := x.standardOf(c); counterpart != nil {
		b, err := p.pull(ctx, x, counterpart)
		if err != nil {
			return nil, err
		}
		for _, crd := range b.CRDs {
			standard[crd.Name] = crd.CustomResourceDefinition
		}
	}
	for _, crd := range c.CRDs {
		if v[crd.Name] == nil {
			continue
		}
		sites, err := gate.Refine(coarse, v[crd.Name].definition, standard[crd.Name])
		if err != nil {
			return nil, err
		}
		record.Sites = append(record.Sites, sites...)
	}
	// What is only observed may have drifted or be partly there, and is no ground for a later policy.
	if !slices.ContainsFunc(c.CRDs, func(crd release.CRD) bool { return v[crd.Name] == nil || !v[crd.Name].hasSpecOf(&crd) }) {
		p.gateSites.Store(x.Name, refinedSites{c.Digest, coarse, record.Sites})
	}
	return record, nil
}
