package planner

import (
	"context"
	"maps"

	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/schema/crd"
)

// concerns reports whether a CRD bears on the question.
func (q *question) concerns() func(name, export string) bool {
	groups := q.groups()
	return func(name, export string) bool { return groups[crd.Group(name)] || q.export(export) != nil }
}

// sight returns the CRDs that bear on a question. It recalls them if the caller's watch shows
// no change, since to list CRDs an API server may decode every schema that it has.
func (p *Planner) sight(ctx context.Context, q *question) (_ live.View, recalled bool, _ error) {
	if q.objects.WatchedCRDs != nil {
		watched, err := q.objects.WatchedCRDs(ctx)
		if view, ok := p.Cluster.Recall(watched, q.concerns()); ok && err == nil {
			return view, true, nil
		}
	}
	view, err := p.Cluster.CRDs(ctx, q.concerns())
	return view, false, err
}

// confirm makes a plan stale if it would act on CRDs that were recalled, and the cluster has others. A plan
// that does nothing needs no proof: the watch will tell of the change, and that brings the next plan.
func (d *draft) confirm(ctx context.Context) error {
	// A first hop that only creates CRDs begins with a look of its own.
	installs := len(d.Operations) == 1 && len(d.now) == 0 && d.Operations[0].Name == "write"
	if len(d.Operations) == 0 || installs {
		return nil
	}
	now, err := d.planner.Cluster.CRDs(ctx, d.concerns())
	if err != nil {
		return err
	}
	both := maps.Clone(now)
	maps.Copy(both, d.now)
	for name := range both {
		if !live.Unchanged(d.now[name], now[name]) {
			return live.Stale(name)
		}
	}
	return nil
}
