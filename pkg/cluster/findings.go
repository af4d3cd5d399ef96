package cluster

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

const (
	// maxMessage bounds a finding's message, in bytes. The API server's own can quote a whole schema.
	maxMessage = 2048
	maxDetail  = 300
	maxPath    = 1024
)

func isBlocking(f v1alpha1.Finding) bool { return f.Blocking }

// A subject is what a finding is about: one CRD, or none, of one candidate.
type subject struct {
	export string
	release.ID
	crd string
}

func (s subject) finding(kind v1alpha1.FindingType) v1alpha1.Finding {
	return v1alpha1.Finding{Type: kind, Export: s.export, Version: s.Version.String(), Channel: string(s.Channel), CRD: s.crd}
}

func (s subject) warn(kind v1alpha1.FindingType, format string, args ...any) []v1alpha1.Finding {
	f := s.finding(kind)
	f.Message = text.Clip(fmt.Sprintf(format, args...), maxMessage)
	return []v1alpha1.Finding{f}
}

func (s subject) block(kind v1alpha1.FindingType, format string, args ...any) []v1alpha1.Finding {
	findings := s.warn(kind, format, args...)
	findings[0].Blocking = true
	return findings
}

func (s *Step) subject() subject { return subject{s.Export, s.ID, s.CRD} }

func (in *inspection) subject() subject {
	return subject{in.target.marks.export, in.target.marks.ID, in.target.Name}
}

// block returns a blocking finding about the step's CRD itself.
func (s *Step) block(kind v1alpha1.FindingType, format string, args ...any) []v1alpha1.Finding {
	return s.subject().block(kind, format, args...)
}

// findings tells what an inspection found, and what the owner can do about each.
func (in *inspection) findings(tally *scan.Tally) (findings []v1alpha1.Finding) {
	for _, found := range tally.Found() {
		if found.Type == scan.Converted {
			continue
		}
		f := in.subject().finding(found.Type)
		f.Path = text.Clip(found.Path.String(), maxPath)
		f.Count = found.Count
		f.Objects = found.Objects
		f.Accepted = in.accepts(found.Hit)
		f.Blocking = in.blocks(found.Hit)

		f.Message = harmOf(f)
		if found.Detail != "" {
			f.Message += " (" + text.Clip(found.Detail, maxDetail) + ")"
		}
		f.Message += ": " + text.ListOf(f.Objects, f.Count) + ". "
		switch {
		case f.Type == v1alpha1.FindingUnconvertible && in.live.oneWay():
			f.Message += "Edit them: the conversion has begun, and ends by the rules that it began with."
		case f.Type == v1alpha1.FindingUnconvertible:
			f.Message += "Edit them, or change the rule."
		case f.Accepted:
			f.Message += "That is accepted, and they are backed up first."
		case f.Blocking && !in.live.marks.IsZero() && in.live.marks.ID != in.target.marks.ID:
			f.Message += fmt.Sprintf("Edit them, stay on %s, or %s.", in.live.marks.ID, acceptAdvice(f))
		case f.Blocking:
			f.Message += fmt.Sprintf("Edit them, or %s.", acceptAdvice(f))
		case f.Type == v1alpha1.FindingInvalid:
			f.Message += "They can be updated while that part stays as it is, but not created anew. Edit them when you can."
		case f.Type == v1alpha1.FindingStatusPaused:
			f.Message += "The fence goes after the drain, and their controllers can try again then."
		default:
			f.Message += "Set the field in them to keep its value."
		}
		f.Message = text.Clip(f.Message, 2*maxMessage)
		findings = append(findings, f)
	}
	return findings
}

// harmOf says what a finding is, and names no object.
func harmOf(f v1alpha1.Finding) string {
	objects := text.Count(f.Count, "object") + " of " + f.CRD
	if f.Path == "." {
		f.Path = "the object as a whole"
	}
	switch f.Type {
	case v1alpha1.FindingPruned:
		return fmt.Sprintf("%s would lose %s", objects, f.Path)
	case v1alpha1.FindingMistyped:
		return fmt.Sprintf("%s would hold a value of the wrong type at %s", objects, f.Path)
	case v1alpha1.FindingUnwritable:
		return fmt.Sprintf("%s could no longer be updated, because of %s", objects, f.Path)
	case v1alpha1.FindingUnconvertible:
		if f.Path == "" {
			return fmt.Sprintf("objects of %s cannot be written once they are converted", f.CRD)
		}
		return fmt.Sprintf("%s cannot be converted at %s", objects, f.Path)
	case v1alpha1.FindingInvalid:
		return fmt.Sprintf("%s would be invalid at %s", objects, f.Path)
	case v1alpha1.FindingDefaultChanged:
		return fmt.Sprintf("%s may get another default for %s", objects, f.Path)
	case v1alpha1.FindingStatusPaused:
		return fmt.Sprintf("%s would get no write of the status while %s is fenced", objects, f.Path)
	default:
		return f.Message
	}
}

func acceptAdvice(findings ...v1alpha1.Finding) string {
	var entries []string
	for _, f := range findings {
		entries = append(entries, fmt.Sprintf("{crd: %s, path: %q, version: %s}", f.CRD, f.Path, f.Version))
	}
	return "accept that in the CrdExtension's spec with `accept: [" + strings.Join(slices.Compact(entries), ", ") + "]`"
}

// obstacleOf tells the solver of the findings that block one candidate. It names
// no object, since whoever wrote a requirement gets to read it.
func obstacleOf(blocking []v1alpha1.Finding) solver.Obstacle {
	var (
		harms, remedies []string
		losses          []v1alpha1.Finding
		hopeless        bool
	)
	for _, f := range blocking {
		harms = append(harms, harmOf(f))
		switch {
		case f.Type == v1alpha1.FindingUnconvertible:
			remedies = append(remedies, "edit those objects, or mend the rule, webhook or policy that stops their conversion")
		case f.Count > 0:
			losses = append(losses, f)
		case f.Type == v1alpha1.FindingNameConflict:
			remedies = append(remedies, "free the name that "+f.CRD+" needs")
		default:
			hopeless = true // Only another release helps.
		}
	}
	if len(losses) > 0 {
		remedies = append(remedies, "edit those objects, or "+acceptAdvice(losses...))
	}
	o := solver.Obstacle{Reason: text.List(harms, 3)}
	if !hopeless {
		o.Remedy = strings.Join(slices.Compact(remedies), ", and ")
	}
	return o
}
