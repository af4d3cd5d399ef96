package cluster

import (
	"slices"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/crd"
	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// A history is the conversions of one CRD, oldest first.
type history struct {
	conversions []release.Conversion
	// since holds the first release that declared each. It is zero for the owner's.
	since []release.Version
}

// historyOf returns the owner's conversions of a CRD, or else those of all
// releases up to a version. A release may repeat what an earlier one declared,
// and has the last word on how a version is left.
func (x *export) historyOf(name string, upTo release.Version) (h history) {
	if own := only(x.conversions, func(c release.Conversion) bool { return c.CRD == name }); len(own) > 0 {
		return history{own, make([]release.Version, len(own))}
	}
	for i := range x.Candidates {
		candidate := &x.Candidates[i]
		if order := candidate.Version.Compare(upTo); order > 0 || order < 0 && candidate.Version.IsPrerelease() && !x.isInstalled(candidate.Version) {
			continue
		}
		for _, c := range candidate.Conversions {
			known := slices.IndexFunc(h.conversions, func(k release.Conversion) bool {
				return k.Equal(c) || c.From != c.To && k.From == c.From && k.From != k.To
			})
			switch {
			case c.CRD != name:
			case known >= 0:
				h.conversions[known] = c
			default:
				h.conversions, h.since = append(h.conversions, c), append(h.since, candidate.Version)
			}
		}
	}
	return h
}

func (x *export) isInstalled(v release.Version) bool {
	return x.Installed != nil && x.Installed.Version == v
}

// leadsInto returns the chain from a version to one that a published CRD has, or nil.
func (h history) leadsInto(from string, published *release.CRD) []release.Conversion {
	chain, end := convert.Chain(h.conversions, from, func(version string) bool { return version == published.Storage() })
	if published.Version(end) == nil {
		return nil
	}
	return chain
}

// due returns the conversions that the objects of a live CRD, which is from a
// release, have yet to go through to fit a target; and the version in which they are now.
func (h history) due(live, target *liveCRD, from release.Version) (due []release.Conversion, at string) {
	at = crd.Storage(&live.Spec)
	if base, dropped := scan.Base(live.definition, target.definition); dropped {
		at = base
	}
	chain := h.leadsInto(at, target.summary())
	for _, v := range live.Spec.Versions {
		// Without a webhook, versions are only names for the same data.
		if other := h.leadsInto(v.Name, target.summary()); chain == nil && other != nil && v.Served &&
			crd.Webhook(&live.Spec) == nil && crd.Version(&live.Spec, other[0].To) == nil {
			chain = other
		}
	}

	before, after := crd.Version(&live.Spec, at), crd.Version(&target.Spec, crd.Storage(&target.Spec))
	for i, c := range h.conversions {
		if c.From != c.To || slices.ContainsFunc(slices.Concat(due, chain), func(taken release.Conversion) bool {
			return taken.To == c.To && taken.From != taken.To || taken.Equal(release.Conversion{CRD: c.CRD, From: taken.From, To: taken.To, Rules: c.Rules})
		}) {
			continue // The chain has it, or it was declared for each of several versions.
		}
		// Where no release tells whether a move is behind the objects, the schemas do.
		dated := !h.since[i].IsZero() && !from.IsZero()
		if dated && h.since[i].Compare(from) > 0 || slices.ContainsFunc(convert.Sources(c.Rules), func(source fieldpath.Path) bool {
			was, now := crd.Schema(before, source), crd.Schema(after, source)
			return was != nil && (!dated || convert.Idempotent(c.Rules)) && (now == nil || !dated && now.Type != was.Type)
		}) {
			due = append(due, c)
		}
	}
	return append(due, chain...), at
}
