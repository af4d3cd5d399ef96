package kube

import (
	"context"
	"encoding/json"
	goruntime "runtime"
	"slices"

	"github.com/crdpm/crdpm/internal/engine/progress"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/internal/schema"
)

// Scan judges every object of the collection's CRD, through each version that the scan
// needs, and sums up the hits. It hands each object that has any to visit, unless that is nil.
func (k *Client) Scan(ctx context.Context, c Collection, s *scan.Scan, visit func(schema.Object, []scan.Hit) error) (*scan.Tally, error) {
	all := &scan.Tally{}
	for _, view := range s.Views {
		var tally scan.Tally
		c.Version = view.Version
		err := k.eachOldPage(ctx, c, view, func(p *Page) error {
			if p.Before == 0 {
				tally = scan.Tally{}
			}
			judged, err := judge(ctx, view, p.Items)
			for _, j := range judged {
				if tally.Add(j.object, j.hits); visit != nil && len(j.hits) > 0 {
					if err := visit(j.object, j.hits); err != nil {
						return err
					}
				}
			}
			progress.Tell(ctx, progress.Report{Task: progress.Scan, CRD: c.CRD.Name, Done: tally.Objects, Total: p.Total()})
			return err
		})
		if err != nil {
			return nil, err
		}
		progress.Tell(ctx, progress.Report{Task: progress.Scan, CRD: c.CRD.Name, Done: tally.Objects, Total: tally.Objects, Finished: true})
		all.Merge(&tally)
	}
	return all, nil
}

// eachOldPage is EachPage, but under a bridge it gives the objects as the old CRD served them. Only the
// door is sure to show them: through any other version, a run that has slept could meet the next CRD.
func (k *Client) eachOldPage(ctx context.Context, c Collection, view *scan.View, visit func(*Page) error) error {
	if c.CRD.Bridge == nil && view.Skims() {
		return k.eachPage(ctx, c, asObjects, skimmedPageBytes, visit)
	} else if c.CRD.Bridge == nil {
		return k.EachPage(ctx, c, visit)
	}
	forms, err := c.CRD.Bridge.Forms()
	if err != nil {
		return err
	}
	c.Version = c.CRD.Bridge.Door
	return k.EachPage(ctx, c, func(p *Page) error {
		for i, item := range p.Items {
			obj := &Object{}
			err := obj.UnmarshalJSON(item)
			if err == nil {
				obj, _, err = forms.Original(obj)
			}
			if err == nil {
				p.Items[i], err = obj.MarshalJSON()
			}
			if err != nil {
				return err
			}
		}
		return visit(p)
	})
}

type judgement struct {
	// object is nil where it has no hits.
	object schema.Object
	hits   []scan.Hit
}

// judge shares a page out among the cores.
func judge(ctx context.Context, view *scan.View, items []json.RawMessage) ([]judgement, error) {
	cores := goruntime.GOMAXPROCS(0)
	shares := slices.Collect(slices.Chunk(items, len(items)/cores+1))
	judged, err := parallel.Map(ctx, cores, shares, func(ctx context.Context, share []json.RawMessage) ([]judgement, error) {
		judged := make([]judgement, len(share))
		for i, item := range share {
			if obj, hits, err := view.Check(ctx, item); err != nil {
				return nil, err
			} else if len(hits) > 0 {
				judged[i] = judgement{obj, hits}
			}
		}
		return judged, nil
	})
	return slices.Concat(judged...), err
}
