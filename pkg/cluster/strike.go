package cluster

import (
	"maps"
	"slices"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// solve returns the first result in which every export keeps to what it may ship.
func (q *question) solve() (*solver.Result, error) {
	for {
		problem, err := q.problem()
		if err == nil {
			err = q.checkBadTags(problem)
		}
		if err != nil {
			return nil, err
		}
		if result, err := solver.Solve(problem); err != nil || !q.strikeTrespasser(result.Hops) {
			return result, err
		}
	}
}

// strikeTrespasser strikes out the first hop that ships what is not its export's to ship.
func (q *question) strikeTrespasser(hops []solver.Selection) bool {
	owners := maps.Clone(q.owners)
	for _, hop := range hops {
		x := q.export(hop.Export)
		for _, crd := range hop.CRDs {
			about := subject{x.Name, hop.ID, crd.Name}
			switch owner := owners[crd.Name]; {
			case crd.Group == v1alpha1.GroupVersion.Group && !x.mayShip(crd.Group):
				return q.strike(x, hop.ID, about.block(v1alpha1.FindingNotAllowed,
					"%s is in crdpm's own API group, which no export may ship", crd.Name))
			case !x.mayShip(crd.Group):
				return q.strike(x, hop.ID, about.block(v1alpha1.FindingNotAllowed,
					"%s is in an API group that spec.groups does not list", crd.Name),
					"add "+crd.Group+" to spec.groups")
			case owner != "" && owner != x.Name:
				return q.strike(x, hop.ID, about.block(v1alpha1.FindingNotAllowed, "%s belongs to the export %s", crd.Name, owner),
					"let only one of the exports "+owner+" and "+x.Name+" have that CRD: `crdpm disown` frees it")
			}
			owners[crd.Name] = x.Name
		}
	}
	return false
}

// strikeAll strikes out the candidates that the findings are about.
func (q *question) strikeAll(findings []v1alpha1.Finding) {
	for _, x := range q.exports {
		for _, c := range x.Candidates {
			q.strike(x, c.ID, slices.DeleteFunc(slices.Clone(findings), func(f v1alpha1.Finding) bool {
				return f.Export != x.Name || f.Version != c.Version.String() || f.Channel != string(c.Channel)
			}))
		}
	}
}

// strike takes a candidate out of the running if any of the findings blocks.
// A remedy stands in for the one that their types suggest.
func (q *question) strike(x *export, id release.ID, findings []v1alpha1.Finding, remedy ...string) bool {
	blocking := slices.DeleteFunc(slices.Clone(findings), func(f v1alpha1.Finding) bool { return !f.Blocking })
	if len(blocking) == 0 {
		return false
	}
	q.strikes = append(q.strikes, findings...)
	obstacle := obstacleOf(blocking)
	if len(remedy) > 0 {
		obstacle.Remedy = remedy[0]
	}
	x.Struck[id] = obstacle
	return true
}
