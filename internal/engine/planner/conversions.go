package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/engine/declared"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/internal/text/suggest"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/diff"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// A history is the conversions of one CRD, oldest first.
type history []convert.Dated

// history returns the owner's conversions of a CRD, or else those of all releases up to a version.
func (x *export) history(name string, upTo release.Version) history {
	var installed release.Version
	if x.installed != nil {
		installed = x.installed.Version
	}
	return plan.Only(convert.Overridden(convert.History(x.Candidates, installed, upTo), x.Conversions), func(d convert.Dated) bool { return d.CRD == name })
}

func (h history) conversions() (all []release.Conversion) {
	for _, d := range h {
		all = append(all, d.Conversion)
	}
	return all
}

// checkConversions refuses one of the owner's that can never be due, since its CRD's name is wrong.
// Of a Bare source, that would take every release, and a recipe's may be about those that a mirror lacks.
func (x *export) checkConversions() error {
	if len(x.Conversions) == 0 || len(x.Candidates) == 0 || x.listing.Stale || x.listing.Bare {
		return nil
	}
	names := x.published()
	for i, c := range x.Conversions {
		if !slices.Contains(names, c.CRD) {
			return declared.Invalid(x.Name, fmt.Errorf("spec.conversions[%d].crd: no release ships %s%s", i, c.CRD, suggest.Hint(c.CRD, names)))
		}
	}
	return nil
}

// leadsInto returns the chain from a version to one that a published CRD has, or nil.
func (h history) leadsInto(from string, published *release.CRD) []release.Conversion {
	chain, end := convert.Chain(h.conversions(), from, func(version string) bool { return version == published.Storage() })
	if published.Version(end) == nil {
		return nil
	}
	return chain
}

// due returns the conversions that the objects have yet to go through to fit a step's target, and the version in which they are now.
func (h history) due(s plan.Step) (due []release.Conversion, at string) {
	at = s.Before.Storage().Name
	if base, dropped := scan.Base(s.Before.Definition, s.Target.Definition); dropped {
		at = base
	}
	chain := h.leadsInto(at, s.Target.Summary())
	for _, v := range s.Before.Spec.Versions {
		// Without a webhook, versions are only names for the same data.
		if other := h.leadsInto(v.Name, s.Target.Summary()); chain == nil && other != nil && v.Served &&
			s.Before.Webhook() == nil && isAhead(s, other) {
			chain = other
		}
	}

	for _, c := range h {
		if c.From != c.To || slices.ContainsFunc(slices.Concat(due, chain), func(taken release.Conversion) bool {
			return taken.To == c.To && taken.From != taken.To || taken.Equal(release.Conversion{CRD: c.CRD, From: taken.From, To: taken.To, Rules: c.Rules})
		}) {
			continue // The chain has it, or it was declared for each of several versions.
		}
		// Where no release tells whether a move is behind the objects, the schemas do.
		dated := !c.Since.IsZero() && !s.From.IsZero()
		if dated && c.Since.Compare(s.From.Version) > 0 || slices.ContainsFunc(convert.Sources(c.Rules), func(path fieldpath.Path) bool {
			was, now := crd.Schema(s.Before.Version(at), path), crd.Schema(s.Target.Storage(), path)
			return was != nil && (!dated || convert.Idempotent(c.Rules)) && (now == nil || !dated && now.Type != was.Type)
		}) {
			due = append(due, c.Conversion)
		}
	}
	return append(due, chain...), at
}

// isAhead reports whether a chain leads to a version that a step brings: a new one, or one that a rollback has left unserved.
func isAhead(s plan.Step, chain []release.Conversion) bool {
	next := s.Before.Version(chain[0].To)
	return next == nil || !next.Served && !next.Storage && s.Target.Version(chain[len(chain)-1].To).Served
}

// undecided warns of the owner's rules within one API version that an upgrade passes
// over because neither a release nor the schemas tell whether they are due.
func (h history) undecided(s plan.Step) (findings []plan.Finding) {
	due, at := h.due(s)
	for _, c := range h {
		if c.From == at && c.To == at && c.Since.IsZero() && s.From.Version != s.Version && !slices.ContainsFunc(due, c.Equal) &&
			slices.ContainsFunc(convert.Sources(c.Rules), func(path fieldpath.Path) bool { return crd.Schema(s.Before.Version(at), path) != nil }) {
			findings = append(findings, s.Subject().Warn(v1alpha1.FindingNotAllowed, "the rules of spec.conversions within %s of %s are not applied, "+
				"since %s keeps its type, and no release says when it changes. If they have done their work, remove them.", at, s.CRD, c.Rules[0].From))
		}
	}
	return findings
}

// withMove returns an Update with its changes, and with the move that it needs, if any.
func (x *export) withMove(s plan.Step) (_ plan.Step, findings []plan.Finding, err error) {
	m := &plan.Move{Served: s.Target.ServesOld()}
	block := func(kind v1alpha1.FindingType, remedy, format string, args ...any) (plan.Step, []plan.Finding, error) {
		return s, []plan.Finding{s.Subject().Block(kind, format, args...).MendedBy(remedy)}, nil
	}
	switch {
	case s.Before.IsOneWayBridge():
		if m.Begun = s.Before.OneWayBridge(); m.Begun == nil {
			return s, nil, fmt.Errorf("CRD %s is in the middle of a conversion that a newer crdpm began: upgrade this one", s.CRD)
		} else if s.Before.Marks.ID != s.ID || s.Target.Webhook() != nil {
			return block(v1alpha1.FindingRefused, "",
				"%s is in the middle of its conversion to %s, which has to be finished as it was begun", s.CRD, s.Before.Marks.ID)
		}
		m.Through, m.Rules = m.Begun.Through, m.Begun.Rules // Its changes would be those from the bridge, which nobody published.
	case s.GoesBack():
		s, findings = x.withMoveBack(s)
		return s, findings, nil
	default:
		var due []release.Conversion
		due, m.Through, findings = x.dueBehindWebhook(s)
		if m.Rules = convert.RulesOf(due); len(m.Rules) == 0 {
			due = nil
		}
		s.Changes = diff.CompareConverted([]bundle.CRD{{CustomResourceDefinition: s.Before.Definition}}, []bundle.CRD{{CustomResourceDefinition: s.Target.Definition}}, due)
		if due == nil {
			return s, findings, nil
		} else if err := x.checkRules(s, due, m.Through); err != nil {
			return block(v1alpha1.FindingNotAllowed, "correct that rule", "a rule of spec.conversions does not fit %s: %v", s.CRD, err)
		}
	}
	s, refusals := withCompiled(s, m)
	return s, append(findings, refusals...), nil
}

// withCompiled returns the step with a move that is ready to run, or why there is none.
func withCompiled(s plan.Step, m *plan.Move) (plan.Step, []plan.Finding) {
	refuse := func(cause error, remedy string) (plan.Step, []plan.Finding) {
		return s, []plan.Finding{s.Subject().Block(v1alpha1.FindingRefused, "the objects of %s cannot be converted: %v", s.CRD, cause).MendedBy(remedy)}
	}
	if m.Begun == nil && !s.Before.Version(m.Through).Served {
		m.Through = s.Before.LosslessVersion()
	}
	if m.Through == "" {
		return refuse(scan.ErrUnreadable, s.ServeStorage())
	}
	var err error
	if m.Compiled, err = convert.Compile(m.Rules); err != nil {
		return refuse(err, "give that CRD rules that work in spec.conversions")
	}
	if s.Move = m; s.NeedsBridge() {
		s.Target = s.Target.Retiring(live.RetiredBridge)
	}
	return s, nil
}

// dueBehindWebhook is due, less what the target's conversion webhook does by itself or rules out.
func (x *export) dueBehindWebhook(s plan.Step) (due []release.Conversion, at string, findings []plan.Finding) {
	if due, at = x.history(s.CRD, s.Version).due(s); s.Target.Webhook() == nil {
		return due, at, nil
	}
	if len(due) > 0 && due[0].From == due[0].To {
		findings = append(findings, s.Subject().Warn(v1alpha1.FindingNotAllowed,
			"no field of %s is moved within %s, since that cannot be done behind a conversion webhook", s.CRD, due[0].From))
		due = slices.DeleteFunc(due, func(c release.Conversion) bool { return c.From == c.To && s.Before.Version(c.From) != nil })
	}
	if !s.Target.ServesOld() {
		due = nil
	}
	return due, at, findings
}

// checkRules checks the owner's rules that are due in a step. A publisher's were checked when they were published.
func (x *export) checkRules(s plan.Step, due []release.Conversion, through string) error {
	if !x.overrides(s.CRD) {
		return nil
	}
	old, end := cmp.Or(s.Before.Version(due[0].From), s.Before.Version(through)), due[len(due)-1].To
	if s.Before.Spec.PreserveUnknownFields {
		old = nil
	}
	now := s.Target.Version(end)
	if now == nil || slices.Contains(s.KeptVersions, end) {
		now = s.Target.Storage()
	}
	return convert.Check(convert.RulesOf(due), old, now)
}
