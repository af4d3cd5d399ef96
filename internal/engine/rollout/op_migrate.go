package rollout

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-openapi/jsonpointer"

	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/scan"
)

// migrate rewrites the objects of settled CRDs in their storage version, and only then
// records that it did. So it is due again after a kill, and there is nothing to undo.
type migrate struct{ always }

func init() { register(migrate{}) }

func (migrate) do(ctx context.Context, r *run, op plan.Operation) error {
	var failures []error
	for _, s := range op.Steps {
		// One CRD's failure is no reason to leave the others.
		_, m, err := r.migrate(ctx, s, r.crd(s.CRD))
		if err != nil {
			m.Message, failures = err.Error(), append(failures, err)
		}
		r.migrations = append(r.migrations, m)
	}
	return errors.Join(failures...)
}

// migrate tells in the Migration's message what is in its way, unless that is an error.
func (o *Rollout) migrate(ctx context.Context, s plan.Step, c *live.CRD) (_ *live.CRD, m plan.Migration, err error) {
	m, _ = plan.MigrationOf(c)
	through := c.LosslessVersion()
	if through == "" {
		m.Message = fmt.Sprintf("no served version of %s holds all that %s does, so its objects cannot be rewritten whole", m.CRD, m.To)
		return c, m, nil
	}
	// The upgrade that made it due has checked this, unless somebody else made it.
	s = plan.Step{Export: s.Export, ID: c.Marks.ID, CRD: c.Name, Target: c, Accept: s.Accept}
	in, err := s.Inspect(c, scan.RatchetsAll)
	if err == nil {
		m.Backup, err = o.secure(ctx, s, c, in)
	}
	if late, ok := errors.AsType[*lateError](err); ok {
		m.Message = late.message
		return c, m, nil
	} else if err != nil {
		return nil, m, err
	}

	w := &rewriter{objects: objects{o.Cluster, kube.Collection{CRD: c, Version: through, Export: s.Export}}, all: len(m.From) > 0}
	if m.Objects, m.Message, err = w.rewriteAll(ctx, o.Backups); err != nil || m.Message != "" {
		return c, m, err
	}
	c, err = o.Cluster.SetStoredVersions(ctx, c, []string{m.To})
	if err == nil && c.Annotations[live.RetiredAnnotation] != "" {
		c, err = o.Cluster.Patch(ctx, c, unset("/metadata/annotations/"+jsonpointer.Escape(live.RetiredAnnotation))...)
	}
	m.Done = err == nil
	return c, m, err
}
