package plan

import (
	"fmt"
	"slices"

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
	// Unread counts, for each export, the releases that the solver was not given.
	Unread map[string]int `json:"-"`
	// About names the exports, and Problem is what the solver was given.
	About   []string       `json:"-"`
	Problem solver.Problem `json:"-"`
}

// OK reports whether every requirement is satisfied and no export is held.
func (a *Answer) OK() bool { return len(a.Unsatisfied)+len(a.Held) == 0 }

// Holds reports whether an export is held.
func (a *Answer) Holds(export string) bool {
	return slices.ContainsFunc(a.Held, func(h Held) bool { return h.Export == export })
}

// Exports names those that the answer is about, sorted.
func (a *Answer) Exports() []string { return a.About }

// Why accounts for what the answer selects of one export.
func (a *Answer) Why(export string) (*solver.Account, error) {
	if !slices.ContainsFunc(a.Problem.Exports, func(x solver.Export) bool { return x.Name == export }) {
		return nil, fmt.Errorf("there is no CrdExtension for %s; `crdpm add` prints one", export)
	}
	return solver.Why(a.Problem, export)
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
	// LacksExtension is set where its export, or one that this requires, has no CrdExtension.
	LacksExtension bool `json:"-"`
}

// Held is an export that keeps what it has, because its own terms cannot be met.
type Held struct {
	Export        string   `json:"export"`
	ConflictsWith []string `json:"conflictsWith"`
	Message       string   `json:"message"`
	// LacksExtension is set where an export that it requires has no CrdExtension.
	LacksExtension bool `json:"-"`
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
