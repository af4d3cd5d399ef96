package cluster

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/crdpm/crdpm/internal/admission/gate"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

// A GateReport says who uses the feature gates of one export.
type GateReport struct {
	Export string `json:"export"`
	v1alpha1.FeatureGatesStatus
}

// reportGates adds a report for each export that names gates, and stays where it is.
func (p *planner) reportGates(ctx context.Context, plan *Plan, objects Objects) {
	objects.Requirements = p.objects.Requirements
	for _, x := range p.exports {
		in := x.Installed
		if len(x.spec.FeatureGates) == 0 && x.gatesInForce == nil || x.fault != nil || in == nil || in.Channel != release.Experimental ||
			slices.ContainsFunc(plan.Steps, func(s Step) bool { return s.Export == x.Name && s.Action != Mark }) {
			continue
		}
		record, c := x.gatesInForce, x.candidate(in.ID)
		var (
			report v1alpha1.FeatureGatesStatus
			err    error
		)
		if c != nil {
			record, err = p.gateRecord(ctx, x, c, p.live)
		}
		if err != nil || record == nil {
			report.Message = fmt.Sprintf("Who uses the feature gates is not known: %v.",
				cmp.Or(err, fmt.Errorf("the source does not have %s", in.ID)))
		} else {
			report = p.census(ctx, objects, x.Name, in.Version, record, p.live)
		}
		settings := gate.Settings(x.spec.FeatureGates)
		if x.Fixed || plan.holds(x.Name) || c == nil {
			settings = cmp.Or(x.gatesInForce, &gate.Record{}).Settings
		}
		for i := range report.Gates {
			report.Gates[i].Open = !settings.Closes(report.Gates[i].Name)
		}
		if slices.ContainsFunc(report.Gates,
			func(g v1alpha1.GateStatus) bool { return g.Open == gate.Settings(x.spec.FeatureGates).Closes(g.Name) }) {
			report.Message = "spec.featureGates is not in force yet. " + report.Message
		}
		report.Message = text.Clip(report.Message, maxMessage)
		plan.FeatureGates = append(plan.FeatureGates, GateReport{x.Name, report})
	}
}

// CountGates adds to a status who uses the feature gates of each export that has
// one closed. Only where nobody does, it reads that export's registry, to check
// the move to the standard channel.
func (e *Engine) CountGates(ctx context.Context, objects Objects, status *Status) {
	for i := range status.Exports {
		x := &status.Exports[i]
		if x.gatesInForce != nil {
			x.FeatureGates = new(e.census(ctx, objects, x.Export, x.Version, x.gatesInForce, status.live))
		} else if extension := objects.Extension(x.Export); extension != nil {
			x.FeatureGates = extension.Status.FeatureGates
		}
	}
}

// A keptCensus spares a controller from reading every object whenever it looks at an export.
type keptCensus struct {
	// question is a hash of all that bears on it, but the objects.
	question [sha256.Size]byte
	until    time.Time
	report   v1alpha1.FeatureGatesStatus
}

// census counts who uses each gate, and checks the move to standard if nobody does.
// A failure is told in the message: it is no reason to hold anything else up.
func (e *Engine) census(
	ctx context.Context, objects Objects, export string, installed release.Version, r *gate.Record, live view,
) v1alpha1.FeatureGatesStatus {
	spec := cmp.Or(objects.Extension(export), &v1alpha1.CrdExtension{Spec: v1alpha1.CrdExtensionSpec{Source: r.Source}}).Spec
	requirements := map[string]v1alpha1.APIRequirementSpec{}
	for _, requirement := range objects.Only(export).Requirements {
		requirements[nameOf(&requirement)] = requirement.Spec
	}
	question, _ := json.Marshal([]any{installed, r, spec, requirements}) // All of it was decoded from JSON.
	stored, _ := e.censuses.Load(export)
	kept, _ := stored.(keptCensus)
	if start := time.Now(); kept.question != sha256.Sum256(question) || start.After(kept.until) {
		gates, err := e.countUses(ctx, export, r, live)
		if err != nil {
			return v1alpha1.FeatureGatesStatus{Message: fmt.Sprintf("Who uses the feature gates is not known: %v.", err)}
		}
		kept = keptCensus{question: sha256.Sum256(question), report: v1alpha1.FeatureGatesStatus{Gates: gates}}
		if kept.report.StandardIsFree, kept.report.Message, err = e.judgeMove(ctx, objects, export, spec, installed, gates); err != nil {
			kept.report.Message = fmt.Sprintf("No object uses a feature gate, but the move to the standard channel could not be checked: %v.", err)
		}
		// Each periodic look counts anew, unless counting would then take much of the time.
		rest := 5 * time.Minute
		if spec.Interval != nil {
			rest = spec.Interval.Duration / 2
		}
		kept.until = time.Now().Add(max(rest, 4*time.Since(start)))
		if ctx.Err() == nil {
			e.censuses.Store(export, kept)
		}
	}
	return *kept.report.DeepCopy()
}

// judgeMove plans the move to the standard channel of the installed release, with no loss accepted.
func (e *Engine) judgeMove(ctx context.Context, objects Objects, export string, spec v1alpha1.CrdExtensionSpec, installed release.Version,
	gates []v1alpha1.GateStatus,
) (free bool, message string, _ error) {
	var used []string
	for _, g := range gates {
		if g.Count > 0 {
			used = append(used, g.Name)
		}
	}
	if len(used) > 0 {
		return false, fmt.Sprintf("The move to the standard channel waits for the objects that use %s.", text.List(used, 5)), nil
	}

	spec.Channel = string(release.Standard)
	spec.Version = installed.String()
	spec.Accept = nil
	spec.FeatureGates = nil
	spec.Mode, spec.Suspend = v1alpha1.ModeManage, false
	moved := cmp.Or(objects.Extension(export), &v1alpha1.CrdExtension{}).DeepCopy()
	moved.Name, moved.Spec = export, spec
	// Other exports stay as they are, since the claim is about this move alone.
	objects.Extensions = only(objects.Extensions, func(x v1alpha1.CrdExtension) bool { return x.Name != export })
	objects.Focus = []string{export}
	objects.Fixed = Objects{Extensions: objects.Extensions}.Exports()
	objects.trial = true
	objects.Extensions = append(objects.Extensions, *moved)
	plan, err := e.plan(ctx, objects, nil)
	if err != nil {
		return false, "", err
	}
	const notFree = "No object uses a feature gate, but the move to the standard channel is refused"
	if i := slices.IndexFunc(plan.Held, func(h Held) bool { return h.Export == export }); i >= 0 {
		return false, notFree + ". After it, " + plan.Held[i].Message, nil
	}
	if !slices.ContainsFunc(plan.Selected, func(s Selection) bool { return s.Export == export && s.Channel == release.Standard }) {
		return false, notFree + ".", nil
	}
	return true, "No object uses a feature gate, and the move to the standard channel is free: set `channel: standard` in the CrdExtension.", nil
}
