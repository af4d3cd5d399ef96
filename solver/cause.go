package solver

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/crdpm/crdpm/pkg/release"
)

// A cause is one test that a selection must pass. Everything that narrows the
// choice is one, so that a conflict is simply a set of them that no selection passes.
type cause struct {
	Kind causeKind
	// Export is whose candidates it tests.
	Export string
	// Requirement is who needs it, for the kinds whose name begins with "needs".
	Requirement *Requirement
	// Resource is set for needsResource and needsGate.
	Resource *release.Resource
	// Candidate is what is installed for belowFloor and isHeld, and what is ruled out
	// for isStruck. It holds the retracted version for isRetracted, the server's for
	// unfitForServer, and the allowed channel for specChannel.
	Candidate release.ID
	// Constraint is set for specVersion.
	Constraint release.Constraint
	// Dependency is the other export, for requiresOther.
	Dependency string
	// Obstacle is set for isStruck and isFrozen, and for isHeld where the export is Fixed.
	// It has the reason for isRetracted.
	Obstacle
}

// A causeKind tells where a cause comes from.
type causeKind int

const (
	needsVersion    causeKind = iota + 1 // a requirement's MinVersion
	needsConstraint                      // a requirement's Constraint
	needsChannel                         // a requirement's Channel
	needsResource                        // one of a requirement's Resources
	needsExport                          // a requirement needs some release
	specVersion                          // the export's Version
	specChannel                          // the export's Channel
	uninvited                            // pre-releases are not invited
	belowFloor                           // nothing below what is installed
	isRetracted                          // the publisher has withdrawn a release
	unfitForServer                       // the server's version
	isStruck                             // the cluster refuses a candidate
	isFrozen                             // the cluster refuses every candidate
	isHeld                               // the export keeps what it has
	requiresOther                        // what the export's candidates need of another
	noExport                             // the owner has not added the export
	needsGate                            // no closed feature gate denies one of a requirement's Resources
)

// A clause is a cause within a round: the options of one variable that pass it, or an edge.
type clause struct {
	cause
	on      *variable
	passing set
	edge    *edge
}

// A part is the least of a need that can fail by itself.
type part struct {
	kind     causeKind
	resource *release.Resource
}

func (v *variable) partsOf(need *release.Need) iter.Seq[part] {
	return func(yield func(part) bool) {
		if !need.MinVersion.IsZero() && !yield(part{kind: needsVersion}) ||
			!need.Constraint.IsZero() && !yield(part{kind: needsConstraint}) ||
			need.Channel == release.Experimental && !yield(part{kind: needsChannel}) {
			return
		}
		for i := range need.Resources {
			if !yield(part{needsResource, &need.Resources[i]}) || v.gated() && !yield(part{needsGate, &need.Resources[i]}) {
				return
			}
		}
	}
}

// needs takes a requirement apart.
func (v *variable) needs(r *Requirement) (causes []clause) {
	for _, p := range append(slices.Collect(v.partsOf(&r.Need)), part{kind: needsExport}) {
		c := cause{Kind: p.kind, Export: r.Export, Requirement: r, Resource: p.resource}
		causes = append(causes, clause{cause: c, on: v, passing: v.passing(&r.Need, p)})
	}
	return causes
}

// setTerms lists what the owner, the publisher and the cluster rule out. None
// of it speaks against staying, and what is installed is exempt from whatever
// would only have kept it from being chosen.
func (v *variable) setTerms(server release.Version) {
	x := v.export
	term := func(c cause, passing set) {
		c.Export = x.Name
		if !v.all.within(passing.with(stay, true)) {
			v.terms = append(v.terms, clause{cause: c, on: v, passing: passing.with(stay, true)})
		}
	}
	exempt := func(ruledOut set) set { return v.all.without(ruledOut).with(v.current, true) }

	if x.Frozen != nil {
		term(cause{Kind: isFrozen, Obstacle: *x.Frozen}, v.all.only(stay))
	}
	if in := v.installed; in != nil {
		term(cause{Kind: belowFloor, Candidate: in.ID}, v.aboveFloor())
	}
	term(cause{Kind: specVersion, Constraint: x.Version}, v.within(x.Version))
	switch channel := v.allowedChannel(); channel {
	case release.Standard:
		term(cause{Kind: specChannel, Candidate: release.ID{Channel: channel}}, v.all.without(v.experimental))
	case release.Experimental:
		term(cause{Kind: specChannel, Candidate: release.ID{Channel: channel}}, v.experimental)
	}
	if !v.prereleases.empty() {
		term(cause{Kind: uninvited}, exempt(v.where(func(o *release.Candidate) bool {
			return o.Version.IsPrerelease() &&
				!x.Version.Invites(o.Version)
		})))
	}
	for _, r := range v.retracts {
		if !x.Version.Pins(r.Version) {
			term(cause{Kind: isRetracted, Candidate: release.ID{Version: r.Version}, Obstacle: Obstacle{Reason: r.Reason}},
				exempt(v.where(func(o *release.Candidate) bool { return o.Version == r.Version })))
		}
	}
	if !server.IsZero() {
		term(cause{Kind: unfitForServer, Candidate: release.ID{Version: server}}, exempt(v.unfitFor(server)))
	}
	for _, id := range slices.SortedFunc(maps.Keys(x.Struck), func(a, b release.ID) int { return cmp.Compare(v.indexOf(a), v.indexOf(b)) }) {
		term(cause{Kind: isStruck, Candidate: id, Obstacle: x.Struck[id]}, v.all.with(v.indexOf(id), false))
	}
}

func (v *variable) allowedChannel() release.Channel {
	channel := v.export.Channel
	if v.installed != nil && v.installed.Channel == release.Experimental && (channel == "" || channel == Auto) {
		return release.Experimental
	}
	return cmp.Or(channel, release.Standard)
}

func (c *catalog) unfitFor(server release.Version) set {
	if known := c.unfit[server]; known != nil {
		return known
	}
	var (
		last  release.Constraint
		unfit bool
	)
	c.unfit[server] = c.where(func(o *release.Candidate) bool {
		if o.Kubernetes.String() != last.String() {
			last, unfit = o.Kubernetes, !o.Kubernetes.Allows(server)
		}
		return unfit
	})
	return c.unfit[server]
}
