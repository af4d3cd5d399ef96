package rollout

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/crdpm/crdpm/internal/convert/webhook"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/scan"
)

// migrateBehindWebhook stores every object in the version that stays, while the conversion
// webhook that a step drops is still there. The old release works throughout, so nothing is undone.
type migrateBehindWebhook struct{}

func init() { register(migrateBehindWebhook{}) }

// A bridge is raised only afterwards.
func (migrateBehindWebhook) needed(c *live.CRD) bool { return c.Bridge == nil }

func (migrateBehindWebhook) do(ctx context.Context, r *run, op plan.Operation) error {
	return r.each(ctx, op, func(s plan.Step, c *live.CRD) (_ *live.CRD, err error) {
		base, dropped := scan.Base(c.Definition, s.Target.Definition)
		if !dropped || slices.Equal(c.Status.StoredVersions, []string{base}) {
			return c, nil
		}
		if spec := webhook.StoringAs(c.Definition, base).Spec; !equality.Semantic.DeepEqual(spec.Versions, c.Stored.Spec.Versions) {
			if c, err = r.Cluster.Patch(ctx, c, kube.Set("/spec", spec)); err != nil {
				return nil, err
			}
		}
		if err := r.settle(ctx, c); err != nil {
			return nil, err
		}
		c, m, err := r.migrate(ctx, s, c)
		if err == nil && !m.Done {
			return nil, fmt.Errorf("%s needs its conversion webhook until its objects are migrated: %s", s.CRD, m.Message)
		}
		return c, err
	})
}
