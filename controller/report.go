package controller

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// These are what the schema of a CrdExtension's status allows.
const (
	maxFindings = 20
	maxCRDs     = 2000
	maxRequires = 1024
)

// report writes the outcome into the status of each object, where that changes it.
func (r *reconciler) report(ctx context.Context, objects cluster.Objects, o *outcome) error {
	var errs []error
	o.breaks = findBreaks(objects, o.status)
	for i := range objects.Extensions {
		extension := &objects.Extensions[i]
		var migration verdict
		switch _, contested := o.contested[extension.Name]; {
		case o.plan == nil:
		case contested || kinds.IsPassive(&extension.Spec):
			r.migrations.stop(extension.Name)
		case !o.status.Installed(extension.Name).IsZero():
			migration = r.migrations.pursue(ctx, extension,
				about(extension.Name, o.plan.Migrations, func(m plan.Migration) string { return m.Export }))
		}
		errs = append(errs, r.tellExtension(ctx, extension, o.extensionVerdict(extension.Name), migration, o))
	}
	if o.status == nil {
		return errors.Join(errs...)
	}
	verdicts := o.requirementVerdicts(objects)
	return errors.Join(append(errs, r.tellRequirements(ctx, objects.Requirements, &o.recheck, o.breaks, func(now *v1alpha1.APIRequirement) verdict {
		return verdicts[client.ObjectKeyFromObject(now).String()]
	}))...)
}

// find returns the first item that is about one export, or nil.
func find[T any](export string, items []T, exportOf func(T) string) *T {
	if i := slices.IndexFunc(items, func(item T) bool { return exportOf(item) == export }); i >= 0 {
		return &items[i]
	}
	return nil
}

// about returns the items that are about one export.
func about[T any](export string, items []T, exportOf func(T) string) []T {
	return plan.Only(items, func(item T) bool { return exportOf(item) == export })
}

func findingsOf(export string, p *cluster.Plan) []v1alpha1.Finding {
	return about(export, p.Findings, func(f v1alpha1.Finding) string { return f.Export })
}

// tellExtension leaves the condition Migrated as it is where migration is zero.
func (r *reconciler) tellExtension(ctx context.Context, extension *v1alpha1.CrdExtension, v, migration verdict, o *outcome) error {
	before := extension.DeepCopy()
	status := &extension.Status
	status.ObservedGeneration = extension.Generation
	v, news := o.recheck.setOn(&status.Conditions, o.recheck.before[extension.Name], extension.Generation, v)
	if installed := o.installed(extension.Name); installed != nil {
		if o.plan != nil && o.plan.Status == o.status {
			status.Requires = installed.Requires[:min(len(installed.Requires), maxRequires)]
		}
		status.Version = installed.Version.String()
		status.Channel = string(installed.Channel)
		status.Digest = installed.Digest
		status.CRDs = installed.CRDs[:min(len(installed.CRDs), maxCRDs)]
	}
	if o.plan != nil {
		findings := findingsOf(extension.Name, o.plan)
		status.Plan = nil
		if w := o.waiting(extension.Name); w != nil {
			status.Plan = &v1alpha1.PlanStatus{ID: w.ID, Version: w.To.Version.String(), Channel: string(w.To.Channel), Digest: w.Digest}
			findings = append(findings, w.Findings...)
		}
		status.Findings, status.FeatureGates = firstFindings(findings), nil
		if gates := find(extension.Name, o.plan.FeatureGates, func(g plan.GateReport) string { return g.Export }); gates != nil {
			status.FeatureGates = &gates.FeatureGatesStatus
		}
	} else if before.Status.ObservedGeneration != extension.Generation {
		status.Plan = nil // It was for another spec.
	}
	if kinds.IsPassive(&extension.Spec) {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionMigrated)
	} else if migration != (verdict{}) {
		migration.setMigratedOn(&status.Conditions, before.Status.Conditions, extension.Generation)
	}
	if o.breaks != nil {
		status.BrokenRequirements = o.breaks.byExport[extension.Name]
	} else if before.Status.ObservedGeneration != extension.Generation {
		status.BrokenRequirements = nil
	}
	setSteadyOn(extension)
	setGuardedOn(extension, r.unguarded(ctx, extension.Name))
	if equality.Semantic.DeepEqual(before.Status, *status) {
		return nil
	}
	err := r.writeStatus(ctx, before, extension, v, news)
	if err != nil {
		extension.Status = before.Status // The next patch of this run starts from what is stored.
	}
	return err
}

// firstFindings keeps those that block before those that warn.
func firstFindings(findings []v1alpha1.Finding) []v1alpha1.Finding {
	var blocking, others []v1alpha1.Finding
	for _, f := range findings {
		if f.Blocking {
			blocking = append(blocking, f)
		} else {
			others = append(others, f)
		}
	}
	return slices.Concat(blocking, others)[:min(len(findings), maxFindings)]
}
