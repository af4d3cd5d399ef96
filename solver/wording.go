package solver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/release"
)

// maxDemands is how many of an export's differing demands a conflict spells out.
const maxDemands = 3

// String tells the conflict in plain sentences: who wants what, and the way out.
func (c *Conflict) String() string { return c.StringFor("") }

// StringFor is String for a reader who may see only one namespace: it names no
// requirement of any other.
func (c *Conflict) StringFor(namespace string) string {
	w := wording{c.Export, namespace}
	headline := c.Export + " is held"
	if c.Requirement != nil {
		headline = w.who(c.Requirement) + " cannot be satisfied"
	}
	var lines []string
	for causes := c.causes; len(causes) > 0; {
		// Candidates that are struck out for one reason are told together.
		run := 1
		for run < len(causes) && causes[0].Kind == isStruck && causes[run].Reason == causes[0].Reason &&
			causes[run].Export == causes[0].Export {
			run++
		}
		if run > 1 {
			lines = append(lines, fmt.Sprintf("%s%s cannot be installed: %s",
				w.of(causes[0].Export), span{causes[0].Candidate, causes[run-1].Candidate}, causes[0].Reason))
		} else {
			lines = append(lines, w.evidence(&causes[0])...)
		}
		causes = causes[run:]
	}
	if len(lines) == 0 {
		lines = []string{c.Export + " has no releases"}
	}
	for i, line := range lines {
		lines[i] = text.Line(line) // A publisher's reason is no line of ours.
	}
	return fmt.Sprintf("%s:\n  %s\n%s", headline, strings.Join(slices.Compact(lines), "\n  "), w.wayOut(c)+c.wayBack)
}

// String returns a form such as "v1.0.0 to v1.2.0".
func (s span) String() string {
	if s.First.Version == s.Last.Version {
		return named(s.First.Version)
	}
	return fmt.Sprintf("%s to %s", s.First.Version, s.Last.Version)
}

const (
	unknownRelease = "an unknown release"
	// leftAlone is why a Fixed export stays.
	leftAlone = "crdpm is told to leave it alone"
)

func named(version release.Version) string { return cmp.Or(version.String(), unknownRelease) }

// A wording speaks about one export, to a reader who may see one namespace or all.
type wording struct{ export, namespace string }

func (w wording) who(r *Requirement) string {
	if w.namespace != "" && r.Namespace != w.namespace {
		return "a requirement in another namespace"
	}
	return r.String()
}

// of names an export before its versions, unless it is the one spoken about.
func (w wording) of(export string) string {
	if export == w.export {
		return ""
	}
	return export + " "
}

func (w wording) extension(export string) string {
	return strings.TrimSpace("the CrdExtension " + w.of(export))
}

// cause states a cause, other than isHeld, by itself.
func (w wording) cause(c *cause) string {
	switch c.Kind {
	case needsVersion:
		return fmt.Sprintf("%s needs %s %s or later", w.who(c.Requirement), c.Export, c.Requirement.MinVersion)
	case needsConstraint:
		return fmt.Sprintf("%s needs %s %s", w.who(c.Requirement), c.Export, c.Requirement.Constraint)
	case needsChannel:
		return fmt.Sprintf("%s needs the experimental channel of %s", w.who(c.Requirement), c.Export)
	case needsResource:
		if c.Resource.Optional {
			return fmt.Sprintf("%s needs %s wherever that kind is served", w.who(c.Requirement), c.Resource)
		}
		return fmt.Sprintf("%s needs %s", w.who(c.Requirement), c.Resource)
	case needsExport:
		return fmt.Sprintf("%s needs some release of %s", w.who(c.Requirement), c.Export)
	case specVersion:
		return fmt.Sprintf("%s allows only %s", w.extension(c.Export), c.Constraint)
	case specChannel:
		return fmt.Sprintf("%s allows only the %s channel", w.extension(c.Export), c.Candidate.Channel)
	case needsGate:
		return fmt.Sprintf("%s needs %s, which a closed feature gate denies", w.who(c.Requirement), c.Resource)
	case uninvited:
		return w.extension(c.Export) + " does not ask for pre-releases"
	case belowFloor:
		return fmt.Sprintf("%s%s is installed, and is never downgraded unasked", w.of(c.Export), c.Candidate)
	case isRetracted:
		return strings.TrimSuffix(fmt.Sprintf("%s%s is retracted: %s", w.of(c.Export), c.Candidate.Version, c.Reason), ": ")
	case unfitForServer:
		return fmt.Sprintf("the cluster runs Kubernetes %s", c.Candidate.Version)
	case isStruck:
		return fmt.Sprintf("%s%s cannot be installed: %s", w.of(c.Export), c.Candidate, c.Reason)
	case isFrozen:
		return c.Reason
	case requiresOther:
		return fmt.Sprintf("%s requires %s", c.Export, c.Dependency)
	default:
		return "there is no CrdExtension for " + c.Export
	}
}

// evidence states a cause, and what the releases have to do with it.
func (w wording) evidence(e *evidence) []string {
	line, none := w.cause(&e.cause), e.Passing.First.IsZero()
	switch {
	case len(e.Demands) > 0:
		return w.demands(e)
	case len(e.Gates) > 0:
		line += ": " + strings.Join(e.Gates, ", ")
	case e.Kind == isHeld:
		line = w.held(e)
	case none && e.unknown && (e.Kind == needsVersion || e.Kind == needsConstraint || e.Kind == needsChannel):
		line += ", but what is installed is " + unknownRelease
	case e.Kind == needsResource && (!e.Resource.Optional || none):
		line += ", " + w.availability(e)
	case none && (e.Kind == needsVersion || e.Kind == needsConstraint || e.Kind == specVersion):
		line += ", but there is no such release" + when(!e.Newest.IsZero(), fmt.Sprintf(" (the newest is %s)", e.Newest.Version))
	case none && (e.Kind == needsChannel || e.Kind == specChannel):
		line += ", which no release has"
	}
	return []string{line}
}

func (w wording) held(e *evidence) string {
	at := "at " + e.Candidate.String()
	if e.unknown {
		at = "at " + unknownRelease
	} else if e.Candidate.IsZero() {
		at = "with nothing installed"
	}
	if e.Reason != "" {
		return fmt.Sprintf("%s stays %s, since %s", e.Export, at, e.Reason)
	}
	return fmt.Sprintf("%s is held %s", e.Export, at)
}

func (w wording) demands(e *evidence) (lines []string) {
	for _, d := range e.Demands[:min(len(e.Demands), maxDemands)] {
		verb := "require"
		if d.First.Version == d.Last.Version {
			verb = "requires"
		}
		what := fmt.Sprintf("Kubernetes %s, and %s", d.Kubernetes, w.cause(&e.cause))
		if e.Kind == requiresOther {
			what = strings.Join(text.Strings(d.Needs), ", and ")
		}
		lines = append(lines, fmt.Sprintf("%s %s %s %s", e.Export, d.span, verb, what))
	}
	if rest := e.Demands[min(len(e.Demands), maxDemands):]; len(rest) > 0 {
		lines = append(lines, fmt.Sprintf("%s %s fare no better", e.Export, span{rest[0].First, rest[len(rest)-1].Last}))
	}
	if e.Missing {
		lines = append(lines, "there is no CrdExtension for "+e.Dependency)
	}
	return lines
}

func (w wording) availability(e *evidence) string {
	switch first, last := e.Passing.First, e.Passing.Last; {
	case first.IsZero() && e.Nearest != nil:
		return fmt.Sprintf("which no release serves (the nearest is %s)", e.Nearest)
	case first.IsZero():
		return "which no release serves"
	case last.Version != e.Newest.Version:
		return fmt.Sprintf("last served by %s%s", w.of(e.Export), last)
	case last.Channel == release.Experimental:
		return fmt.Sprintf("first served by %s%s and today only by the experimental channel", w.of(e.Export), first)
	default:
		return fmt.Sprintf("first served by %s%s", w.of(e.Export), first)
	}
}

func (w wording) wayOut(c *Conflict) string {
	for _, e := range c.causes {
		if e.Kind == noExport {
			return adviseExtension(e.Export, "")
		}
		if e.Missing && len(e.Demands) > 0 {
			return adviseExtension(e.Dependency, e.Demands[len(e.Demands)-1].Needs[0].Source)
		}
	}
	var ways []string
	if i := slices.IndexFunc(c.causes, func(e evidence) bool { return e.Kind == isHeld && e.Remedy != "" }); i >= 0 {
		ways = append(ways, c.causes[i].Remedy)
	}
	if c.wayOut != nil {
		var changes []string
		for _, change := range c.wayOut.Changes {
			changes = append(changes, w.change(&change, c.wayOut.Target))
		}
		ways = append(ways, strings.Join(slices.Compact(changes), ", and ")+
			when(c.wayOut.GivesUp != "", ". That gives up the "+c.wayOut.GivesUp+", and is all that is left: no other version or setting is likely to work"))
	}
	if i := slices.IndexFunc(c.causes, func(e evidence) bool { return e.Kind == isHeld }); ways == nil && i >= 0 {
		ways = append(ways, "first resolve what holds "+c.causes[i].Export)
	}
	return text.Line("To resolve it, " + cmp.Or(strings.Join(ways, "; or "), "the source needs a release that this cluster can take") + ".")
}

func adviseExtension(export, source string) string {
	return fmt.Sprintf("To resolve it, have the cluster's owner add one:\n"+
		"  apiVersion: crdpm.dev/v1alpha1\n  kind: CrdExtension\n  metadata: {name: %+q}\n  spec: {source: %+q}", export, cmp.Or(source, "oci://REGISTRY/PATH"))
}

func (w wording) change(c *change, target release.ID) string {
	switch c.Kind {
	case needsVersion:
		if target.IsZero() {
			return "drop the minVersion of " + w.who(c.Requirement)
		}
		return fmt.Sprintf("lower the minVersion of %s to %s", w.who(c.Requirement), target.Version)
	case needsConstraint:
		if target.IsZero() {
			return "drop the constraint of " + w.who(c.Requirement)
		}
		return fmt.Sprintf("let the constraint of %s allow %s", w.who(c.Requirement), target.Version)
	case needsChannel:
		return fmt.Sprintf("let %s do without the experimental channel", w.who(c.Requirement))
	case needsResource:
		return w.resourceChange(c)
	case needsGate:
		return fmt.Sprintf("set `%s: true` in the featureGates of %s", strings.Join(c.Gates, ": true` and `"), w.extension(c.Export))
	case specVersion, uninvited, isRetracted:
		return fmt.Sprintf("set the version of %s to %s", w.extension(c.Export), target.Version)
	case specChannel:
		return fmt.Sprintf("set the channel of %s to %s", w.extension(c.Export), target.Channel)
	case unfitForServer:
		return fmt.Sprintf("upgrade Kubernetes to %d.%d", c.Server.Major(), c.Server.Minor())
	default:
		return c.Remedy
	}
}

func (w wording) resourceChange(c *change) string {
	who, old, now := w.who(c.Requirement), c.Resource, c.Instead
	if now == nil {
		return fmt.Sprintf("let %s do without %s", who, old.Kind)
	}
	onlyVersions, onlyFields := *old, *old
	onlyVersions.Versions, onlyFields.Fields = now.Versions, now.Fields
	switch dropped := c.dropped(); {
	case onlyVersions.Equal(*now):
		return fmt.Sprintf("move %s to %s %s",
			who, now.Kind, now.Versions[0]) + when(!c.Since.IsZero(), fmt.Sprintf(" (served since %s)", c.Since))
	case onlyFields.Equal(*now) && dropped != nil:
		return fmt.Sprintf("let %s do without %s of %s", who, text.List(text.Strings(dropped), 5), old.Kind)
	default:
		return fmt.Sprintf("let %s ask for %s instead", who, now)
	}
}
