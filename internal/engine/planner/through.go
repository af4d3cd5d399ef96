package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// withWayThrough has the findings about versions in use name the release on which their clients can be upgraded.
func (q *question) withWayThrough(x *export, target release.ID, findings []plan.Finding) []plan.Finding {
	isInUse := func(f plan.Finding) bool { return f.Type == v1alpha1.FindingInUse && f.Blocking }
	inUse := plan.Only(findings, isInUse)
	if len(inUse) == 0 || x.installed == nil {
		return findings
	}
	old := versionsOf(inUse, func(f plan.Finding) string { return f.APIVersion })
	now := versionsOf(inUse, func(f plan.Finding) string { return f.Successor })

	var way string
	switch through := q.highestServingBoth(x, target, inUse); {
	case now == "":
		way = fmt.Sprintf("first remove what uses %s", old)
	case through != nil && through.ID != x.installed.ID:
		way = fmt.Sprintf("first go to %s, which serves both %s and %s; then upgrade what uses %[2]s; then go on", through.ID, old, now)
	case through != nil || x.servesBothNow(inUse):
		way = fmt.Sprintf("first upgrade what uses %s to %s: the installed %s serves both", old, now, x.installed.ID)
	default:
		way = fmt.Sprintf("first stop or uninstall what uses %s, since no release on the way serves both that and %s", old, now)
	}
	findings = slices.Clone(findings)
	for i, f := range findings {
		if isInUse(f) {
			findings[i] = f.Advising(way)
		}
	}
	return findings
}

func versionsOf(findings []plan.Finding, version func(plan.Finding) string) string {
	var names []string
	for _, f := range findings {
		if name := version(f); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

func servesBoth(summary *release.CRD, f plan.Finding) bool {
	return summary != nil && slices.Contains(summary.Served(), f.APIVersion) && slices.Contains(summary.Served(), f.Successor)
}

// highestServingBoth returns a candidate from which the owner can go on to the target, or nil.
func (q *question) highestServingBoth(x *export, target release.ID, inUse []plan.Finding) *release.Candidate {
	from, retracts := x.installed.ID, x.retracts()
	for i, c := range slices.Backward(x.Candidates) {
		_, struck := x.struck[c.ID]
		onTheWay := c.Version.Compare(target.Version)*c.Version.Compare(from.Version) <= 0 && (c.Channel == from.Channel || c.Channel == target.Channel)
		retracted := slices.ContainsFunc(retracts, func(r release.Retraction) bool { return r.Version == c.Version })
		fit := c.ID == from || !struck && !retracted && !c.Version.IsPrerelease() && c.Kubernetes.Allows(q.server)
		if onTheWay && fit && !slices.ContainsFunc(inUse, func(f plan.Finding) bool { return !servesBoth(c.CRD(f.CRD), f) }) {
			return &x.Candidates[i]
		}
	}
	return nil
}

// servesBothNow goes by the live CRDs, which may serve more than their release does.
func (x *export) servesBothNow(inUse []plan.Finding) bool {
	return !slices.ContainsFunc(inUse, func(f plan.Finding) bool {
		return !slices.ContainsFunc(x.installed.CRDs, func(c solver.LiveCRD) bool { return c.Name == f.CRD && servesBoth(c.CRD, f) })
	})
}
