package solver

import "github.com/crdpm/crdpm/pkg/release"

// The oracle checks each cause of a conflict, and takes its way out.
type (
	Cause     = cause
	CauseKind = causeKind
	Evidence  = evidence
)

const (
	NeedsVersion    = needsVersion
	NeedsConstraint = needsConstraint
	NeedsChannel    = needsChannel
	NeedsResource   = needsResource
	NeedsExport     = needsExport
	SpecVersion     = specVersion
	SpecChannel     = specChannel
	Prerelease      = uninvited
	Floor           = belowFloor
	Retracted       = isRetracted
	Kubernetes      = unfitForServer
	Struck          = isStruck
	Frozen          = isFrozen
	Held            = isHeld
	Requires        = requiresOther
)

// Within returns those of the candidates that the solver takes a constraint to allow.
func Within(c release.Constraint, candidates []release.Candidate) (allowed []release.Version) {
	catalog := newCatalog(&Export{Candidates: candidates})
	for option := range catalog.within(c).members() {
		allowed = append(allowed, catalog.options[option].Version)
	}
	return allowed
}

func (c *Conflict) Causes() []Evidence { return c.causes }

func (e Evidence) Cause() Cause { return e.cause }

func (c *Conflict) HasWayOut() bool { return c.wayOut != nil }

func (c *Conflict) TakeWayOut(problem Problem) Problem { return c.wayOut.apply(problem) }
