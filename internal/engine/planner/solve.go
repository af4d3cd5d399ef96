package planner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/internal/engine/declared"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/source"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// errSolveAgain ends the try of a selection, once a candidate is struck out or an export is held.
var errSolveAgain = errors.New("the selection does not pass")

// search is the planner's one loop. Each try that fails strikes a candidate out or holds an export, so it ends.
func (q *question) search(ctx context.Context, try func(context.Context, *solver.Result, plan.Answer) error) error {
	q.strikeAgain()
	for {
		problem, err := q.settle(ctx)
		if err != nil {
			return err
		}
		result, err := solver.Solve(problem)
		if err == nil {
			err = q.readToExplain(ctx, result)
		}
		if err == nil {
			q.finishReading(ctx)
			err = q.checkOwnership(result.Hops)
		}
		if err == nil {
			err = q.confirm(ctx, result)
		}
		if err == nil {
			err = try(ctx, result, q.answer(problem, result))
		}
		if !errors.Is(err, errSolveAgain) {
			return err
		}
	}
}

// Assumptions describe a cluster to Solve.
type Assumptions struct {
	// Installed holds the installed candidate of each export that has one.
	Installed map[string]release.ID
	// Kubernetes is the server's version. If it is zero, every release suits it.
	Kubernetes release.Version
}

// Solve selects releases for a cluster that it does not look at.
func Solve(ctx context.Context, sources source.Opener, objects declared.Objects, assume Assumptions) (*plan.Answer, error) {
	r := &reading{Opener: sources}
	for {
		if answer, err := solve(ctx, r, objects, assume); !errors.Is(err, errReadMore) {
			return answer, err
		}
	}
}

func solve(ctx context.Context, r *reading, objects declared.Objects, assume Assumptions) (answer *plan.Answer, err error) {
	q, err := ask(ctx, r, objects)
	if err != nil {
		return nil, err
	}
	steering, _ := q.objects.Steering(func() (none map[string]map[string]string, _ error) { return none, nil })
	q.admit(steering)
	q.server, q.owners = assume.Kubernetes, map[string]string{}
	for name, id := range assume.Installed {
		x := q.export(name)
		if x == nil {
			return nil, fmt.Errorf("%s is said to be installed, but has no CrdExtension", name)
		}
		if err := x.readMore(ctx, []release.Version{id.Version}); err != nil {
			return nil, plan.FaultOf(name, err)
		}
		if c := x.Candidate(id); c != nil {
			x.installed = x.installed.After(c)
			for _, published := range c.CRDs {
				q.owners[published.Name] = name
			}
		} else {
			x.installed = &solver.Installed{ID: id}
		}
	}
	err = q.search(ctx, func(_ context.Context, _ *solver.Result, a plan.Answer) error {
		answer = &a
		return nil
	})
	return answer, err
}

func (q *question) problem() (solver.Problem, error) {
	problem := solver.Problem{Requirements: q.requirements, Kubernetes: q.server}
	for _, x := range q.exports {
		// Of a pin that holds nothing, checkUnreadable or a conflict says more.
		if x.listing.Empty != nil && x.installed == nil && (len(x.listing.Unread) == 0 || !x.pinned()) {
			return problem, plan.FaultOf(x.Name, x.listing.Empty)
		}
		if err := x.weighGates(); err != nil {
			return problem, plan.FaultOf(x.Name, err)
		}
		x.keepToDigest()
		problem.Exports = append(problem.Exports, x.withStandIns(true))
	}
	return problem, nil
}

// confirm checks that the releases which a result rests on have not moved.
func (q *question) confirm(ctx context.Context, result *solver.Result) error {
	var unconfirmed []solver.Selection
	for _, s := range slices.Concat(result.Hops, result.Selected) {
		if x := q.export(s.Export); !slices.Contains(x.confirmed, s.Version) &&
			slices.ContainsFunc(x.listing.Candidates, func(c release.Candidate) bool { return c.Version == s.Version }) {
			unconfirmed, x.confirmed = append(unconfirmed, s), append(x.confirmed, s.Version)
		}
	}
	return parallel.Each(ctx, sourcesAtOnce, unconfirmed, func(ctx context.Context, s solver.Selection) error {
		return plan.FaultOf(s.Export, q.export(s.Export).source.Confirm(ctx, s.Version))
	})
}

func (x *export) about(id release.ID, name string) plan.Subject {
	return plan.Subject{Export: x.Name, ID: id, CRD: name}
}

// strike takes a candidate out of the running, and returns errSolveAgain, if any of the findings blocks.
func (q *question) strike(x *export, id release.ID, findings ...plan.Finding) error {
	if len(plan.Blocking(findings)) == 0 {
		return nil
	}
	q.reading.refusals = append(q.reading.refusals, refusal{x.Name, x.floor(), id, findings})
	findings = q.withWayThrough(x, id, findings)
	q.strikes, x.struck[id] = append(q.strikes, findings...), plan.Obstacle(plan.Blocking(findings))
	return errSolveAgain
}

// strikeAll strikes out the candidates that the findings are about.
func (q *question) strikeAll(findings []plan.Finding) {
	earlier := q.reading.refusals
	for _, x := range q.exports {
		for _, c := range x.Candidates {
			_ = q.strike(x, c.ID, plan.Only(findings, func(f plan.Finding) bool {
				return f.Export == x.Name && f.Version == c.Version.String() && f.Channel == string(c.Channel)
			})...)
		}
	}
	q.reading.refusals = earlier // Each draft is given these anew.
}

// hold keeps an export as it is, whichever candidate is tried, and returns errSolveAgain.
func (q *question) hold(x *export, about plan.Subject, kind v1alpha1.FindingType, why solver.Obstacle) error {
	x.frozen, q.strikes = &why, append(q.strikes, about.Block(kind, "%s. To go on, %s.", why.Reason, why.Remedy))
	return errSolveAgain
}
