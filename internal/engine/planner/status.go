package planner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/engine/declared"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/solver"
)

// maxFenced keeps a list within what a CrdExtension's status may hold.
const maxFenced = 20

// Status judges the objects by the marks on the live CRDs. It reads no source,
// so for CRDs that something else installed it goes by their CrdExtension's status.
// It reports on the named exports, or if there are none on all that it finds.
func (p *Planner) Status(ctx context.Context, objects declared.Objects, names ...string) (*plan.Status, error) {
	all := len(names) == 0
	if !all {
		objects = objects.Only(names...)
	}
	reported := map[string]bool{}
	for _, extension := range objects.Extensions {
		for _, c := range extension.Status.CRDs {
			reported[c.Name] = true
		}
	}
	now, err := p.Cluster.CRDs(ctx, func(name, export string) bool {
		return reported[name] || export != "" && export != live.OwnExport && (all || slices.Contains(names, export))
	})
	if err != nil {
		return nil, err
	}
	steering, err := p.steering(ctx, objects)
	if err != nil {
		return nil, err
	}
	if all {
		names = declared.Objects{Extensions: objects.Extensions}.Exports()
		for _, c := range now {
			if !c.Foreign() {
				names = append(names, c.Marks.Export)
			}
		}
	}
	var exports []*export
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		status := cmp.Or(objects.Extension(name), &v1alpha1.CrdExtension{}).Status
		exports = append(exports, &export{Export: live.Export{Name: name}, installed: live.Reported(name, now, status)})
	}
	if err := p.readGates(ctx, objects, exports); err != nil {
		return nil, err
	}
	return statusOf(objects, exports, now, steering), nil
}

func statusOf(objects declared.Objects, exports []*export, now live.View, steering declared.Steering) *plan.Status {
	status := &plan.Status{Exports: []plan.ExportStatus{}, Requirements: []plan.RequirementStatus{}, Live: now}
	usable := map[string]*solver.Installed{}
	for _, x := range exports {
		s := x.status(now)
		if extension := objects.Extension(x.Name); extension != nil {
			s.Conditions = extension.Status.Conditions
		}
		status.Exports, usable[x.Name] = append(status.Exports, s), now.Usable(x.installed)
	}
	for i := range objects.Requirements {
		r := &objects.Requirements[i]
		s := judge(r, usable[r.Spec.Export])
		s.Ignored = steering.Excludes(r) != ""
		status.Requirements = append(status.Requirements, s)
	}
	slices.SortFunc(status.Requirements, func(a, b plan.RequirementStatus) int { return cmp.Compare(a.Requirement, b.Requirement) })
	return status
}

func (x *export) status(now live.View) plan.ExportStatus {
	s, in := plan.ExportStatus{Export: x.Name, Requires: x.requires, CRDs: []v1alpha1.CRDStatus{}, GatesInForce: x.gatesInForce}, x.installed
	if in == nil {
		return s
	}
	s.Version, s.Channel, s.Digest = in.Version, in.Channel, in.Digest
	for _, summary := range in.CRDs {
		c := now[summary.Name]
		if c.Converting() {
			s.Converting = append(s.Converting, c.Name)
		}
		if c.DeletionTimestamp != nil {
			s.Deleting = append(s.Deleting, c.Name)
		}
		status := v1alpha1.CRDStatus{
			Name: c.Name, Version: summary.From.String(), Retained: c.Marks.ID != in.ID && (!c.Foreign() || summary.From != in.Version),
			ServedVersions: summary.Served(), StoredVersions: c.Status.StoredVersions,
		}
		for _, fenced := range c.Fenced[:min(len(c.Fenced), maxFenced)] {
			status.Fenced = append(status.Fenced, text.Clip(fenced, plan.MaxPath))
		}
		s.CRDs = append(s.CRDs, status)
	}
	return s
}

func judge(requirement *v1alpha1.APIRequirement, in *solver.Installed) plan.RequirementStatus {
	r, err := declared.ParseRequirement(requirement)
	s := plan.RequirementStatus{Requirement: r.String(), Export: r.Export}
	reported := meta.FindStatusCondition(requirement.Status.Conditions, v1alpha1.ConditionReady)
	switch {
	case err != nil:
		s.Invalid, s.Message = true, malformed(&r, err).Message
	case in.Meets(&r.Need):
		s.Satisfied, s.Message = true, describeInstalled(r.Export, in)
	case reported != nil && reported.ObservedGeneration == requirement.Generation &&
		reported.Status == metav1.ConditionFalse && reported.Reason != v1alpha1.ReasonWaiting:
		s.Message = reported.Message
	case in == nil:
		s.Message = describeInstalled(r.Export, in)
	case len(in.GatesAgainst(&r.Need)) > 0:
		s.Message = fmt.Sprintf("%s, but a closed feature gate denies what %s needs: %s",
			describeInstalled(r.Export, in), s.Requirement, strings.Join(in.GatesAgainst(&r.Need), ", "))
	default:
		s.Message = fmt.Sprintf("%s, which does not satisfy %s", describeInstalled(r.Export, in), s.Requirement)
	}
	return s
}
