package cluster

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// An Answer is the solver's result as it is told. No list is nil.
type Answer struct {
	Selected    []Selection   `json:"selected"`
	Unsatisfied []Unsatisfied `json:"unsatisfied"`
	Held        []Held        `json:"held"`
	Idle        []Idle        `json:"idle"`
	// Passive are the exports for which nothing may be written.
	Passive []Passive `json:"passive"`
	// Ignored are the requirements that do not steer, and are not satisfied. That is no failure.
	Ignored []Unsatisfied `json:"ignored"`
	// Unverified tells of the releases that fail spec.verify, where that matters. A Plan has them among its Findings.
	Unverified []v1alpha1.Finding `json:"-"`

	question *question
}

// OK reports whether every requirement is satisfied and no export is held.
func (a *Answer) OK() bool { return len(a.Unsatisfied)+len(a.Held) == 0 }

func (a *Answer) holds(export string) bool {
	return slices.ContainsFunc(a.Held, func(h Held) bool { return h.Export == export })
}

// A Selection is the candidate at which an export ends up.
type Selection struct {
	Export string `json:"export"`
	release.ID
	Digest string `json:"digest"`
	// Unpublished is set for what is installed, where the source no longer has it.
	Unpublished bool `json:"unpublished,omitempty"`
	// Unverified is set for what is installed, where it fails spec.verify.
	Unverified bool `json:"unverified,omitempty"`
}

// AsInstalled says that the selection is installed.
func (s Selection) AsInstalled() string {
	if s.Unverified {
		return fmt.Sprintf("%s is installed, but has no signature that spec.verify trusts, and so is not repaired", s.ID)
	}
	if s.Unpublished {
		return fmt.Sprintf("%s is installed, but its source does not have that release", s.ID)
	}
	return fmt.Sprintf("%s is installed", s.ID)
}

// Unsatisfied is a requirement that the selection does not meet.
type Unsatisfied struct {
	// Requirement is its namespace/name.
	Requirement string `json:"requirement"`
	Export      string `json:"export"`
	// ConflictsWith lists the other requirements among the causes.
	ConflictsWith []string `json:"conflictsWith"`
	Message       string   `json:"message"`
	// OwnMessage is Message without the name of any object of another namespace.
	OwnMessage string `json:"-"`
}

// Held is an export that keeps what it has, because its own terms cannot be met.
type Held struct {
	Export        string   `json:"export"`
	ConflictsWith []string `json:"conflictsWith"`
	Message       string   `json:"message"`
}

// Idle is an export of which nobody asks anything, so that nothing is selected.
type Idle struct {
	Export  string `json:"export"`
	Message string `json:"message"`
}

// Passive is an export in the mode Observe, a suspended one, or one that is set aside for a fault of its own.
type Passive struct {
	Export    string `json:"export"`
	Suspended bool   `json:"suspended"`
	Message   string `json:"message"`
}

func (q *question) answer(result *solver.Result) Answer {
	a := Answer{Selected: []Selection{}, Unsatisfied: append([]Unsatisfied{}, q.malformed...), Held: []Held{}, Idle: []Idle{},
		Passive: q.passive(), Ignored: q.ignored(result), Unverified: q.unverified(result), question: q}
	for _, s := range result.Selected {
		if !s.IsZero() {
			x := q.export(s.Export)
			unverified := x.rejection(s.Version) != nil
			a.Selected = append(a.Selected, Selection{s.Export, s.ID, s.Digest, x.candidate(s.ID) == nil && !unverified, unverified})
		}
	}
	for _, c := range result.Unsatisfied {
		if x := q.export(c.Export); x != nil && x.Fixed && (x.elsewhere || !x.passive()) {
			continue // Whoever moves that export answers for it.
		}
		r := c.Requirement
		a.Unsatisfied = append(a.Unsatisfied,
			Unsatisfied{r.String(), r.Export, text.Strings(c.With()), c.String(), c.StringFor(r.Namespace)})
	}
	for _, c := range result.Held {
		a.Held = append(a.Held, Held{c.Export, text.Strings(c.With()), c.String()})
	}
	for _, name := range result.Idle {
		a.Idle = append(a.Idle, Idle{name, fmt.Sprintf("Nothing is selected for %s. To ask for a release, add an APIRequirement that can be met, "+
			"or set spec.version or upgradePolicy: Latest in its CrdExtension.", name)})
	}
	a.sort()
	return a
}

func (a *Answer) sort() {
	for _, list := range [][]Unsatisfied{a.Unsatisfied, a.Ignored} {
		slices.SortFunc(list, func(a, b Unsatisfied) int { return cmp.Compare(a.Requirement, b.Requirement) })
	}
	slices.SortFunc(a.Held, func(a, b Held) int { return cmp.Compare(a.Export, b.Export) })
}

func (q *question) passive() []Passive {
	passive := []Passive{}
	for _, x := range q.exports {
		why := "is only observed"
		if x.spec.Suspend {
			why = "is suspended"
		}
		if x.fault != nil {
			message := fmt.Sprintf("%s, and that stays so, since its CrdExtension is at fault: %v", describeInstalled(x.Name, x.Installed), x.fault)
			passive = append(passive, Passive{Export: x.Name, Message: message})
		} else if x.passive() {
			passive = append(passive, Passive{
				x.Name,
				x.spec.Suspend,
				fmt.Sprintf("%s; the export %s, so nothing is written", describeInstalled(x.Name, x.Installed), why),
			})
		}
	}
	return passive
}

// ignored judges the bystanders by the end state.
func (q *question) ignored(result *solver.Result) []Unsatisfied {
	after := map[string]*solver.Installed{}
	for _, x := range q.exports {
		after[x.Name] = x.Installed
	}
	for _, hop := range result.Hops {
		after[hop.Export] = q.export(hop.Export).After(after[hop.Export], hop.Candidate)
	}
	ignored := []Unsatisfied{}
	for _, b := range q.bystanders {
		if u, satisfied := b.judge(after[b.Export]); !satisfied {
			ignored = append(ignored, u)
		}
	}
	return ignored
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

func malformed(r *solver.Requirement, err error) Unsatisfied {
	message := fmt.Sprintf("%s is invalid: %v", r, err)
	return Unsatisfied{r.String(), r.Export, []string{}, message, message}
}
