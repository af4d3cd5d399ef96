package solver

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/crdpm/crdpm/pkg/release"
)

// A Cause is one test that a selection must pass. Everything that narrows the
// choice is a Cause, so that a conflict is simply a set of them that no
// selection passes.
type Cause struct {
	Kind CauseKind
	// Export is whose candidates it tests.
	Export string
	// Requirement is who needs it, for the kinds whose name begins with Needs.
	Requirement *Requirement
	// Resource is set for NeedsResource and NeedsGate.
	Resource *release.Resource
	// Candidate is what is installed for Floor and Held, and what is ruled out for
	// Struck. It holds the retracted version for Retracted, the server's for
	// Kubernetes, and the allowed channel for SpecChannel.
	Candidate release.ID
	// Constraint is set for SpecVersion.
	Constraint release.Constraint
	// Dependency is the other export, for Requires.
	Dependency string
	// Obstacle is set for Struck and Frozen, and for Held where the export is Fixed.
	// It has the reason for Retracted.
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
	NeedsExport                          // a requirement needs some release
	SpecVersion                          // the export's Version
	SpecChannel                          // the export's Channel
	Prerelease                           // pre-releases are not invited
	Floor                                // nothing below what is installed
	Retracted                            // the publisher has withdrawn a release
	Kubernetes                           // the server's version
	Struck                               // the cluster refuses a candidate
	Frozen                               // the cluster refuses every candidate
	Held                                 // the export keeps what it has
	Requires                             // what the export's candidates need of another
	NoExport                             // the owner has not added the export
	NeedsGate                            // no closed feature gate denies one of a requirement's Resources
)

// A cause is a Cause within a round: the options of one variable that pass it, or an edge.
type cause struct {
	Cause
	on      *variable
	passing set
	edge    *edge
}

// A part is the least of a need that can fail by itself.
type part struct {
	kind     CauseKind
	resource *release.Resource
}

func (v *variable) partsOf(need *release.Need) iter.Seq[part] {
	return func(yield func(part) bool) {
		if !need.MinVersion.IsZero() && !yield(part{kind: NeedsVersion}) ||
			!need.Constraint.IsZero() && !yield(part{kind: NeedsConstraint}) ||
			need.Channel == release.Experimental && !yield(part{kind: NeedsChannel}) {
			return
		}
		for i := range need.Resources {
			if !yield(part{NeedsResource, &need.Resources[i]}) || v.gated() && !yield(part{NeedsGate, &need.Resources[i]}) {
				return
			}
		}
	}
}

// needs takes a requirement apart.
func (v *variable) needs(r *Requirement) (causes []cause) {
	for _, p := range append(slices.Collect(v.partsOf(&r.Need)), part{kind: NeedsExport}) {
		c := Cause{Kind: p.kind, Export: r.Export, Requirement: r, Resource: p.resource}
		causes = append(causes, cause{Cause: c, on: v, passing: v.passing(&r.Need, p)})
	}
	return causes
}

// setTerms lists what the owner, the publisher and the cluster rule out. None
// of it speaks against staying, and what is installed is exempt from whatever
// would only have kept it from being chosen.
func (v *variable) setTerms(server release.Version) {
	x := v.export
	term := func(c Cause, passing set) {
		if c.Export = x.Name; !v.all.within(passing.with(stay, true)) {
			v.terms = append(v.terms, cause{Cause: c, on: v, passing: passing.with(stay, true)})
		}
	}
	exempt := func(ruledOut set) set { return v.all.without(ruledOut).with(v.current, true) }

	if x.Frozen != nil {
		term(Cause{Kind: Frozen, Obstacle: *x.Frozen}, v.all.only(stay))
	}
	if in := v.installed; in != nil {
		term(Cause{Kind: Floor, Candidate: in.ID}, v.from(func(version release.Version) bool { return version.Compare(in.Version) >= 0 }))
	}
	term(Cause{Kind: SpecVersion, Constraint: x.Version}, v.within(x.Version))
	switch channel := v.allowedChannel(); channel {
	case release.Standard:
		term(Cause{Kind: SpecChannel, Candidate: release.ID{Channel: channel}}, v.all.without(v.experimental))
	case release.Experimental:
		term(Cause{Kind: SpecChannel, Candidate: release.ID{Channel: channel}}, v.experimental)
	}
	if !v.prereleases.empty() {
		term(Cause{Kind: Prerelease}, exempt(v.where(func(o *release.Candidate) bool { return o.Version.IsPrerelease() && !x.Version.Invites(o.Version) })))
	}
	for _, r := range v.retracts {
		if !x.Version.Pins(r.Version) {
			term(Cause{Kind: Retracted, Candidate: release.ID{Version: r.Version}, Obstacle: Obstacle{Reason: r.Reason}},
				exempt(v.where(func(o *release.Candidate) bool { return o.Version == r.Version })))
		}
	}
	if !server.IsZero() {
		term(Cause{Kind: Kubernetes, Candidate: release.ID{Version: server}}, exempt(v.unfitFor(server)))
	}
	for _, id := range slices.SortedFunc(maps.Keys(x.Struck), func(a, b release.ID) int { return cmp.Compare(v.indexOf(a), v.indexOf(b)) }) {
		term(Cause{Kind: Struck, Candidate: id, Obstacle: x.Struck[id]}, v.all.with(v.indexOf(id), false))
	}
}

func (v *variable) allowedChannel() release.Channel {
	channel := v.export.Channel
	if v.installed != nil && v.installed.Channel == release.Experimental && (channel == "" || channel == Auto) {
		return release.Experimental
	}
	return cmp.Or(channel, release.Standard)
}

func (v *variable) unfitFor(server release.Version) set {
	var (
		last  release.Constraint
		unfit bool
	)
	return v.where(func(o *release.Candidate) bool {
		if o.Kubernetes.String() != last.String() {
			last, unfit = o.Kubernetes, !o.Kubernetes.Allows(server)
		}
		return unfit
	})
}
