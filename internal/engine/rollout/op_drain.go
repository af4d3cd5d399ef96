package rollout

import (
	"context"
	"time"

	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/engine/progress"
)

// drain waits out the requests that began before a fence or a bridge was up, or
// before its door was replaced. It changes nothing, and each run waits anew.
type drain struct{}

func init() { register(drain{}) }

func (drain) needed(c *live.CRD) bool { return isFenced(c) || isUnconverted(c) }

func (drain) do(ctx context.Context, r *run, _ plan.Operation) error {
	return r.drainFrom(ctx, time.Now())
}

// drainFrom waits until no request that began before start can still write.
func (o *Rollout) drainFrom(ctx context.Context, start time.Time) error {
	if o.Drain <= 0 {
		return nil
	}
	total := int((o.Drain + time.Second - 1) / time.Second)
	for left := o.Drain - time.Since(start); left > 0; left = o.Drain - time.Since(start) {
		progress.Tell(ctx, progress.Report{Task: progress.Drain, Done: int(time.Since(start) / time.Second), Total: total})
		if err := kube.Sleep(ctx, min(left, time.Second)); err != nil {
			return err
		}
	}
	progress.Tell(ctx, progress.Report{Task: progress.Drain, Done: total, Total: total, Finished: true})
	return nil
}
