// Package waves decides what a hub does next in a rollout. It is pure: what the
// members report, what the status remembers and the time go in, and nothing else.
//
// It keeps these laws:
//   - Nobody is updated unless every member is heard from, has said yes or is past that, and is well.
//   - Nobody is updated before each member of the earlier waves has been steady, without a break, for its wave's soak.
//     Its controller must say so after that, since one that is dead leaves a status that looks steady.
//   - No update brings the members that are being updated above the maxConcurrent of its wave.
//   - A rollout with nothing in its way ends.
package waves

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// A Phase is where a member stands towards the release that is rolled out.
type Phase int

// The phases.
const (
	// Unheard is a member that has neither answered nor failed to, as when the hub has just started.
	Unheard Phase = iota
	// Unreachable is one that has failed to.
	Unreachable
	// Unasked is one whose preview is not the one that it should have.
	Unasked
	// Judging is one whose verdict is awaited.
	Judging
	// Willing is one that has said yes.
	Willing
	// Blocked is one that needs somebody to act, before its update or after it.
	Blocked
	// Updating is one that was told to install the release, and is at it.
	Updating
	// Faltering is one that has failed at that, and tries again by itself.
	Faltering
	// Steady is one that has the release or a later one, and is well.
	Steady
	// Ahead is one that has a later release which its controller does not manage, and so is never steady.
	Ahead
)

var stateOf = [...]v1alpha1.MemberState{
	Unheard: v1alpha1.MemberPending, Unasked: v1alpha1.MemberPending, Judging: v1alpha1.MemberPending, Willing: v1alpha1.MemberPending,
	Updating: v1alpha1.MemberUpdating, Faltering: v1alpha1.MemberUpdating, Steady: v1alpha1.MemberDone, Ahead: v1alpha1.MemberDone,
	Blocked: v1alpha1.MemberBlocked, Unreachable: v1alpha1.MemberUnreachable,
}

// A Report is what is known of a member.
type Report struct {
	Phase Phase
	// Version is what it has installed.
	Version, Message string
	// SteadySince is by the member's clock, and so is only compared with itself.
	SteadySince metav1.MicroTime
	// Called is the last roll call that it was sent, and Answered the last that its controller has repeated.
	Called, Answered string
}

// A Member is one that a wave selects. Its name is unique.
type Member struct {
	Name string
	// Wave is an index of the rollout's waves.
	Wave int
	Report
}

// A Rollout is everything that bears on the decision.
type Rollout struct {
	Waves     []v1alpha1.Wave
	Suspended bool
	Members   []Member
	// Before are the members of the last decision about this release, and Completed is set if any such decision was RolledOut.
	Before    []v1alpha1.MemberStatus
	Completed bool
}

// A Stage is what a rollout as a whole is at.
type Stage int

// The stages. The first that applies is the rollout's.
const (
	// Empty has no members.
	Empty Stage = iota
	// Refused has members that are blocked.
	Refused
	// CutOff has members that are unreachable.
	CutOff
	// Listening has members that are unheard.
	Listening
	// RolledOut has nothing left to do. Once it was, a member that recovers soaks only before another is updated.
	RolledOut
	// Paused is suspended.
	Paused
	// Halted has members that falter.
	Halted
	// Checking awaits verdicts.
	Checking
	// Rolling updates the members of a wave.
	Rolling
	// Soaking waits for time to pass.
	Soaking
	// Calling waits for the answers to a roll call, which end a soak.
	Calling
)

// A Decision is what to do, and what to tell.
type Decision struct {
	// Ask and Update name members.
	Ask, Update []string
	// Call has the roll calls to send, by member.
	Call map[string]string

	Stage Stage
	// Cause holds the members that keep the rollout at its stage, where that is not for time or its spec to end.
	Cause []v1alpha1.MemberStatus
	// Wave is the first that is not through, or else the last that has members.
	Wave string
	// Skipped are the waves before that one which have no member.
	Skipped []string
	// Until is when the soak of that wave ends, if nobody falters.
	Until time.Time
	// Members are by wave, and then by name.
	Members []v1alpha1.MemberStatus
}

// Decide returns the same for the same, whatever the order of the members.
func Decide(r Rollout, now time.Time) Decision {
	if len(r.Members) == 0 {
		return Decision{Stage: Empty}
	}
	members := slices.SortedFunc(slices.Values(r.Members), func(a, b Member) int {
		return cmp.Or(cmp.Compare(a.Wave, b.Wave), cmp.Compare(a.Name, b.Name))
	})
	d := Decision{Members: r.statuses(members, now)}
	in := func(phases ...Phase) (some []v1alpha1.MemberStatus) {
		for i, m := range members {
			if slices.Contains(phases, m.Phase) {
				some = append(some, d.Members[i])
			}
		}
		return some
	}
	wave, through := r.turn(members, &d, now)
	for i, earlier := range r.Waves[:wave] {
		if !slices.ContainsFunc(members, func(m Member) bool { return m.Wave == i }) {
			d.Skipped = append(d.Skipped, earlier.Name)
		}
	}
	if !r.Suspended {
		for _, m := range in(Unasked) {
			d.Ask = append(d.Ask, m.Name)
		}
	}

	because := func(phases ...Phase) bool {
		d.Cause = in(phases...)
		return len(d.Cause) > 0
	}
	switch {
	case because(Blocked):
		d.Stage = Refused
	case because(Unreachable):
		d.Stage = CutOff
	case because(Unheard):
		d.Stage = Listening
	case through || r.Completed && len(in(Steady, Ahead)) == len(members):
		d.Stage, d.Wave = RolledOut, d.Members[len(members)-1].Wave
	case r.Suspended:
		d.Stage = Paused
	case because(Faltering):
		d.Stage = Halted
	case because(Unasked, Judging):
		d.Stage = Checking
	case slices.ContainsFunc(members, func(m Member) bool { return m.Wave == wave && (m.Phase == Willing || m.Phase == Updating) }):
		d.Stage = Rolling
		// Those of other waves count too, since a member's wave can change while it is updated.
		d.start(members, wave, cmp.Or(int(r.Waves[wave].MaxConcurrent), len(members))-len(in(Updating)))
	case !d.Until.IsZero():
		d.Stage = Soaking
	default:
		d.Stage = Calling
		r.call(members, wave, &d)
	}
	return d
}

// statuses carries each soak on, starts it, or ends it.
func (r Rollout) statuses(members []Member, now time.Time) []v1alpha1.MemberStatus {
	before := make(map[string]v1alpha1.MemberStatus, len(r.Before))
	for _, m := range r.Before {
		before[m.Name] = m
	}
	statuses := make([]v1alpha1.MemberStatus, len(members))
	for i, m := range members {
		was, known := before[m.Name]
		s := v1alpha1.MemberStatus{Name: m.Name, State: stateOf[m.Phase], Version: m.Version, Message: m.Message}
		switch {
		case m.Phase == Unheard && known:
			s = was
		case m.Phase == Unreachable:
			s.Version = cmp.Or(m.Version, was.Version)
		case m.Phase != Steady || r.soak(m) == 0:
		case was.Soak != nil && was.Soak.SteadySince.Equal(&m.SteadySince):
			s.Soak = was.Soak
		default:
			// A status keeps microseconds, and rounding down would cut the soak short.
			s.Soak = &v1alpha1.Soak{Since: metav1.NewMicroTime(now.Add(time.Microsecond - 1).Truncate(time.Microsecond)), SteadySince: m.SteadySince}
		}
		s.Wave = r.Waves[m.Wave].Name
		statuses[i] = s
	}
	return statuses
}

func (r Rollout) soak(m Member) time.Duration {
	if soak := r.Waves[m.Wave].Soak; soak != nil {
		return soak.Duration
	}
	return 0
}

// rollCall is the end of a member's soak, so no answer from before that can match. It is "" where there is no soak.
func (r Rollout) rollCall(m Member, soak *v1alpha1.Soak) string {
	if soak == nil {
		return ""
	}
	return soak.Since.Add(r.soak(m)).UTC().Format(time.RFC3339Nano)
}

// call sends its roll call to each member of a wave that has not had it.
func (r Rollout) call(members []Member, wave int, d *Decision) {
	d.Call = map[string]string{}
	for i, m := range members {
		if call := r.rollCall(m, d.Members[i].Soak); m.Wave == wave && call != "" && m.Answered != call {
			if d.Cause = append(d.Cause, d.Members[i]); m.Called != call {
				d.Call[m.Name] = call
			}
		}
	}
}

// turn finds the first wave with a member that is not through, and reports if there is none.
func (r Rollout) turn(members []Member, d *Decision, now time.Time) (wave int, through bool) {
	through = true
	for i, m := range members {
		if !through && m.Wave != wave {
			break
		}
		wave, d.Wave = m.Wave, d.Members[i].Wave
		if m.Phase != Steady && m.Phase != Ahead {
			through = false
		} else if soak := d.Members[i].Soak; soak != nil {
			if end := soak.Since.Add(r.soak(m)); end.After(now) {
				through = false
				if end.After(d.Until) {
					d.Until = end
				}
			} else if m.Answered != r.rollCall(m, soak) {
				through = false
			}
		}
	}
	return wave, through
}

// start updates as many of a wave as there is room for. Taking them in order has
// a hub that was killed while it wrote choose the same again.
func (d *Decision) start(members []Member, wave, room int) {
	for i, m := range members {
		if m.Wave == wave && m.Phase == Willing && len(d.Update) < room {
			d.Update = append(d.Update, m.Name)
			d.Members[i].State, d.Members[i].Message = v1alpha1.MemberUpdating, ""
		}
	}
}
