package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"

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
		if slices.ContainsFunc(r.migrations, func(m plan.Migration) bool { return m.CRD == s.CRD }) {
			continue // It was done before the run had to plan again.
		}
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
func (r *run) migrate(ctx context.Context, s plan.Step, c *live.CRD) (_ *live.CRD, m plan.Migration, err error) {
	m, _ = plan.MigrationOf(c)
	through := c.LosslessVersion()
	switch {
	case c.Converting() && r.manner != AfterUpgrade:
		m.Message = m.CRD + " is in the middle of a conversion, which `crdpm apply` or the controller has to finish"
		return c, m, nil
	case !c.Established():
		m.Message = c.Trouble().Error()
		return c, m, nil
	case through == "":
		m.Message = fmt.Sprintf("no served version of %s holds all that %s does, so its objects cannot be rewritten whole", m.CRD, m.To)
		return c, m, nil
	}
	// The upgrade that made it due has checked this, unless somebody else made it.
	s = plan.Step{Export: s.Export, ID: c.Marks.ID, CRD: c.Name, Target: c, Accept: s.Accept}
	in, err := s.Inspect(c, scan.RatchetsAll)
	if err == nil {
		m.Backup, err = r.secure(ctx, s, c, in)
	}
	if late, ok := errors.AsType[*lateError](err); ok {
		if m.Message = late.message; r.manner != AfterUpgrade {
			m.Message = lossOf(plan.Blocking(late.Findings)[0])
		}
		return c, m, nil
	} else if err != nil {
		return nil, m, err
	}

	w, err := newRewriter(objects{r.Cluster, kube.Collection{CRD: c, Version: through, Export: s.Export}}, len(m.From) > 0)
	if err == nil && r.manner != AfterUpgrade {
		m.Objects, m.Message, err = w.rehearse(ctx)
	}
	if err != nil || m.Message != "" || r.manner == DryRun {
		return c, m, err
	}
	if m.Objects, m.Message, err = w.rewriteAll(ctx, r.Backups); err != nil || m.Message != "" {
		return c, m, err
	}
	c, err = r.Cluster.SetStoredVersions(ctx, c, []string{m.To})
	if err == nil && c.Annotations[live.RetiredAnnotation] != "" {
		c, err = r.Cluster.Patch(ctx, c, unset("/metadata/annotations/"+jsonpointer.Escape(live.RetiredAnnotation))...)
	}
	if err == nil && r.manner == Alone {
		c, err = r.forget(ctx, c)
	}
	m.Done = err == nil
	return c, m, err
}
