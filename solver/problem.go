// Package solver picks, for each export, the release that suits everyone who
// needs it. It is pure: values in, a selection and explanations out.
//
// The answer does not depend on the order of the input. Nothing is selected
// below what is installed, and a requirement that is satisfied stays so.
package solver

import (
	"time"

	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// A Problem is everything that bears on the selection.
type Problem struct {
	Exports      []Export
	Requirements []Requirement
}

// An Export is an API that the cluster's owner allows, and on which terms.
type Export struct {
	Name       string
	Candidates []release.Candidate

	// Version limits the releases.
	Version release.Constraint
	// Channel is the one allowed, or Auto. Unset, it is the installed one, or else standard.
	Channel release.Channel
	Policy  Policy

	// Installed is nil where the cluster has nothing of the export.
	Installed *Installed
	// Struck holds the candidates that the cluster refuses.
	Struck map[release.ID]Obstacle
	// Frozen, if set, is why no candidate at all may be written.
	Frozen *Obstacle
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

	Export     string
	MinVersion release.Version
	Constraint release.Constraint
	// Channel demands something only if it is experimental.
	Channel   release.Channel
	Resources []Resource
}

// String returns namespace/name.
func (r *Requirement) String() string { return r.Namespace + "/" + r.Name }

// A Resource is a kind that a consumer uses. It fits where one served version,
// among Versions if there are any, declares all Fields.
type Resource struct {
	// Group may be empty where the export has one CRD of the kind.
	Group, Kind string
	Versions    []string
	Fields      []fieldpath.Path
	// Optional lets no version of the kind be served.
	Optional bool
}

// A Result is the answer to a Problem. Its lists are sorted by name.
type Result struct {
	// Selected has an entry for each export that has, or will have, a release installed.
	Selected []Selection
	// Unsatisfied has an entry for each requirement that Selected does not meet.
	Unsatisfied []Conflict
	// Held has an entry for each export whose own terms cannot be met.
	Held []Conflict
	// Idle names the exports of which nobody asks anything.
	Idle []string
}

// A Selection is where an export ends up.
type Selection struct {
	Export string
	release.Candidate
	// Hops are the candidates to install in turn, ending with the selected one.
	// There are several where a requirement relies on a CRD that only an
	// earlier one ships. There are none where nothing may be written.
	Hops []release.Candidate
}
