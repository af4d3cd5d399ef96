package solver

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

var Memoized = memoized

func (c *Conflict) Causes() []Evidence { return c.causes }

func (e Evidence) Cause() Cause { return e.cause }

func (c *Conflict) HasWayOut() bool { return c.wayOut != nil }

func (c *Conflict) TakeWayOut(problem Problem) Problem { return c.wayOut.apply(problem) }
