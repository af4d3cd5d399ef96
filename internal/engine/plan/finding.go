package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

const (
	// MaxMessage bounds a finding's message, in bytes. The API server's own can quote a whole schema.
	MaxMessage = 2048
	// MaxPath is what the status of a CrdExtension may hold of a path.
	MaxPath = 1024
)

// A Finding is one as it is told, and what a conflict says of it if it blocks.
type Finding struct {
	v1alpha1.Finding
	// Harm is a clause that names no object, since whoever wrote a requirement gets to read it.
	Harm string
	// Remedy is what the owner can do, and Accept the entry of spec.accept that gets
	// past it instead, if any does. Without a Remedy, only another release helps.
	Remedy, Accept string
	// Successor is the API version to which the clients of one that is in use can move, if there is any.
	Successor string

	// facts is the message without its advice, where that may change.
	facts string
}

// A Subject is what a finding is about: one CRD, or none, of one candidate.
type Subject struct {
	Export string
	release.ID
	CRD string
}

// Warn returns a finding that does not block.
func (s Subject) Warn(kind v1alpha1.FindingType, format string, args ...any) Finding {
	f := v1alpha1.Finding{Type: kind, Export: s.Export, Version: s.Version.String(), Channel: string(s.Channel), CRD: s.CRD}
	f.Message = text.Clip(fmt.Sprintf(format, args...), MaxMessage)
	return Finding{Finding: f, Harm: f.Message}
}

// Block returns a finding that strikes its candidate out.
func (s Subject) Block(kind v1alpha1.FindingType, format string, args ...any) Finding {
	f := s.Warn(kind, format, args...)
	f.Blocking = true
	return f
}

// NotTried returns the finding about a write whose dry run was forbidden.
func (s Subject) NotTried(what string) Finding {
	return s.Warn(v1alpha1.FindingNotTried, "no dry run of %s was made, since that takes the right to write it. "+
		"The API server or its admission may yet refuse it. To be sure, plan with that right: `crdpm apply` makes every dry run before it writes.", what)
}

// MendedBy returns the finding with a remedy, which its message tells too. An empty one means that there is none.
func (f Finding) MendedBy(remedy string) Finding {
	if f.Remedy = remedy; remedy == "" {
		return f.Adding("Only another release gets past that.")
	}
	return f.Adding("To go on, " + remedy + ".")
}

// Adding returns the finding with a further sentence in its message.
func (f Finding) Adding(sentence string) Finding {
	if !strings.HasSuffix(f.Message, ".") && !strings.HasSuffix(f.Message, "?") {
		f.Message += "."
	}
	f.Message += " " + text.Clip(sentence, MaxMessage-len(". "))
	return f
}

// Blocking returns the findings that block.
func Blocking(findings []Finding) []Finding {
	return Only(findings, func(f Finding) bool { return f.Blocking })
}

// Told returns the findings as they are told.
func Told(findings ...Finding) []v1alpha1.Finding {
	told := make([]v1alpha1.Finding, len(findings))
	for i, f := range findings {
		told[i] = f.Finding
	}
	return told
}

// Obstacle tells the solver of the findings that block one candidate.
func Obstacle(blocking []Finding) solver.Obstacle {
	var harms, remedies, optional, entries []string
	for _, f := range blocking {
		if harms = append(harms, f.Harm); f.Accept == "" {
			if !slices.Contains(remedies, f.Remedy) {
				remedies = append(remedies, f.Remedy)
			}
		} else if entries = append(entries, f.Accept); !slices.Contains(optional, f.Remedy) {
			optional = append(optional, f.Remedy)
		}
	}
	if len(entries) > 0 {
		remedies = append(remedies, strings.Join(optional, ", and ")+", or "+acceptAdvice(entries...))
	}
	if slices.Contains(remedies, "") {
		remedies = nil
	}
	return solver.Obstacle{Reason: text.List(harms, 3), Remedy: strings.Join(remedies, ", and ")}
}

func acceptAdvice(entries ...string) string {
	return "accept that in the CrdExtension's spec with `accept: [" + strings.Join(slices.Compact(entries), ", ") + "]`"
}

// Lessons are what a rollout has found too late for its plan. The next plan starts with them.
type Lessons struct {
	Findings []Finding
	Setbacks []Setback
}

// FaultOf says that an error, which may be nil, lies with one export: its spec, its source or its CRDs.
func FaultOf(export string, err error) error {
	if err == nil || errors.Is(err, live.ErrStale) { // A new plan is the answer to that.
		return err
	}
	return &faultError{export, err}
}

type faultError struct {
	export string
	error
}

func (e *faultError) Unwrap() error { return e.error }

func (e *faultError) Culprit() string { return e.export }

// StopsWrite reports whether the CRD would stay as it is, whoever tried to write it.
func (f Finding) StopsWrite() bool {
	return f.Type == v1alpha1.FindingRefused || f.Type == v1alpha1.FindingTooLarge
}
