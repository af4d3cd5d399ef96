package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

// foreign reports whether no export has marked the CRD.
func (l *liveCRD) foreign() bool { return l.marks.export == "" }

// lostMarks reports whether the engine wrote the CRD, and something then replaced its metadata.
func (l *liveCRD) lostMarks() bool {
	return l.foreign() && slices.ContainsFunc(l.ManagedFields, func(e metav1.ManagedFieldsEntry) bool {
		return e.Manager == fieldManager && e.Operation == metav1.ManagedFieldsOperationApply
	})
}

// crdsIn returns the CRDs that count as the export's, sorted by name. Foreign
// ones do, unless it has CRDs of its own and was not told to look further: a
// release that is merely published must not stall what is installed. A stray never does.
func (x *export) crdsIn(v view) (crds []*liveCRD) {
	all := x.spec.Adopt || x.spec.Mode == v1alpha1.ModeObserve || len(v.of(x.Name)) == 0
	for _, name := range slices.Sorted(maps.Keys(v)) {
		if live := v[name]; live.marks.export == x.Name || live.foreign() && (all || live.lostMarks()) && x.ships(name) {
			crds = append(crds, live)
		}
	}
	strays := x.straysIn(v)
	return slices.DeleteFunc(crds, func(live *liveCRD) bool { return slices.Contains(strays, live) })
}

// origin returns the release that a CRD is from, and its installer if that is another.
func (x *export) origin(live *liveCRD) (from release.ID, installer string) {
	switch {
	case !live.foreign():
		return live.marks.ID, ""
	case live.lostMarks():
		return x.identifyCRD(live).ID, ""
	default:
		return x.identifyCRD(live).ID, installerOf(&live.ObjectMeta).name
	}
}

// mayTake reports whether the export may write a foreign CRD. It never writes
// one of an unknown release, which may be newer than any that it has.
func (x *export) mayTake(live *liveCRD) bool {
	if live.lostMarks() && x.Installed != nil && !x.Installed.IsZero() {
		return true
	}
	return x.spec.Adopt && !x.identifyCRD(live).IsZero()
}

// A lot is the CRDs of one installer.
type lot struct {
	installer
	crds []string
}

func byInstaller(crds []*liveCRD) (lots []lot) {
	for _, live := range crds {
		by := installerOf(&live.ObjectMeta)
		if i := slices.IndexFunc(lots, func(l lot) bool { return l.name == by.name }); i >= 0 {
			lots[i].crds = append(lots[i].crds, live.Name)
		} else {
			lots = append(lots, lot{by, []string{live.Name}})
		}
	}
	return lots
}

// handOvers tells what is left to do about the installers that the steps of one hop take over from.
func handOvers(steps []Step) (findings []v1alpha1.Finding) {
	var adopted []*liveCRD
	for _, s := range steps {
		if s.AdoptedFrom != "" {
			adopted = append(adopted, s.before)
		}
	}
	for _, lot := range byInstaller(adopted) {
		about := subject{steps[0].Export, steps[0].ID, lot.crds[len(lot.crds)-1]}
		if lot.provider {
			findings = append(findings, about.warn(v1alpha1.FindingAdopted,
				"%s may undo what crdpm writes: consider `mode: Observe`.", lot.name)...)
		} else if lot.handOver != nil {
			findings = append(findings, about.warn(v1alpha1.FindingAdopted, "%s came from %s. %s",
				text.Count(len(lot.crds), "CRD"), lot.name, lot.handOver(lot.crds))...)
		}
	}
	return findings
}

// addMarks adopts and guards the export's CRDs that no hop writes, each as the release that it is from.
func (p *planner) addMarks(ctx context.Context, plan *Plan, x *export, selected release.ID, after view) error {
	var steps []Step
	for _, live := range x.crdsIn(after) {
		m := live.marks
		if live.foreign() && x.mayTake(live) {
			if id := x.identifyCRD(live); !id.IsZero() {
				m = marks{export: x.Name, ID: id.ID, digest: id.digest}
			}
		}
		m.guarded = x.guarded()
		if m.export == "" || m == live.marks {
			continue
		}
		target := *live.stored
		meta := m.on(&live.ObjectMeta)
		target.Labels, target.Annotations = meta.Labels, meta.Annotations
		s := Step{
			Export: x.Name,
			ID:     selected,
			CRD:    live.Name,
			Action: Mark,
			export: x,
			before: live,
			target: newLiveCRD(&target, m),
			asIs:   true,
		}
		s.From, s.AdoptedFrom = x.origin(live)

		if _, err := p.patchMetadata(ctx, live.Name, markPatch(m), metav1.DryRunAll); isRefusal(err) {
			plan.Findings = append(plan.Findings, s.subject().warn(v1alpha1.FindingRefused,
				"%s stays as it is, since the API server refuses its marks: %v", s.CRD, err)...)
		} else if err != nil {
			return fmt.Errorf("checking CRD %s: %w", s.CRD, err)
		} else {
			steps = append(steps, s)
			after[live.Name] = s.target
		}
	}
	if err := p.retireLeftovers(ctx, steps); err != nil {
		return err
	}
	at := len(plan.Steps)
	for i, s := range plan.Steps {
		if s.Export == x.Name {
			at = i + 1
		}
	}
	plan.Steps = slices.Insert(plan.Steps, at, steps...)
	plan.Findings = append(plan.Findings, handOvers(steps)...)
	return nil
}
