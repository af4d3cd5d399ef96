package solver

import (
	"fmt"
	"slices"
	"strings"
)

// A trial is what stays unresolved once a way out is taken: the
// requirements that are left out, and the names of the exports that are held.
type trial struct {
	leftOut map[*Requirement]int
	held    map[string]bool
}

// resolves checks a way out by solving with it. Many conflicts share one, which is tried once.
func (e *explainer) resolves(d *dispute, way *wayOut) bool {
	key := way.effect()
	if _, known := e.trials[key]; !known {
		e.trials[key] = e.try(way)
	}
	if d.left == nil {
		return !e.trials[key].held[d.on.export.Name]
	}
	_, leftOut := e.trials[key].leftOut[d.left]
	return !leftOut
}

// effect is equal for ways out that change a problem alike.
func (w *wayOut) effect() string {
	var key strings.Builder
	for _, c := range w.Changes {
		fmt.Fprintf(&key, "%q %d %p %p %s", w.Export, c.Kind, c.Requirement, c.Resource, c.Server)
		if c.Kind != needsResource {
			fmt.Fprintln(&key, w.Target)
		} else if r := c.Instead; r != nil {
			fmt.Fprintf(&key, "%q %q %q %q\n", r.Kind, r.Group, r.Versions, r.Fields)
		}
	}
	return key.String()
}

// try solves with a way out, from the same installed state.
func (e *explainer) try(way *wayOut) trial {
	problem := Problem{Kubernetes: e.component.server}
	var installed []*Installed
	for _, v := range e.variables {
		problem.Exports = append(problem.Exports, *v.export)
		installed = append(installed, v.installed)
	}
	changed := &component{requirements: slices.Clone(e.component.requirements), judged: slices.Clone(e.judged), budget: e.budget}
	var touched []int
	for i, r := range changed.requirements {
		if r.Export == way.Export && slices.ContainsFunc(way.Changes, func(c change) bool { return c.Requirement == r }) {
			touched = append(touched, i)
			problem.Requirements = append(problem.Requirements, *r)
		}
	}
	problem = way.apply(problem)

	changed.server = problem.Kubernetes
	for i, v := range e.variables {
		changed.members = append(changed.members, member{&problem.Exports[i], v.catalog})
	}
	if slices.ContainsFunc(way.Changes, func(c change) bool { return c.Kind == needsGate }) {
		clear(changed.judged) // A gate opens for everyone.
	}
	for j, i := range touched {
		changed.requirements[i], changed.judged[i] = &problem.Requirements[j], nil
	}
	r := newRound(changed, installed)
	t := trial{r.leftOut, map[string]bool{}}
	for _, i := range touched { // Conflicts know them as they were.
		if turn, leftOut := t.leftOut[changed.requirements[i]]; leftOut {
			t.leftOut[e.component.requirements[i]] = turn
		}
	}
	for _, v := range r.variables {
		t.held[v.export.Name] = v.held
	}
	return t
}
