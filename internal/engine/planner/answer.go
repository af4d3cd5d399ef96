package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/solver"
)

// answer tells the solver's result.
func (q *question) answer(problem solver.Problem, result *solver.Result) plan.Answer {
	a := plan.Answer{
		Selected: []plan.Selection{}, Unsatisfied: append([]plan.Unsatisfied{}, q.malformed...), Held: []plan.Held{}, Idle: []plan.Idle{},
		Passive: q.passive(), Ignored: q.judgeIgnored(result), Unverified: plan.Told(q.unverified(result)...),
		About: q.objects.Exports(), Problem: problem, Unread: map[string]int{},
	}
	for _, x := range q.exports {
		a.Unread[x.Name] = len(x.listing.Unread)
	}
	for _, s := range result.Selected {
		if x := q.export(s.Export); !s.IsZero() {
			unverified := x.rejection(s.Version) != nil
			a.Selected = append(a.Selected, plan.Selection{
				Export: s.Export, ID: s.ID, Digest: s.Digest, Unpublished: x.Candidate(s.ID) == nil && !unverified, Unverified: unverified,
			})
		}
	}
	for _, c := range result.Unsatisfied {
		if x := q.export(c.Export); x != nil && x.fixed && (x.elsewhere || !kinds.IsPassive(x.Spec)) {
			continue // Whoever moves that export answers for it.
		}
		r := c.Requirement
		a.Unsatisfied = append(a.Unsatisfied, plan.Unsatisfied{
			Requirement: r.String(), Export: r.Export, ConflictsWith: text.Strings(c.With()),
			Message: c.String() + q.caveat(c), OwnMessage: c.StringFor(r.Namespace) + q.caveat(c), LacksExtension: c.LacksExport(),
		})
	}
	for _, c := range result.Held {
		a.Held = append(a.Held, plan.Held{
			Export: c.Export, ConflictsWith: text.Strings(c.With()), Message: c.String() + q.caveat(c), LacksExtension: c.LacksExport(),
		})
	}
	for _, name := range result.Idle {
		a.Idle = append(a.Idle, plan.Idle{Export: name, Message: "Nothing is selected for " + name + ". To ask for a release, " +
			"add an APIRequirement that can be met, or set spec.version or upgradePolicy: Latest in its CrdExtension."})
	}
	sortAnswer(&a)
	return a
}

func sortAnswer(a *plan.Answer) {
	for _, list := range [][]plan.Unsatisfied{a.Unsatisfied, a.Ignored} {
		slices.SortFunc(list, func(a, b plan.Unsatisfied) int { return cmp.Compare(a.Requirement, b.Requirement) })
	}
	slices.SortFunc(a.Held, func(a, b plan.Held) int { return cmp.Compare(a.Export, b.Export) })
}

func (q *question) passive() []plan.Passive {
	passive := []plan.Passive{}
	for _, x := range q.exports {
		p := plan.Passive{Export: x.Name, Suspended: x.Spec.Suspend, Message: describeInstalled(x.Name, x.installed)}
		switch {
		case x.fault != nil:
			p.Message += ", and that stays so, since its CrdExtension is at fault: " + x.fault.Error()
		case x.Spec.Suspend:
			p.Message += "; the export is suspended, so nothing is written"
		case x.Observes:
			p.Message += "; the export is only observed, so nothing is written"
		default:
			continue
		}
		passive = append(passive, p)
	}
	return passive
}

// An ignoredRequirement is only judged, and does not steer.
type ignoredRequirement struct {
	solver.Requirement
	why string
	// err is set where it is malformed.
	err error
}

// judgeIgnored returns those that the end state does not satisfy.
func (q *question) judgeIgnored(result *solver.Result) []plan.Unsatisfied {
	after := map[string]*solver.Installed{}
	for _, x := range q.exports {
		after[x.Name] = x.installed
	}
	for _, hop := range result.Hops {
		after[hop.Export] = new(q.export(hop.Export).forSolver()).After(after[hop.Export], hop.Candidate)
	}
	unmet := []plan.Unsatisfied{}
	for _, r := range q.ignored {
		if in := after[r.Export]; r.err != nil {
			unmet = append(unmet, malformed(&r.Requirement, r.err))
		} else if !in.Meets(&r.Need) {
			unmet = append(unmet, unsatisfied(&r.Requirement, "%s needs %s, and %s. It is only judged, since the CrdExtension %s.",
				r.String(), r.Need, describeInstalled(r.Export, in), r.why))
		}
	}
	return unmet
}

func malformed(r *solver.Requirement, err error) plan.Unsatisfied {
	return unsatisfied(r, "%s is invalid: %v", r, err)
}

func unsatisfied(r *solver.Requirement, format string, args ...any) plan.Unsatisfied {
	message := fmt.Sprintf(format, args...)
	return plan.Unsatisfied{Requirement: r.String(), Export: r.Export, ConflictsWith: []string{}, Message: message, OwnMessage: message}
}

func describeInstalled(export string, in *solver.Installed) string {
	switch {
	case in == nil:
		return export + " is not installed"
	case in.IsZero():
		return "an unknown release of " + export + " is installed (spec.assumeInstalled can name it)"
	default:
		return fmt.Sprintf("%s %s is installed", export, in.ID)
	}
}
