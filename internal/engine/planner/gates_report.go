package planner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/crdpm/crdpm/internal/admission/gate"
	"github.com/crdpm/crdpm/internal/engine/declared"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

// reportGates adds a report for each export that names gates, and stays where it is.
func (d *draft) reportGates(ctx context.Context, objects declared.Objects) {
	objects.Requirements = d.objects.Requirements
	for _, x := range d.exports {
		in, wanted := x.installed, gate.Settings(x.Spec.FeatureGates)
		if len(wanted) == 0 && x.gatesInForce == nil || x.fault != nil || in == nil || in.Channel != release.Experimental ||
			slices.ContainsFunc(d.Steps, func(s plan.Step) bool { return s.Export == x.Name && s.Action != plan.Mark }) {
			continue
		}
		var (
			record, c = x.gatesInForce, x.Candidate(in.ID)
			report    v1alpha1.FeatureGatesStatus
			err       error
		)
		if c != nil {
			record, err = d.gateRecord(ctx, x, c, d.examiner.Live)
		}
		if record == nil {
			report = unknownUsers(cmp.Or(err, fmt.Errorf("the source does not have %s", in.ID)))
		} else {
			report = d.planner.gateUsers(ctx, objects, x.Name, in.Version, record, d.examiner.Live)
		}
		settings := wanted
		if x.fixed || d.Holds(x.Name) || c == nil {
			settings = cmp.Or(x.gatesInForce, &gate.Record{}).Settings
		}
		for i := range report.Gates {
			report.Gates[i].Open = !settings.Closes(report.Gates[i].Name)
		}
		if slices.ContainsFunc(report.Gates, func(g v1alpha1.GateStatus) bool { return g.Open == wanted.Closes(g.Name) }) {
			report.Message = "spec.featureGates is not in force yet. " + report.Message
		}
		report.Message = text.Clip(report.Message, plan.MaxMessage)
		d.FeatureGates = append(d.FeatureGates, plan.GateReport{Export: x.Name, FeatureGatesStatus: report})
	}
}

// CountGates adds to a status who uses the feature gates of each export that has one closed.
// Only where nobody does, it reads that export's source, to check the move to the standard channel.
func (p *Planner) CountGates(ctx context.Context, objects declared.Objects, status *plan.Status) {
	for i := range status.Exports {
		if x := &status.Exports[i]; x.GatesInForce != nil {
			x.FeatureGates = new(p.gateUsers(ctx, objects, x.Export, x.Version, x.GatesInForce, status.Live))
		} else if extension := objects.Extension(x.Export); extension != nil {
			x.FeatureGates = extension.Status.FeatureGates
		}
	}
}

func unknownUsers(cause error) v1alpha1.FeatureGatesStatus {
	return v1alpha1.FeatureGatesStatus{Message: fmt.Sprintf("Who uses the feature gates is not known: %v.", cause)}
}

// A gateCount spares a controller from reading every object whenever it looks at an export.
type gateCount struct {
	// inputs is a hash of all that bears on it, but the objects.
	inputs [sha256.Size]byte
	until  time.Time
	report v1alpha1.FeatureGatesStatus
}

// gateUsers counts who uses each gate, and checks the move to standard if nobody does.
// A failure is told in the message: it is no reason to hold anything else up.
func (p *Planner) gateUsers(
	ctx context.Context, objects declared.Objects, export string, installed release.Version, r *gate.Record, now live.View,
) v1alpha1.FeatureGatesStatus {
	extension := cmp.Or(objects.Extension(export), &v1alpha1.CrdExtension{Spec: v1alpha1.CrdExtensionSpec{Source: r.Source}}).DeepCopy()
	extension.Name = export
	requirements := map[string]v1alpha1.APIRequirementSpec{}
	for _, requirement := range objects.Only(export).Requirements {
		requirements[requirement.Namespace+"/"+requirement.Name] = requirement.Spec
	}
	inputs, _ := json.Marshal([]any{installed, r, extension.Spec, requirements}) // All of it was decoded from JSON.
	stored, _ := p.gates.counts.Load(export)
	count, _ := stored.(gateCount)
	if start := time.Now(); count.inputs != sha256.Sum256(inputs) || start.After(count.until) {
		gates, err := p.countUses(ctx, export, r, now)
		if err != nil {
			return unknownUsers(err)
		}
		// Each periodic look counts anew, unless counting would then take much of the time.
		rest := ptr.Deref(extension.Spec.Interval, metav1.Duration{Duration: 10 * time.Minute}).Duration / 2
		count = gateCount{inputs: sha256.Sum256(inputs), report: v1alpha1.FeatureGatesStatus{Gates: gates}}
		count.report.StandardIsFree, count.report.Message = p.judgeStandard(ctx, objects, extension, installed, gates)
		if count.until = time.Now().Add(max(rest, 4*time.Since(start))); ctx.Err() == nil {
			p.gates.counts.Store(export, count)
		}
	}
	return *count.report.DeepCopy()
}

// judgeStandard plans the move to the standard channel of the installed release, with no loss accepted. It modifies extension.
func (p *Planner) judgeStandard(
	ctx context.Context, objects declared.Objects, extension *v1alpha1.CrdExtension, installed release.Version, gates []v1alpha1.GateStatus,
) (free bool, message string) {
	var used []string
	for _, g := range gates {
		if g.Count > 0 {
			used = append(used, g.Name)
		}
	}
	if len(used) > 0 {
		return false, fmt.Sprintf("The move to the standard channel waits for the objects that use %s.", text.List(used, 5))
	}

	export, spec := extension.Name, &extension.Spec
	spec.Channel, spec.Version = string(release.Standard), installed.String()
	spec.Accept, spec.FeatureGates, spec.Mode, spec.Suspend = nil, nil, v1alpha1.ModeManage, false
	// Other exports stay as they are, since the claim is about this move alone.
	others := plan.Only(objects.Extensions, func(e v1alpha1.CrdExtension) bool { return e.Name != export })
	objects.Focus, objects.Fixed = []string{export}, declared.Objects{Extensions: others}.Exports()
	objects.Extensions = slices.Concat(others, []v1alpha1.CrdExtension{*extension})

	const unused = "No object uses a feature gate, "
	trial, err := p.draftFrom(ctx, p.Sources, objects, plan.Lessons{})
	if err != nil {
		return false, fmt.Sprintf(unused+"but the move to the standard channel could not be checked: %v.", err)
	}
	if i := slices.IndexFunc(trial.Held, func(h plan.Held) bool { return h.Export == export }); i >= 0 {
		return false, unused + "but the move to the standard channel is refused. After it, " + trial.Held[i].Message
	}
	if !slices.ContainsFunc(trial.Selected, func(s plan.Selection) bool { return s.Export == export && s.Channel == release.Standard }) {
		return false, unused + "but the move to the standard channel is refused."
	}
	return true, unused + "and the move to the standard channel is free: set `channel: standard` in the CrdExtension."
}
