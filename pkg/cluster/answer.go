package cluster

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// An Answer is the solver's result as it is told. No list is nil.
type Answer struct {
	Selected    []Selection   `json:"selected"`
	Unsatisfied []Unsatisfied `json:"unsatisfied"`
	Held        []Held        `json:"held"`
	Idle        []Idle        `json:"idle"`

	question *question
}

// OK reports whether every requirement is satisfied and no export is held.
func (a *Answer) OK() bool { return len(a.Unsatisfied)+len(a.Held) == 0 }

// A Selection is the candidate at which an export ends up.
type Selection struct {
	Export string `json:"export"`
	release.ID
	Digest string `json:"digest"`
	// Unpublished is set for what is installed, where the source no longer has it.
	Unpublished bool `json:"unpublished,omitempty"`
}

// AsInstalled says that the selection is installed.
func (s Selection) AsInstalled() string {
	if s.Unpublished {
		return fmt.Sprintf("%s is installed, but its source does not have that release", s.ID)
	}
	return fmt.Sprintf("%s is installed", s.ID)
}

// Unsatisfied is a requirement that the selection does not meet.
type Unsatisfied struct {
	// Requirement is its namespace/name.
	Requirement string `json:"requirement"`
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

func (q *question) answer(result *solver.Result) Answer {
	a := Answer{Selected: []Selection{}, Unsatisfied: append([]Unsatisfied{}, q.malformed...), Held: []Held{}, Idle: []Idle{}, question: q}
	for _, s := range result.Selected {
		a.Selected = append(a.Selected, Selection{s.Export, s.ID, s.Digest, q.export(s.Export).candidate(s.ID) == nil})
	}
	for _, c := range result.Unsatisfied {
		if x := q.export(c.Export); x != nil && x.Fixed {
			continue // Whoever moves that export answers for it.
		}
		a.Unsatisfied = append(a.Unsatisfied, Unsatisfied{c.Requirement.String(), rivals(&c), c.String(), c.StringFor(c.Requirement.Namespace)})
	}
	slices.SortFunc(a.Unsatisfied, func(a, b Unsatisfied) int { return cmp.Compare(a.Requirement, b.Requirement) })
	for _, c := range result.Held {
		a.Held = append(a.Held, Held{c.Export, rivals(&c), c.String()})
	}
	for _, name := range result.Idle {
		a.Idle = append(a.Idle, Idle{name, fmt.Sprintf("Nothing is selected for %s. To ask for a release, add an APIRequirement that can be met, "+
			"or set spec.version or upgradePolicy: Latest in its CrdExtension.", name)})
	}
	return a
}

func rivals(c *solver.Conflict) []string {
	names := []string{}
	for _, r := range c.With() {
		names = append(names, r.String())
	}
	return names
}

func malformed(requirement string, err error) Unsatisfied {
	message := fmt.Sprintf("%s is invalid: %v", requirement, err)
	return Unsatisfied{requirement, []string{}, message, message}
}
