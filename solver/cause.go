package solver

import (
	"slices"

	"github.com/crdpm/crdpm/pkg/release"
)

// A Cause is one test that a candidate must pass. Everything that narrows the
// choice is a Cause, so that a conflict is simply a set of them that no
// candidate passes.
type Cause struct {
	Kind CauseKind
	// Requirement is who needs it, for the kinds whose name begins with Needs.
	Requirement *Requirement
	// Resource is set for NeedsResource.
	Resource *Resource
	// Candidate is what is installed for Floor and Held, what is refused for
	// Struck, and holds the allowed channel for SpecChannel.
	Candidate release.ID
	// Constraint is set for SpecVersion and Prerelease.
	Constraint release.Constraint
	// Obstacle is set for Struck and Frozen.
	Obstacle
}

// A CauseKind tells where a Cause comes from.
type CauseKind int

// The kinds of Cause.
const (
	NeedsVersion    CauseKind = iota + 1 // a requirement's MinVersion
	NeedsConstraint                      // a requirement's Constraint
	NeedsChannel                         // a requirement's Channel
	NeedsResource                        // one of a requirement's Resources
	SpecVersion                          // the export's Version
	SpecChannel                          // the export's Channel
	Prerelease                           // pre-releases are not invited
	Floor                                // nothing below what is installed
	Struck                               // the cluster refuses a candidate
	Frozen                               // the cluster refuses every candidate
	Held                                 // the export keeps what it has
	NoExport                             // the owner has not added the export
)

// An outcome is a candidate together with the cluster as it would be afterwards.
type outcome struct {
	*Installed
	// candidate is nil for what is installed but no longer published.
	candidate *release.Candidate
	// current is set for the candidate that is installed.
	current bool
}

func needsOf(r *Requirement) []Cause {
	var needs []Cause
	if !r.MinVersion.IsZero() {
		needs = append(needs, Cause{Kind: NeedsVersion, Requirement: r})
	}
	if !r.Constraint.IsZero() {
		needs = append(needs, Cause{Kind: NeedsConstraint, Requirement: r})
	}
	if r.Channel == release.Experimental {
		needs = append(needs, Cause{Kind: NeedsChannel, Requirement: r})
	}
	for i := range r.Resources {
		needs = append(needs, Cause{Kind: NeedsResource, Requirement: r, Resource: &r.Resources[i]})
	}
	return needs
}

func holdAll(causes []Cause, o *outcome) bool {
	return !slices.ContainsFunc(causes, func(c Cause) bool { return !c.holds(o) })
}

func (c *Cause) holds(o *outcome) bool {
	switch c.Kind {
	case NeedsVersion:
		return o.Version.Reaches(c.Requirement.MinVersion)
	case NeedsConstraint:
		return c.Requirement.Constraint.Allows(o.Version)
	case NeedsChannel:
		return o.Channel == release.Experimental
	case NeedsResource:
		return c.resourceHolds(o)
	case SpecVersion:
		return c.Constraint.Allows(o.Version)
	case SpecChannel:
		return o.Channel == c.Candidate.Channel
	case Prerelease:
		return !o.Version.IsPrerelease() || o.current || c.Constraint.Invites(o.Version)
	case Floor:
		return o.Version.Compare(c.Candidate.Version) >= 0
	case Struck:
		return o.ID != c.Candidate
	default:
		return false
	}
}

func (c *Cause) resourceHolds(o *outcome) bool {
	r := c.Resource
	crds := o.serving(r)
	if len(crds) != 1 {
		return len(crds) == 0 && r.Optional
	}
	crd := crds[0]
	// A CRD that was retained from an older release is not one of this release.
	if retained := crd.From != o.Version; retained && !r.Optional && !crd.From.Reaches(c.Requirement.MinVersion) {
		return false
	}
	return slices.ContainsFunc(crd.Versions, func(v release.APIVersion) bool { return r.lists(v) && r.declaredBy(v) })
}

// lists reports whether v is served and is one that the consumer speaks.
func (r *Resource) lists(v release.APIVersion) bool {
	return v.Served && (len(r.Versions) == 0 || slices.Contains(r.Versions, v.Name))
}

func (r *Resource) declaredBy(v release.APIVersion) bool {
	for _, path := range r.Fields {
		if !v.Fields.Has(path) {
			return false
		}
	}
	return true
}
