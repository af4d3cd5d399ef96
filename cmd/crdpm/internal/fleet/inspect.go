package fleet

import (
	"context"

	"github.com/crdpm/crdpm/internal/engine/audit"
	"github.com/crdpm/crdpm/internal/engine/check"
	"github.com/crdpm/crdpm/internal/engine/plan"
)

// A Surveyed cluster has a Status or an error.
type Surveyed struct {
	Entry
	*Status
}

// Survey returns the status of each cluster.
func (f *Fleet) Survey(ctx context.Context) []Surveyed {
	return each(ctx, f, func(ctx context.Context, m member) (*Status, error) {
		c, err := m.connect(ctx, f.Given)
		if err != nil {
			return nil, err
		}
		return c.Survey(ctx)
	}, func(e Entry, status *Status) Surveyed { return Surveyed{e, status} })
}

// A Checked cluster has a Check, an error, or both where nothing blocks and yet there is no verdict.
type Checked struct {
	Entry
	*plan.Check
}

// Check judges the manifests against each cluster. An object without a namespace gets each context's.
func (f *Fleet) Check(ctx context.Context, manifests check.Manifests) []Checked {
	return each(ctx, f, func(ctx context.Context, m member) (*plan.Check, error) {
		engine, err := Reach(ctx, m.config, m.options)
		if err != nil {
			return nil, err
		}
		own := manifests
		own.Namespace = m.namespace
		result, err := engine.Check(ctx, &own)
		if err == nil && result.OK() {
			err = result.Unanswered
		}
		return result, err
	}, func(e Entry, result *plan.Check) Checked { return Checked{e, result} })
}

// An Audited cluster has a Report or an error.
type Audited struct {
	Entry
	*audit.Report
}

// Audit returns the CRDs of each cluster, and their risks.
func (f *Fleet) Audit(ctx context.Context) []Audited {
	return each(ctx, f, func(ctx context.Context, m member) (*audit.Report, error) {
		engine, err := Reach(ctx, m.config, m.options)
		if err != nil {
			return nil, err
		}
		return engine.Audit(ctx)
	}, func(e Entry, report *audit.Report) Audited { return Audited{e, report} })
}
