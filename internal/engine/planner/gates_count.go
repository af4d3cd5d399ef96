package planner

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/crdpm/crdpm/internal/admission/gate"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// These are what a CrdExtension's status may hold, whatever an artifact says.
const (
	maxGates     = 257
	maxGateName  = 63
	maxGateUsers = 5
)

// countUses reads the objects of each CRD that has a gate, page by page.
func (p *Planner) countUses(ctx context.Context, export string, r *gate.Record, now live.View) ([]v1alpha1.GateStatus, error) {
	if len(r.Gates) > maxGates || slices.ContainsFunc(r.Gates, func(name string) bool { return len(name) > maxGateName }) {
		return nil, errors.New("the release has more gates, or longer names, than an APIExport may")
	}
	gates := make([]v1alpha1.GateStatus, len(r.Gates))
	for i, name := range r.Gates {
		gates[i] = v1alpha1.GateStatus{Name: name, Open: !r.Settings.Closes(name)}
	}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		// Every version shows the same objects, so the one that shows the most uses counts.
		most := map[string]v1alpha1.GateStatus{}
		var searched [][]gate.Site
		for _, version := range now[name].Summary().Served() {
			sites := plan.Only(r.Sites, func(s gate.Site) bool { return s.CRD == name && s.Version == version })
			if len(sites) == 0 || slices.ContainsFunc(searched, func(other []gate.Site) bool { return slices.EqualFunc(sites, other, sameButVersion) }) {
				continue
			}
			searched = append(searched, sites)
			found, err := p.usesOf(ctx, kube.Collection{CRD: now[name], Version: version, Export: export}, sites)
			if err != nil {
				return nil, err
			}
			for g, uses := range found {
				if uses.Count > most[g].Count {
					most[g] = uses
				}
			}
		}
		for i := range gates {
			g := &gates[i]
			g.Count += most[g.Name].Count
			g.Objects = append(g.Objects, most[g.Name].Objects...)
			g.Objects = g.Objects[:min(len(g.Objects), maxGateUsers)]
		}
	}
	return gates, nil
}

func sameButVersion(a, b gate.Site) bool {
	alike := !a.OfVersion && slices.EqualFunc(a.Unless, b.Unless, sameButVersion)
	a.Version, a.Unless = b.Version, b.Unless
	return alike && reflect.DeepEqual(a, b)
}

// usesOf returns, by gate, the objects that use any of its sites.
func (p *Planner) usesOf(ctx context.Context, c kube.Collection, sites []gate.Site) (map[string]v1alpha1.GateStatus, error) {
	found := map[string]v1alpha1.GateStatus{}
	err := p.Cluster.EachPage(ctx, c, func(page *kube.Page) error {
		if page.Before == 0 {
			clear(found)
		}
		for _, item := range page.Items {
			var object schema.Object
			if err := utiljson.Unmarshal(item, &object); err != nil {
				return err
			}
			var counted []string
			for _, s := range sites {
				if slices.Contains(counted, s.Gate) || !s.UsedBy(object) {
					continue
				}
				uses := found[s.Gate]
				uses.Count++
				if len(uses.Objects) < maxGateUsers {
					uses.Objects = append(uses.Objects, c.CRD.Spec.Names.Kind+" "+schema.NameOf(object))
				}
				found[s.Gate] = uses
				counted = append(counted, s.Gate)
			}
		}
		return nil
	})
	return found, err
}
