// Package examine answers whether some CRDs would harm a cluster. It needs no solver,
// no source and no right to write. Each file named check_*.go is one check.
package examine

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/crdpm/crdpm/internal/engine/clients"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// A Case is one step as a check meets it.
type Case struct {
	*Examiner
	// Step starts from the CRD that the cluster has now, and is the one that most checks want.
	// For a later hop, it stands for the hops before it too.
	Step plan.Step
	// Own is the step by itself. For a later hop it starts from a CRD that is only planned.
	Own plan.Step
	// Before and After are the cluster around the hop.
	Before, After live.View
	// Spec is that of the step's CrdExtension. It is nil where something else will write the CRD.
	Spec *v1alpha1.CrdExtensionSpec

	Verdict
}

// A Verdict is what the checks have made of a step.
type Verdict struct {
	Findings []plan.Finding
	// Inspection is nil unless the step changes a CRD of the cluster. Tally is nil too where no object can be affected.
	Inspection *plan.Inspection
	Tally      *scan.Tally
	// Futile is set where the server would store just what it has, as one does that drops a field too new for it.
	Futile bool
}

func (c *Case) find(findings ...plan.Finding) { c.Findings = append(c.Findings, findings...) }

// block adds a finding that nothing in the cluster mends.
func (c *Case) block(kind v1alpha1.FindingType, format string, args ...any) {
	f := c.Step.Subject().Block(kind, format, args...)
	if c.Spec != nil {
		f = f.MendedBy("")
	}
	c.find(f)
}

// A check adds its findings to a case. An error means that it could not tell.
type check func(context.Context, *Case) error

// The checks, from cheap to costly. Each file adds its own.
var (
	// onPaper ask the cluster nothing. A finding of theirs spares the whole hop the others.
	onPaper []check
	// byReading look at what the cluster holds.
	byReading []check
	// byDryRun run only for a step that nothing else blocks.
	byDryRun []check
	// ofHop look once for all steps of a hop.
	ofHop []func(context.Context, *Examiner, []*Case) ([]plan.Finding, error)
)

// An Examiner checks steps against one sighting of a cluster, and asks about each step only once.
type Examiner struct {
	Cluster    kube.Reader
	Clients    *clients.Look
	Live       live.View
	Ratcheting scan.Ratcheting
	Setbacks   []plan.Setback
	// Previews is set where nothing will be applied, so that a dry run may be left out.
	Previews bool

	verdicts sync.Map
}

// AsTheyAre returns what some steps would do to the cluster if something else took them, each whether or not
// another is refused. That is one with no fence and no migration. It makes no dry run, and leaves clients to its caller.
func (e *Examiner) AsTheyAre(ctx context.Context, steps []plan.Step) ([]plan.Finding, error) {
	after := maps.Clone(e.Live)
	for _, s := range steps {
		after[s.CRD] = s.Target
	}
	size := func(s plan.Step) int { return s.Target.Spec.Size() }
	found, err := parallel.LargestFirst(ctx, kube.CRDsAtOnce, steps, size, func(ctx context.Context, s plan.Step) ([]plan.Finding, error) {
		c := &Case{Examiner: e, Step: s, Own: s, Before: e.Live, After: after}
		if s.DropsWebhook() { // Nobody rewrites the objects while it is still there.
			c.Step.Before = s.Before.WithoutWebhook()
		}
		for _, checks := range [][]check{onPaper, {checkValid}, byReading} {
			if err := c.run(ctx, checks); err != nil || slices.ContainsFunc(c.Findings, plan.Finding.StopsWrite) {
				return c.Findings, err
			}
		}
		return c.Findings, nil
	})
	return plan.Only(slices.Concat(found...), func(f plan.Finding) bool { return f.Type != v1alpha1.FindingStatusPaused }), err
}

// GoesWithout reports whether the answer to a dry run is a lack of rights that need not end the run.
func (e *Examiner) GoesWithout(answer error) bool { return e.Previews && kube.LacksRights(answer) }

// Hop checks the steps that are taken together, given the cluster before them. It leaves each case its verdict.
func (e *Examiner) Hop(ctx context.Context, cases []*Case, before live.View) (findings []plan.Finding, err error) {
	after := maps.Clone(before)
	for _, c := range cases {
		after[c.Own.CRD] = c.Own.Target
	}
	for _, c := range cases {
		c.Examiner, c.Before, c.After = e, before, after
		if err := c.run(ctx, onPaper); err != nil {
			return nil, err
		}
		findings = append(findings, c.Findings...)
	}
	if len(plan.Blocking(findings)) > 0 {
		return findings, nil
	}
	verdicts, err := parallel.LargestFirst(ctx, kube.CRDsAtOnce, cases, func(c *Case) int { return c.Own.Target.Spec.Size() }, e.ask)
	if err != nil {
		return nil, err
	}
	for i, v := range verdicts {
		cases[i].Verdict, findings = v, append(findings, v.Findings...)
	}
	for _, check := range ofHop {
		found, err := check(ctx, e, cases)
		if err != nil {
			return nil, err
		}
		findings = append(findings, found...)
	}
	return findings, nil
}

// A key tells apart steps that would write different things.
type key struct {
	plan.Write
	kept string
}

func (e *Examiner) ask(ctx context.Context, c *Case) (Verdict, error) {
	k := key{c.Own.Write(), strings.Join(c.Own.KeptVersions, ",")}
	if known, ok := e.verdicts.Load(k); ok {
		return known.(Verdict), nil
	}
	if now := c.Live[c.Own.CRD]; now != nil && now.DeletionTimestamp != nil {
		return Verdict{}, now.Trouble()
	}
	c.Findings = nil
	err := c.run(ctx, byReading)
	if err == nil && len(plan.Blocking(c.Findings)) == 0 {
		err = c.run(ctx, byDryRun)
	} else if err == nil {
		err = checkWorthMending(ctx, c)
	}
	if err == nil {
		e.verdicts.Store(k, c.Verdict)
	}
	return c.Verdict, err
}

func (c *Case) run(ctx context.Context, checks []check) error {
	for _, check := range checks {
		if err := check(ctx, c); err != nil {
			return err
		}
	}
	return nil
}
