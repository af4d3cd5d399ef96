package cluster

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

// Waiting is the plan of an export in the mode Manual, which spec.approvedPlan does not name.
type Waiting struct {
	Export string `json:"export"`
	// ID is what approves it.
	ID       string             `json:"id"`
	To       release.ID         `json:"to"`
	Digest   string             `json:"digest"`
	Steps    []Step             `json:"steps"`
	Policies []PolicyStep       `json:"policies"`
	Findings []v1alpha1.Finding `json:"findings"`
	Message  string             `json:"message"`

	// unsatisfied and held are what approval would not mend.
	unsatisfied []Unsatisfied
	held        []Held
}

// holdForApproval fixes each export whose part of the plan is not approved, and reports whether there was one.
func (p *planner) holdForApproval(plan *Plan) (held bool) {
	for _, selection := range plan.Selected {
		x := p.export(selection.Export)
		w := Waiting{
			Export: x.Name, ID: x.planID(selection), To: selection.ID, Digest: selection.Digest,
			Steps:    only(plan.Steps, func(s Step) bool { return s.Export == x.Name }),
			Policies: only(plan.Policies, func(s PolicyStep) bool { return s.Export == x.Name }),
		}
		if x.spec.Mode != v1alpha1.ModeManual || x.spec.ApprovedPlan == w.ID || len(w.Steps)+len(w.Policies) == 0 {
			continue
		}
		w.Findings = only(plan.Findings[len(p.strikes):], func(f v1alpha1.Finding) bool { return f.Export == x.Name })
		w.Message = fmt.Sprintf("The plan to bring %s to %s waits for approval. To approve it, set `approvedPlan: %q` in the CrdExtension's spec.", x.Name, w.To, w.ID)
		w.unsatisfied = only(plan.Unsatisfied, func(u Unsatisfied) bool {
			return u.Export == x.Name && !slices.ContainsFunc(p.malformed, func(m Unsatisfied) bool { return m.Requirement == u.Requirement })
		})
		w.held = only(plan.Held, func(h Held) bool { return h.Export == x.Name })
		p.waiting = append(p.waiting, w)
		x.Fixed = true
		held = true
	}
	return held
}

// planID names where a plan ends and what it may lose on the way. It does not
// depend on where the plan starts, so an approval still holds for a run that
// finishes the plan, or repairs its result.
func (x *export) planID(end Selection) string {
	var lines []string
	for _, a := range x.accept {
		lines = append(lines, fmt.Sprintf("%q %q %q", a.crd, a.path, a.version))
	}
	slices.Sort(lines)
	sum := sha256.Sum256(fmt.Appendln(nil, "1", x.Name, end.Version, end.Channel, end.Digest, slices.Compact(lines)))
	return fmt.Sprintf("plan-%x", sum[:10])
}

// only returns the items for which keep holds, and never nil.
func only[T any](items []T, keep func(T) bool) []T {
	kept := []T{}
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
