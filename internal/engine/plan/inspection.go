package plan

import (
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// An Acceptance is an entry of spec.accept.
type Acceptance struct {
	CRD string
	// Path counts only where APIVersion is empty.
	Path       fieldpath.Path
	APIVersion string
	// Version is zero where it holds for every release.
	Version release.Version
}

func (a Acceptance) covers(s Step) bool {
	return a.CRD == s.CRD && (a.Version.IsZero() || a.Version == s.Version)
}

// accepted returns the paths at and below which the step may lose values.
func (s Step) accepted() (paths []fieldpath.Path) {
	for _, a := range s.Accept {
		if a.covers(s) && a.APIVersion == "" {
			paths = append(paths, a.Path)
		}
	}
	return paths
}

// An Inspection is what to look for in the objects of a CRD before a step is taken, and what that means.
type Inspection struct {
	*scan.Scan
	// Accepted are the paths at and below which the owner accepts losses.
	Accepted []fieldpath.Path

	about Subject
	from  *live.CRD
}

// Inspect returns the inspection of the step, were it taken from some CRD.
func (s Step) Inspect(from *live.CRD, ratcheting scan.Ratcheting) (_ *Inspection, err error) {
	in := &Inspection{Scan: &scan.Scan{}, Accepted: s.accepted(), about: s.Subject(), from: from}
	// Where a webhook converts, each version that stays must also keep what it has.
	if !s.NeedsBridge() {
		if in.Scan, err = scan.New(from.Definition, s.Target.Definition, ratcheting); err != nil {
			return nil, err
		}
	}
	if m := s.Move; m != nil {
		union := convert.Union(from.Definition, s.Target.Definition, m.Through, convert.Sources(m.Rules))
		conversion := scan.Conversion{Through: m.Through, Union: union, Convert: m.convert, Lossless: s.Target.ServesOld()}
		converted, err := scan.NewConverted(conversion, s.Target.Definition, ratcheting)
		if err != nil {
			return nil, err
		}
		in.Views = slices.Concat(converted.Views, in.Views)
	}
	return in, nil
}

// ServeStorage is the remedy for [scan.ErrUnreadable].
func (s Step) ServeStorage() string {
	return fmt.Sprintf("set `served: true` for the version %s in the CRD %s", s.Before.Storage().Name, s.CRD)
}

// MayBackUp reports whether any object of the step could need a backup.
func (s Step) MayBackUp() bool { return s.Move != nil || len(s.accepted()) > 0 }

// BacksUp reports whether an object with a hit needs one.
func (in *Inspection) BacksUp(hit scan.Hit) bool {
	return hit.Type == scan.Converted || in.accepts(hit)
}

func (in *Inspection) accepts(hit scan.Hit) bool {
	return harms[hit.Type].loss && slices.ContainsFunc(in.Accepted, func(p fieldpath.Path) bool { return p.Covers(hit.Path) })
}

const (
	maxDetail      = 300
	mendConversion = "edit those objects, or mend the rule, webhook or policy that stops their conversion"
)

// harms has the words for each type of hit. A loss blocks unless it is accepted.
var harms = map[v1alpha1.FindingType]struct {
	would, advice string
	loss          bool
}{
	v1alpha1.FindingPruned:         {would: "would lose %s", loss: true},
	v1alpha1.FindingMistyped:       {would: "would hold a value of the wrong type at %s", loss: true},
	v1alpha1.FindingUnwritable:     {would: "could no longer be updated, because of %s", loss: true},
	v1alpha1.FindingUnconvertible:  {would: "cannot be converted at %s", advice: "Edit them, or change the rule."},
	v1alpha1.FindingDefaultChanged: {would: "may get another default for %s", advice: "Set the field in them to keep its value."},
	v1alpha1.FindingInvalid: {
		would:  "would be invalid at %s",
		advice: "They can be updated while that part stays as it is, but not created anew. Edit them when you can.",
	},
	v1alpha1.FindingStatusPaused: {
		would:  "would get no write of the status while %s is fenced",
		advice: "The fence goes after the drain, and their controllers can try again then.",
	},
}

func harmOf(f v1alpha1.Finding) string {
	if f.Path == "." {
		f.Path = "the object as a whole"
	}
	return text.Count(f.Count, "object") + " of " + f.CRD + " " + fmt.Sprintf(harms[f.Type].would, f.Path)
}

// Findings tells what a scan has found, and what the owner can do about each.
func (in *Inspection) Findings(tally *scan.Tally) (findings []Finding) {
	for _, found := range tally.Found() {
		if found.Type == scan.Converted {
			continue
		}
		f := in.about.Warn(found.Type, "")
		f.Path, f.Count, f.Objects = text.Clip(found.Path.String(), MaxPath), found.Count, found.Objects
		f.Harm = harmOf(f.Finding)
		advice := harms[f.Type].advice
		switch marked := in.from.Marks.ID; {
		case f.Type == v1alpha1.FindingUnconvertible:
			f.Blocking, f.Remedy = true, mendConversion
			if in.from.IsOneWayBridge() {
				advice = "Edit them: the conversion has begun, and ends by the rules that it began with."
			}
		case in.accepts(found.Hit):
			f.Accepted, advice = true, "That is accepted, and they are backed up first."
		case harms[f.Type].loss && f.Export == "": // There is no CrdExtension to accept it in.
			f.Blocking, advice = true, "Edit them first."
		case harms[f.Type].loss:
			f.Blocking, f.Remedy, f.Accept = true, "edit those objects", fmt.Sprintf("{crd: %s, path: %q, version: %s}", f.CRD, f.Path, f.Version)
			advice = fmt.Sprintf("Edit them, or %s.", acceptAdvice(f.Accept))
			if !marked.IsZero() && marked != in.about.ID {
				advice = fmt.Sprintf("Edit them, stay on %s, or %s.", marked, acceptAdvice(f.Accept))
			}
		}
		f.Message = f.Harm
		if found.Detail != "" {
			f.Message += " (" + text.Clip(found.Detail, maxDetail) + ")"
		}
		f.Message = text.Clip(f.Message+": "+text.ListOf(f.Objects, f.Count)+". "+advice, 2*MaxMessage)
		findings = append(findings, f)
	}
	return findings
}
