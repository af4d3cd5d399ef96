package main

import (
	"fmt"

	"github.com/crdpm/crdpm/cmd/crdpm/internal/fleet"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/text"
)

func isBlocked(c fleet.Planned) bool { return c.Plan != nil && !c.OK() }

// tellClusters tells first the clusters that are blocked or failed, and then the course of each.
func tellClusters(p *page, all []fleet.Planned, tenseOf func(fleet.Planned) tense) {
	troubled := func(c fleet.Planned) bool { return c.Error != "" || isBlocked(c) || c.Outcome == fleet.Failed }
	outcome := func(p *page, c fleet.Planned) {
		if c.Plan != nil {
			p.verdict(verdictOn(c.Plan, tenseOf(c)))
			tellObstacles(p, c.Plan)
		}
		if c.Error != "" {
			p.paragraph(c.Error)
		}
	}
	tellAlike(p, plan.Only(all, troubled), "", outcome)
	tellAlike(p, plan.Only(all, func(c fleet.Planned) bool { return !troubled(c) }), "", func(p *page, c fleet.Planned) {
		outcome(p, c)
		tellCourse(p, c.Plan)
	})
	tellAlike(p, plan.Only(all, func(c fleet.Planned) bool { return troubled(c) && c.Plan != nil }), ", continued", func(p *page, c fleet.Planned) {
		tellCourse(p, c.Plan)
	})
}

// tellAlike tells once what is the same for several clusters.
func tellAlike[C entry](p *page, all []C, suffix string, tell func(*page, C)) {
	draft := func(c C) string {
		scratch := page{all: true} // What is folded has to be the same too.
		tell(&scratch, c)
		return scratch.String()
	}
	for _, same := range alike(all, draft) {
		if draft(same[0]) != "" {
			p.heading(enumerate(distinct(same, C.Name)) + suffix)
			tell(p, same[0])
		}
	}
}

// tellTurn tells what a rollout has just done to one cluster.
func tellTurn(p *page, c fleet.Planned) {
	p.heading(c.Context)
	if c.Plan != nil {
		tellPlan(pastTense(c.Err()))(p, c.Plan)
	}
	if c.Error != "" {
		p.paragraph(c.Error)
	}
}

var outcomes = map[fleet.Outcome]string{
	fleet.Done:      "done",
	fleet.Failed:    "failed, and may be partly changed",
	fleet.Refused:   "not changed: the check says no",
	fleet.Unchecked: "not changed: it could not be checked",
	fleet.Skipped:   "not changed",
}

func tellRollout(p *page, all clusters[fleet.Planned]) {
	written := func(c fleet.Planned) bool { return c.Outcome == fleet.Done || c.Outcome == fleet.Failed }
	done, of := plan.Only(all.Clusters, func(c fleet.Planned) bool { return c.Outcome == fleet.Done }), text.Count(len(all.Clusters), "cluster")
	switch {
	case len(done) == len(all.Clusters):
		p.verdict(green, "Done in each of "+of+".")
	case len(plan.Only(all.Clusters, written)) == 0:
		p.verdict(red, "Blocked: none of the "+of+" is changed.")
	default:
		p.verdict(red, fmt.Sprintf("Stopped after %d of %s.", len(done), of))
	}
	rows := [][]string{{"CONTEXT", "OUTCOME"}}
	for _, c := range all.Clusters {
		rows = append(rows, []string{c.Context, outcomes[c.Outcome]})
	}
	p.gap()
	p.table("", rows)
	// Text has told of each cluster at its turn.
	untold := plan.Only(all.Clusters, func(c fleet.Planned) bool { return c.Outcome != fleet.Skipped && (p.markdown || !written(c)) })
	tellClusters(p, untold, func(c fleet.Planned) tense {
		if written(c) {
			return pastTense(c.Err())
		}
		return notTaken
	})
}
