package cluster

import (
	"errors"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// A Setback is a conversion that was tried, and taken back. No plan foresees one,
// since admission can judge a converted object only under the bridge. A caller
// that plans again and again passes it on in [Objects], or writers would be held off each time.
type Setback struct {
	// Finding says what stopped it.
	Finding v1alpha1.Finding
	// rules are those of the conversion. Any release that has the same would fare the same.
	rules string
}

// A RetreatError ends a run that has taken its conversions back, for a cause that is no finding.
type RetreatError struct {
	Setbacks []Setback
	err      error
}

func (e *RetreatError) Error() string {
	return fmt.Sprintf("%v; the conversion is taken back", e.err)
}

func (e *RetreatError) Unwrap() error { return e.err }

func (s *Step) setback(format string, args ...any) Setback {
	return Setback{s.block(v1alpha1.FindingUnconvertible, format, args...)[0], s.move.rulesDigest()}
}

// refusedBy blocks a step, since the server will not write some of its objects as they are converted.
func (s *Step) refusedBy(stuck *stuck) error {
	setback := s.setback("%s of %s cannot be written once converted: %s. Mend that, or edit or delete them.", stuck.objects(), s.CRD, stuck)
	f := &setback.Finding
	f.Count, f.Objects = stuck.count, stuck.names
	if altered, ok := errors.AsType[*alteredError](stuck.cause); ok {
		f.Path = text.Clip(altered.path.String(), maxPath)
	}
	return &setbackError{setback}
}

// A setbackError is a stale plan: a new one is given the setback, and takes the conversion back.
type setbackError struct{ Setback }

func (e *setbackError) Error() string { return e.Finding.Message }

// recalled returns the finding of an earlier try at the step's conversion, if there was one.
func (s *Step) recalled(setbacks []Setback) []v1alpha1.Finding {
	i := slices.IndexFunc(setbacks, func(b Setback) bool {
		return s.needsBridge() && b.Finding.CRD == s.CRD && b.rules == s.move.rulesDigest()
	})
	if i < 0 {
		return nil
	}
	f := setbacks[i].Finding
	f.Version, f.Channel = s.Version.String(), string(s.Channel)
	return []v1alpha1.Finding{f}
}
