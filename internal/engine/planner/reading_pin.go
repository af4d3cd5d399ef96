package planner

import (
	"reflect"
	"slices"

	"github.com/crdpm/crdpm/internal/admission/gate"
	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/pkg/release"
)

// In a registry, releases speak of each other and are cheap to read. So it is
// read whole, unless a release is pinned and nothing points beyond that.

// basis returns what to read next, before anything is known of the cluster.
func (x *export) basis() []release.Version {
	if pins := plan.Only(x.listing.Unread, x.Version.Pins); len(pins) > 0 && x.pinned() {
		return pins
	}
	switch {
	case x.listing.Bare:
		return x.bareBasis()
	case x.pinned() && x.standsAlone():
		return nil
	}
	return x.listing.Unread
}

// standsAlone reports whether the releases that were read mean the same whatever the others say.
func (x *export) standsAlone() bool {
	var gates []release.FeatureGate
	for _, c := range x.listing.Candidates {
		if convert.Outlasts(c) || slices.ContainsFunc(c.CRDs, servesUnlikeVersions) {
			return false
		} else if c.Channel == release.Experimental {
			gates = append(gates, c.FeatureGates...)
		}
	}
	return len(x.Candidates) > 0 && x.listing.Export == x.Name && !x.listing.Converts && len(x.Conversions) == 0 &&
		gate.Settings(x.Spec.FeatureGates).Check(gate.Names(gates)) == nil
}

// servesUnlikeVersions is the sign of a conversion that an earlier release has declared, where no tag tells of that.
func servesUnlikeVersions(c release.CRD) bool {
	served := c.Served()
	return !c.Webhook && slices.ContainsFunc(served, func(name string) bool {
		return !reflect.DeepEqual(c.Version(name).Fields, c.Version(served[0]).Fields)
	})
}

// onTheWay returns the releases that may declare conversions which are due for the CRDs in a view to become a candidate's.
// Those from before the installed release matter only if the step does more than add fields, or a later one has any.
func (x *export) onTheWay(c *release.Candidate, v live.View) (versions []release.Version) {
	if x.listing.Bare || len(x.listing.Unread) == 0 {
		return nil
	}
	converts := slices.ContainsFunc(x.Candidates, func(c release.Candidate) bool { return len(c.Conversions) > 0 })
	for _, published := range c.CRDs {
		now := v[published.Name]
		if now == nil {
			continue
		}
		from, _ := x.Release(now)
		switch before := now.Summary(); {
		case from == c.ID && now.HasSpecOf(&published):
		case converts || from.Version.Compare(c.Version) > 0 || !covers(&published, before) ||
			published.Storage() != before.Storage() || len(published.Served()) != len(before.Served()):
			return x.listing.Unread
		default:
			versions = append(versions, between(x.listing.Unread, from.Version, c.Version)...)
		}
	}
	return versions
}

// covers reports whether a CRD, which may be nil, serves every version and field that another does.
func covers(c, other *release.CRD) bool {
	return c != nil && !slices.ContainsFunc(other.Served(), func(name string) bool {
		return !slices.Contains(c.Served(), name) || countMissing(c.Version(name).Fields, other.Version(name).Fields) > 0
	})
}

// between returns the versions above low and below high. A zero bound is none.
func between(versions []release.Version, low, high release.Version) []release.Version {
	return plan.Only(versions, func(v release.Version) bool {
		return (low.IsZero() || v.Compare(low) > 0) && (high.IsZero() || v.Compare(high) < 0)
	})
}
