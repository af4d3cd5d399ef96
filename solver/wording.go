package solver

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// String tells the conflict in plain sentences: who wants what, and the way out.
func (c *Conflict) String() string { return c.StringFor("") }

// StringFor is String for a reader who may see only one namespace: it names no
// requirement of any other.
func (c *Conflict) StringFor(namespace string) string {
	w := wording{c, namespace}
	var lines []string
	for _, cause := range c.Causes {
		lines = append(lines, w.cause(cause))
	}
	if len(lines) == 0 {
		lines = []string{c.Export + " has no releases"}
	}
	return fmt.Sprintf("%s:\n  %s\n%s", w.headline(), strings.Join(slices.Compact(lines), "\n  "), w.wayOut())
}

type wording struct {
	*Conflict
	namespace string
}

func (w wording) who(r *Requirement) string {
	if w.namespace != "" && r.Namespace != w.namespace {
		return "a requirement in another namespace"
	}
	return r.String()
}

func (w wording) headline() string {
	if w.Requirement == nil {
		return w.Export + " is held"
	}
	return w.who(w.Requirement) + " cannot be satisfied"
}

func (w wording) cause(e Evidence) string {
	switch e.Kind {
	case NeedsVersion:
		return fmt.Sprintf("%s needs %s %s or later%s", w.who(e.Requirement), w.Export, e.Requirement.MinVersion, unpublished(e))
	case NeedsConstraint:
		return fmt.Sprintf("%s needs %s %s%s", w.who(e.Requirement), w.Export, e.Requirement.Constraint, unpublished(e))
	case NeedsChannel:
		return fmt.Sprintf("%s needs the experimental channel%s", w.who(e.Requirement), neverShipped(e))
	case NeedsResource:
		if e.Resource.Optional {
			return fmt.Sprintf("%s needs %s wherever that kind is served", w.who(e.Requirement), e.Resource)
		}
		return fmt.Sprintf("%s needs %s, %s", w.who(e.Requirement), e.Resource, availability(e))
	case SpecVersion:
		return fmt.Sprintf("the CrdExtension allows only %s%s", e.Constraint, unpublished(e))
	case SpecChannel:
		return fmt.Sprintf("the CrdExtension allows only the %s channel%s", e.Candidate.Channel, neverShipped(e))
	case Prerelease:
		return "the CrdExtension does not ask for pre-releases"
	case Floor:
		return fmt.Sprintf("%s is installed, and is never downgraded", e.Candidate)
	case Struck:
		return fmt.Sprintf("%s cannot be installed: %s", e.Candidate, e.Reason)
	case Frozen:
		return e.Reason
	case Held:
		if e.Candidate.IsZero() {
			return w.Export + " is held with nothing installed"
		}
		return fmt.Sprintf("%s is held at %s", w.Export, e.Candidate)
	default:
		return "there is no CrdExtension for " + w.Export
	}
}

func unpublished(e Evidence) string {
	if !e.First.IsZero() {
		return ""
	}
	return fmt.Sprintf(", but there is no such release (the newest is %s)", e.Newest.Version)
}

func neverShipped(e Evidence) string {
	if !e.First.IsZero() {
		return ""
	}
	return ", which no release has"
}

func availability(e Evidence) string {
	switch {
	case e.First.IsZero():
		return "which no release serves"
	case e.Last.Version != e.Newest.Version:
		return "last served by " + e.Last.String()
	case e.Last.Channel == release.Experimental:
		return fmt.Sprintf("first served by %s and today only by the experimental channel", e.First)
	default:
		return "first served by " + e.First.String()
	}
}

func (w wording) wayOut() string {
	if len(w.Causes) == 1 && w.Causes[0].Kind == NoExport {
		return fmt.Sprintf("To resolve it, have the cluster's owner add one:\n"+
			"  apiVersion: crdpm.dev/v1alpha1\n  kind: CrdExtension\n  metadata: {name: %q}\n  spec: {source: \"oci://REGISTRY/PATH\"}", w.Export)
	}
	if w.WayOut == nil || len(w.WayOut.Changes) == 0 {
		return "To resolve it, the source needs a release that this cluster can take."
	}
	var changes []string
	for _, change := range w.WayOut.Changes {
		changes = append(changes, w.change(change))
	}
	return "To resolve it, " + strings.Join(slices.Compact(changes), ", and ") + "."
}

func (w wording) change(c Change) string {
	target := w.WayOut.Target
	switch c.Kind {
	case NeedsVersion:
		return fmt.Sprintf("lower the minVersion of %s to %s", w.who(c.Requirement), target.Version)
	case NeedsConstraint:
		return fmt.Sprintf("let the constraint of %s allow %s", w.who(c.Requirement), target.Version)
	case NeedsChannel:
		return fmt.Sprintf("let %s do without the experimental channel", w.who(c.Requirement))
	case NeedsResource:
		return w.resourceChange(c)
	case SpecVersion, Prerelease:
		return fmt.Sprintf("set the CrdExtension's version to %s", target.Version)
	case SpecChannel:
		return fmt.Sprintf("set the CrdExtension's channel to %s", target.Channel)
	default:
		return c.Remedy
	}
}

func (w wording) resourceChange(c Change) string {
	who, kind := w.who(c.Requirement), c.Resource.Kind
	switch {
	case c.Group != "":
		return fmt.Sprintf("give %s the group %s in %s, since several groups have that kind", kind, c.Group, who)
	case c.APIVersion != "":
		return fmt.Sprintf("move %s to %s %s (served since %s)", who, kind, c.APIVersion, c.Since)
	case c.Fields != nil:
		return fmt.Sprintf("let %s do without %s of %s", who, listPaths(c.Fields), kind)
	default:
		return fmt.Sprintf("let %s do without %s", who, kind)
	}
}

// String returns a form such as "HTTPRoute v1 with .spec.rules[].timeouts".
func (r *Resource) String() string {
	s := r.Kind
	if r.Group != "" {
		s += "." + r.Group
	}
	if len(r.Versions) > 0 {
		s += " " + strings.Join(r.Versions, " or ")
	}
	if len(r.Fields) > 0 {
		s += " with " + listPaths(r.Fields)
	}
	return s
}

func listPaths(paths []fieldpath.Path) string {
	texts := make([]string, len(paths))
	for i, path := range paths {
		texts[i] = path.String()
	}
	return text.List(texts, 5)
}
