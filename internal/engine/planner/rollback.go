package planner

import (
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/convert/webhook"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/diff"
	"github.com/crdpm/crdpm/pkg/release"
)

// abandonUpgrade spares an export that is to go back the rest of an upgrade that was
// cut off. An adoption still comes first, and so does a conversion that cannot be taken back.
func (x *export) abandonUpgrade(v live.View) {
	comesFirst := func(c *live.CRD) bool { return c.Foreign() || c.IsOneWayBridge() }
	if in := x.installed; in != nil && new(x.forSolver()).RollsBack(in.Version) && !slices.ContainsFunc(x.CRDs(v), comesFirst) {
		in.Incomplete = false
	}
}

// isRollback reports whether the writes of a candidate need the mark of one: they take a CRD
// back, or leave one of a later release behind, or repair what such writes have made.
func (d *draft) isRollback(x *export, c *release.Candidate) bool {
	return slices.ContainsFunc(d.after.Of(x.Name), func(own *live.CRD) bool {
		return x.KeepsAbove(own, c.Version) || own.Marks.RolledBackTo == c.Version ||
			c.CRD(own.Name) != nil && own.Marks.Version.Compare(c.Version) > 0
	})
}

// revision returns the highest that an export's CRDs have once the steps so far are taken.
func (d *draft) revision(x *export) (highest int) {
	for _, own := range d.after.Of(x.Name) {
		highest = max(highest, own.Marks.Revision)
	}
	return highest
}

// leftBehind returns the marks of a CRD, such that it sets no floor if the selected release retains it from a later one.
func (d *draft) leftBehind(x *export, c *live.CRD, selected release.ID) live.Marks {
	marks := c.Marks
	if candidate := x.Candidate(selected); candidate != nil && candidate.CRD(c.Name) == nil && x.KeepsAbove(c, selected.Version) {
		marks.ID, marks.Digest = x.Release(c)
		marks.RolledBackTo, marks.Revision = selected.Version, d.revision(x)
	}
	return marks
}

// withMoveBack is withMove for a step to an earlier release. It takes back just
// what the opposite step would do, so that a later upgrade converts each object once.
func (x *export) withMoveBack(s plan.Step) (plan.Step, []plan.Finding) {
	block := func(remedy, format string, args ...any) (plan.Step, []plan.Finding) {
		return s, []plan.Finding{s.Subject().Block(v1alpha1.FindingUnconvertible, format, args...).MendedBy(remedy)}
	}
	up := plan.Step{Export: s.Export, ID: s.From, CRD: s.CRD, From: s.ID, Before: s.Target, Target: s.Before}
	switch later := x.Candidate(s.From); {
	case later != nil && later.CRD(s.CRD) != nil && s.Before.ServesOld():
		// A run that was cut off may have moved storage back already.
		up.Target = live.New(webhook.StoringAs(s.Before.Definition, later.CRD(s.CRD).Storage()), s.Before.Marks)
	case later == nil && s.Before.Marks.Digest != "" && !x.overrides(s.CRD):
		return block(fmt.Sprintf("bring %s back into the source, or give its conversions in spec.conversions, where `{crd: %s, from: %s, to: %[3]s}` says that there are none",
			s.From.Version, s.CRD, s.Before.Storage().Name), "nothing tells how %s has converted the objects of %s, since the source lacks it", s.From.Version, s.CRD)
	}

	h := x.history(s.CRD, s.From.Version)
	due, at := h.due(up)
	base, _ := scan.Base(s.Before.Definition, s.Target.Definition)
	m := &plan.Move{Through: up.Target.Storage().Name, Served: s.Before.Webhook() != nil && base == s.Target.Storage().Name}
	if s.Before.Webhook() != nil {
		// No field is moved within a version behind a webhook. But one may have been before that came.
		for len(due) > 0 && due[0].From == due[0].To {
			if since := h.since(due[0]); s.Target.Webhook() == nil && !since.IsZero() && since != s.From.Version {
				return block("first go back to "+since.String(), "nothing tells whether fields of %s were moved within %s before its conversion webhook came", s.CRD, due[0].From)
			}
			due = due[1:]
		}
		if !s.Before.ServesOld() && (m.Served || s.Target.Webhook() != nil) {
			due = nil // The publisher converts.
		}
	}
	var err error
	if m.Reversal, err = convert.NewReversal(convert.RulesOf(due), s.Target.Version(at)); err != nil {
		return block("", "the objects of %s cannot be converted back: %v", s.CRD, err)
	}

	var back []release.Conversion
	if m.Rules = m.Reversal.Rules; len(m.Rules) > 0 {
		back = []release.Conversion{{CRD: s.CRD, From: m.Through, To: s.Target.Storage().Name, Rules: m.Rules}}
	}
	s.Changes = diff.CompareConverted([]bundle.CRD{{CustomResourceDefinition: s.Before.Definition}}, []bundle.CRD{{CustomResourceDefinition: s.Target.Definition}}, back)
	switch {
	case back == nil:
		return s, nil
	case s.Target.Webhook() != nil:
		return block("", "fields of %s have moved since %s, and cannot be moved back behind its conversion webhook", s.CRD, s.Version)
	}
	return withCompiled(s, m)
}

// overrides reports whether the owner's conversions of a CRD stand in for the publisher's.
func (x *export) overrides(name string) bool {
	return slices.ContainsFunc(x.Conversions, func(own release.Conversion) bool { return own.CRD == name })
}

// since returns the release that first declared one of the conversions, or zero.
func (h history) since(c release.Conversion) release.Version {
	return h[slices.IndexFunc(h, func(d convert.Dated) bool { return d.Equal(c) })].Since
}
