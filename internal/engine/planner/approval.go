package planner

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// An unapproved plan has its export fixed. The solver then no longer tells what approval would not mend.
type unapproved struct {
	plan.Waiting
	unsatisfied []plan.Unsatisfied
	held        []plan.Held
}

// holdForApproval fixes each export in the mode Manual whose part of the plan is not approved.
func (d *draft) holdForApproval() (err error) {
	for _, selection := range d.Selected {
		x := d.export(selection.Export)
		w := plan.Waiting{
			Export: x.Name, ID: x.planID(selection), To: selection.ID, Digest: selection.Digest,
			Steps:    plan.Only(d.Steps, func(s plan.Step) bool { return s.Export == x.Name }),
			Policies: plan.Only(d.Policies, func(s plan.PolicyStep) bool { return s.Export == x.Name }),
		}
		if x.Spec.Mode != v1alpha1.ModeManual || x.Spec.ApprovedPlan == w.ID || len(w.Steps)+len(w.Policies) == 0 {
			continue
		}
		w.Findings = plan.Only(d.Findings[len(d.strikes):], func(f v1alpha1.Finding) bool { return f.Export == x.Name })
		w.Message = fmt.Sprintf("The plan to bring %s to %s waits for approval. To approve it, set `approvedPlan: %q` in the CrdExtension's spec.", x.Name, w.To, w.ID)
		unsatisfied := plan.Only(d.Unsatisfied, func(u plan.Unsatisfied) bool {
			return u.Export == x.Name && !slices.ContainsFunc(d.malformed, func(m plan.Unsatisfied) bool { return m.Requirement == u.Requirement })
		})
		d.unapproved = append(d.unapproved, unapproved{w, unsatisfied, plan.Only(d.Held, func(h plan.Held) bool { return h.Export == x.Name })})
		x.fixed, err = true, errSolveAgain
	}
	return err
}

func (d *draft) addUnapproved() {
	for _, u := range d.unapproved {
		d.Waiting, d.Unsatisfied, d.Held = append(d.Waiting, u.Waiting), append(d.Unsatisfied, u.unsatisfied...), append(d.Held, u.held...)
	}
	sortAnswer(&d.Answer)
}

// planID names where a plan ends and what it may lose on the way. It does not
// depend on where the plan starts, so an approval still holds for a run that
// finishes the plan, or repairs its result.
func (x *export) planID(end plan.Selection) string {
	var lines []string
	for _, a := range x.Accept {
		lines = append(lines, fmt.Sprintf("%q %q %q", a.CRD, cmp.Or(a.APIVersion, a.Path.String()), a.Version))
	}
	if new(x.forSolver()).RollsBack(x.RollbackFrom) { // The approval of a first install is none of a way back.
		lines = append(lines, "back from "+x.RollbackFrom.String())
	}
	slices.Sort(lines)
	sum := sha256.Sum256(fmt.Appendln(nil, "1", x.Name, end.Version, end.Channel, end.Digest, slices.Compact(lines)))
	return fmt.Sprintf("plan-%x", sum[:10])
}
