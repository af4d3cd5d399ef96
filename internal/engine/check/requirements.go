package check

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/engine/declared"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// findBrokenRequirements takes the steps one by one, and names the one after which a requirement no longer holds.
func (r *run) findBrokenRequirements(ctx context.Context) (err error) {
	if !r.hasKinds || len(r.steps) == 0 {
		return nil
	}
	var objects declared.Objects
	if objects.Extensions, objects.Requirements, err = r.cluster.Declared(ctx); err != nil || len(objects.Requirements) == 0 {
		return err
	}
	now, err := r.cluster.CRDs(ctx, func(name, export string) bool {
		return export != "" || r.before[name] != nil || slices.ContainsFunc(objects.Extensions, func(e v1alpha1.CrdExtension) bool {
			return slices.ContainsFunc(e.Status.CRDs, func(c v1alpha1.CRDStatus) bool { return c.Name == name })
		})
	})
	if err != nil {
		return err
	}
	for i := range objects.Requirements {
		requirement, err := declared.ParseRequirement(&objects.Requirements[i])
		status := cmp.Or(objects.Extension(requirement.Export), &v1alpha1.CrdExtension{}).Status
		in := cmp.Or(live.Reported(requirement.Export, now, status), unmanaged(r.before))
		if err != nil || !in.Meets(&requirement.Need) {
			continue
		}
		culprit := ""
		for _, s := range r.steps {
			if in = r.installedAfter(in, s); in.Meets(&requirement.Need) {
				culprit = ""
			} else {
				culprit = cmp.Or(culprit, s.CRD)
			}
		}
		if culprit != "" {
			f := plan.Subject{Export: requirement.Export, CRD: culprit}.Block(v1alpha1.FindingRequirementBroken,
				"the APIRequirement %s holds now, and would not once %s is changed: it needs %s. "+
					"To go on, use manifests that have that, or first upgrade what needs it, and with that %[1]s.", requirement.String(), culprit, requirement.Need)
			f.Count, f.Objects = 1, []string{requirement.String()}
			r.find(f)
		}
	}
	return nil
}

// unmanaged returns CRDs of an unknown release, which can meet only a need of kinds, versions and fields.
func unmanaged(view live.View) *solver.Installed {
	in := &solver.Installed{}
	for _, c := range view.Where((*live.CRD).Foreign) {
		in.CRDs = append(in.CRDs, solver.LiveCRD{CRD: c.Summary()})
	}
	return in
}

// installedAfter follows the manifest's release and channel where it tells them in the words in which the live CRD tells the installed ones.
func (r *run) installedAfter(in *solver.Installed, s plan.Step) *solver.Installed {
	at := slices.IndexFunc(in.CRDs, func(c solver.LiveCRD) bool { return c.Name == s.CRD })
	if at < 0 {
		return in
	}
	after := *in
	after.CRDs = slices.Clone(in.CRDs)
	after.CRDs[at].CRD = s.Target.Summary()
	manifest := &r.crds[slices.IndexFunc(r.crds, func(d definition) bool { return d.Name == s.CRD })].ObjectMeta
	if shift, told := shiftOf(s.Before, manifest); told && shift.from == in.CRDs[at].From {
		after.Version, after.CRDs[at].From = shift.to, shift.to
	}
	for key, value := range notes(manifest) {
		if channel, err := release.ParseChannel(value); err == nil && strings.HasSuffix(key, "channel") && !in.IsZero() {
			after.Channel = channel
		}
	}
	return &after
}
