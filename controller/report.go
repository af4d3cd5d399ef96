package controller

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

const (
	maxFindings  = 20
	maxEventNote = 1024
)

// report writes the outcome into the status of each object, where that changes it.
func (r *reconciler) report(ctx context.Context, objects cluster.Objects, o *outcome) error {
	var errs []error
	for i := range objects.Extensions {
		extension := &objects.Extensions[i]
		var migration verdict
		if o.plan != nil && !o.status.Installed(extension.Name).IsZero() {
			migration = r.migrations.pursue(ctx, extension, about(extension.Name, o.plan.Migrations, func(m cluster.Migration) string { return m.Export }))
		}
		errs = append(errs, r.tellExtension(ctx, extension, o.extensionVerdict(extension.Name), migration, o))
	}
	if o.status != nil {
		verdicts := o.requirementVerdicts(objects)
		for i := range objects.Requirements {
			requirement := &objects.Requirements[i]
			errs = append(errs, r.tellRequirement(ctx, requirement, verdicts[client.ObjectKeyFromObject(requirement).String()]))
		}
	}
	return errors.Join(errs...)
}

// about returns the items that are about one export.
func about[T any](export string, items []T, exportOf func(T) string) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return exportOf(item) != export })
}

func findingsOf(export string, plan *cluster.Plan) []v1alpha1.Finding {
	return about(export, plan.Findings, func(f v1alpha1.Finding) string { return f.Export })
}

// tellExtension leaves the condition Migrated as it is where migration is zero.
func (r *reconciler) tellExtension(ctx context.Context, extension *v1alpha1.CrdExtension, v, migration verdict, o *outcome) error {
	before := extension.DeepCopy()
	status := &extension.Status
	status.ObservedGeneration = extension.Generation
	news := v.setOn(&status.Conditions, extension.Generation)
	if o.status != nil {
		installed := about(extension.Name, o.status.Exports, func(s cluster.ExportStatus) string { return s.Export })[0]
		if o.plan != nil && o.plan.Status == o.status {
			status.Requires = installed.Requires
		}
		status.Version, status.Channel, status.Digest, status.CRDs = installed.Version.String(), string(installed.Channel), installed.Digest, installed.CRDs
	}
	if o.plan != nil {
		status.Findings = firstFindings(findingsOf(extension.Name, o.plan))
	}
	if migration != (verdict{}) {
		migration.setMigratedOn(&status.Conditions, before.Status.Conditions, extension.Generation)
	}
	if equality.Semantic.DeepEqual(before.Status, *status) {
		return nil
	}
	return r.writeStatus(ctx, before, extension, v, news)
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

func (r *reconciler) tellRequirement(ctx context.Context, before *v1alpha1.APIRequirement, v verdict) error {
	requirement := before.DeepCopy()
	requirement.Status.ObservedGeneration = requirement.Generation
	news := v.setOn(&requirement.Status.Conditions, requirement.Generation)
	if equality.Semantic.DeepEqual(before.Status, requirement.Status) {
		return nil
	}
	return r.writeStatus(ctx, before, requirement, v, news)
}

func (r *reconciler) writeStatus(ctx context.Context, before, after client.Object, v verdict, news bool) error {
	// The reply would bring a newer spec into a run that is about the older one.
	written := after.DeepCopyObject().(client.Object)
	if err := r.client.Status().Patch(ctx, written, client.MergeFrom(before), client.FieldOwner(name)); err != nil {
		return client.IgnoreNotFound(err)
	}
	switch {
	case !news || v.reason == reasonInstalling || v.reason == reasonWaiting:
	case conditionOf[v.reason] == v1alpha1.ConditionReady:
		r.emit(after, corev1.EventTypeNormal, v.reason, v.message)
	default:
		r.emit(after, corev1.EventTypeWarning, v.reason, v.message)
	}
	return nil
}

func (r *reconciler) emit(about client.Object, eventType string, why reason, note string) {
	if r.events != nil {
		r.events.Eventf(about, nil, eventType, string(why), "Reconcile", "%s", text.Clip(note, maxEventNote))
	}
}
