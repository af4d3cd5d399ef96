package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/store/backup"
)

// lookAgain is the last scan before objects lose or change anything. It fails unless each
// loss is accepted, and backs up those objects and the ones that will be converted.
// Each run makes its own backup, since an earlier one's may be on another machine.
type lookAgain struct{ always }

func init() { register(lookAgain{}) }

func (lookAgain) do(ctx context.Context, r *run, op plan.Operation) error {
	return r.each(ctx, op, func(s plan.Step, c *live.CRD) (*live.CRD, error) {
		in, err := r.inspection(s, c)
		if err != nil {
			return nil, err
		} else if len(in.Hazards) > 0 && !s.NeedsFence() {
			return nil, live.Stale(c.Name) // The hop before has left another CRD than was foreseen.
		}
		location, err := r.secure(ctx, s, c, in)
		if location != "" {
			r.noteBackup(seriesOf(c), location)
		}
		return c, err
	})
}

// inspection returns the plan's own, or for a later hop one from the CRD that the hop before has left.
func (r *run) inspection(s plan.Step, c *live.CRD) (*plan.Inspection, error) {
	if s.Inspection != nil {
		return s.Inspection, nil
	}
	return s.Inspect(c, r.plan.Ratcheting)
}

// secure scans the objects, and returns where those that need it are backed up, if any do.
func (o *Rollout) secure(ctx context.Context, s plan.Step, c *live.CRD, in *plan.Inspection) (location string, _ error) {
	look := func(keep func(schema.Object) error) error {
		tally, err := o.Cluster.Scan(ctx, kube.Collection{CRD: c, Export: s.Export}, in.Scan, func(obj schema.Object, hits []scan.Hit) error {
			if slices.ContainsFunc(hits, in.BacksUp) {
				return keep(obj)
			}
			return nil
		})
		if err != nil {
			return err
		}
		findings := in.Findings(tally)
		if blocking := plan.Blocking(findings); len(blocking) > 0 {
			return &lateError{plan.Lessons{Findings: findings}, blocking[0].Message}
		}
		return nil
	}
	if !s.MayBackUp() {
		return "", look(nil)
	}
	header := backup.Header{Export: s.Export, CRD: c.Name, From: cmp.Or(c.Marks.ID, s.ID), To: s.ID, Paths: in.Accepted, Series: seriesOf(c)}
	return o.Backups.Save(ctx, header, look)
}

// seriesOf is the same for each try at a conversion, since each starts from the same revision. Other backups have none.
func seriesOf(c *live.CRD) string {
	if c.Bridge == nil {
		return ""
	}
	return fmt.Sprint(c.UID, " ", c.Marks.Revision)
}

// noteBackup forgets the one that a new backup of its series has replaced.
func (r *run) noteBackup(series, location string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.backups = append(slices.DeleteFunc(r.backups, func(old string) bool { return old == r.series[series] }), location)
	if series != "" {
		r.series[series] = location
	}
}
