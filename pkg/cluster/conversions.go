package cluster

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/internal/text/suggest"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// A history is the conversions of one CRD, oldest first.
type history struct {
	conversions []release.Conversion
	// since holds the first release that declared each. It is zero for the owner's.
	since []release.Version
}

// historyOf returns the owner's conversions of a CRD, or else those of all releases up to a version.
func (x *export) historyOf(name string, upTo release.Version) (h history) {
	var installed release.Version
	if x.Installed != nil {
		installed = x.Installed.Version
	}
	for _, d := range convert.Overridden(convert.History(x.Candidates, installed, upTo), x.conversions) {
		if d.CRD == name {
			h.conversions = append(h.conversions, d.Conversion)
			h.since = append(h.since, d.Since)
		}
	}
	return h
}

// checkConversions refuses one of the owner's that can never be due, since its CRD's name is wrong.
func (x *export) checkConversions() error {
	var names []string
	for i := 0; i < len(x.Candidates) && len(x.conversions) > 0; i++ {
		for _, published := range x.Candidates[i].CRDs {
			names = append(names, published.Name)
		}
	}
	for i, c := range x.conversions {
		if len(names) == 0 || slices.Contains(names, c.CRD) {
			continue
		}
		return fmt.Errorf("CrdExtension %s is %w: spec.conversions[%d].crd: no release ships %s%s",
			x.Name, ErrInvalid, i, c.CRD, suggest.Hint(c.CRD, names))
	}
	return nil
}

// checkRules checks the owner's rules that are due in a step. A publisher's were checked when they were published.
func (x *export) checkRules(s *Step, through string) error {
	if !slices.ContainsFunc(x.conversions, func(c release.Conversion) bool { return c.CRD == s.CRD }) {
		return nil
	}
	live, target := &s.before.Spec, &s.target.Spec
	old := cmp.Or(crd.Version(live, s.conversions[0].From), crd.Version(live, through))
	if live.PreserveUnknownFields {
		old = nil
	}
	now := cmp.Or(crd.Version(&s.published.Spec, s.conversions[len(s.conversions)-1].To), crd.Version(target, crd.Storage(target)))
	return convert.Check(convert.RulesOf(s.conversions), old, now)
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

	before := crd.Version(&live.Spec, at)
	after := crd.Version(&target.Spec, crd.Storage(&target.Spec))
	for i, c := range h.conversions {
		if c.From != c.To || slices.ContainsFunc(slices.Concat(due, chain), func(taken release.Conversion) bool {
			return taken.To == c.To && taken.From != taken.To ||
				taken.Equal(release.Conversion{CRD: c.CRD, From: taken.From, To: taken.To, Rules: c.Rules})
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
