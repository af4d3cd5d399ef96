// Package solver picks, for each export, the release that suits everyone who
// needs it. It is pure: values in, a selection and explanations out.
//
// It keeps these laws:
//   - The answer is the first valid assignment in a fixed order, and is found whenever one exists.
//   - The order of the input does not matter, and solving the result again changes nothing.
//   - Nothing is selected below what is installed, but by a rollback, and a requirement that is satisfied stays so.
//   - Each conflict is real and minimal, and its way out is enough by itself.
package solver

import (
	"time"

	"github.com/crdpm/crdpm/pkg/release"
)

// A Problem is everything that bears on the selection.
type Problem struct {
	Exports      []Export
	Requirements []Requirement
	// Kubernetes is the server's version. If it is zero, no candidate is ruled out by it.
	Kubernetes release.Version
}

// An Export is an API that the cluster's owner allows, and on which terms.
type Export struct {
	Name       string
	Candidates []release.Candidate

	// Version limits the releases.
	Version release.Constraint
	// RollbackFrom, while it is the installed version, lets Version pin a lower one.
	RollbackFrom release.Version
	// Channel is the one allowed, or Auto. Unset, it is the installed one, or else standard.
	Channel release.Channel
	Policy  Policy

	// Installed is nil where the cluster has nothing of the export.
	Installed *Installed
	// Struck holds the candidates that the cluster refuses.
	Struck map[release.ID]Obstacle
	// Denied holds what the closed feature gates would deny of each candidate.
	Denied map[release.ID][]Denial
	// Frozen, if set, is why no candidate at all may be written. It holds the export.
	Frozen *Obstacle
	// Fixed is set for an export that somebody else moves. It keeps what it has, and that is no failure.
	Fixed bool
	// Steady lets [Hinge] presume that the releases of a channel in which a resource fits follow each
	// other without a gap, and that what a minor's later patch lacks, its earlier ones do too.
	Steady bool

	// unread are the versions whose candidates are taken to have every resource. See [Hinge].
	unread []release.Version
}

// An Obstacle is something in a cluster that rules candidates out.
type Obstacle struct {
	// Reason is a clause such as "the API server refuses it".
	Reason string
	// Remedy is a clause such as "rename that CRD". It is empty where nothing in the cluster can be done.
	Remedy string
}

// Auto is the Channel of an Export that allows both, but never leaves an
// installed experimental one.
const Auto release.Channel = "auto"

// A Policy orders the versions of a channel. The zero Policy is Minimum.
type Policy string

// The policies.
const (
	Minimum     Policy = "Minimum"     // ascending
	LatestPatch Policy = "LatestPatch" // minors ascending, patches descending
	Latest      Policy = "Latest"      // descending
)

// A Requirement is what one consumer needs of an export.
type Requirement struct {
	Namespace, Name string
	// Created decides between rivals: the older wins, and the zero time is newest.
	Created time.Time
	release.Need
}

// String returns namespace/name.
func (r *Requirement) String() string { return r.Namespace + "/" + r.Name }

// A Result is the answer to a Problem. Its lists are sorted by name, but for Hops.
type Result struct {
	// Selected is where each export ends up that has, or will have, a release installed.
	Selected []Selection
	// Hops are the candidates to install, in order: dependencies first, and an
	// export several times where a requirement relies on a CRD that only an
	// earlier release ships. What is installed is among them if it may be repaired.
	Hops []Selection
	// Unsatisfied has an entry for each requirement that Selected does not meet.
	Unsatisfied []Conflict
	// Held has an entry for each export whose own terms cannot be met.
	Held []Conflict
	// Idle names the exports of which nobody asks anything.
	Idle []string
}

// A Selection is a candidate of an export. It has only an ID and a digest where
// it is installed but not among the export's candidates.
type Selection struct {
	Export string
	*release.Candidate
}
