package waves

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/crdpm/crdpm/internal/test/seeded"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// A cluster is a member as it really is, whatever the hub knows of it.
type cluster struct {
	name string
	wave int
	// phase is never Unheard or Unreachable: those are the hub's view, in link.
	phase Phase
	link  Phase
	// updated is set once it has the spec, and steady is since when it has been well with that.
	updated bool
	steady  time.Time
	// heard is when its controller has answered a roll call.
	called, answered string
	heard            time.Time
}

const linked = Steady

// A world is a fleet and its hub, which is held to the laws at each decision.
type world struct {
	*rapid.T
	now      time.Time
	clusters []*cluster
	joined   int

	rollout Rollout
	// stored is the last status that the hub has written, as JSON.
	stored []byte
}

func newWorld(t *rapid.T) *world {
	w := &world{T: t, now: time.Unix(1e9, 0), stored: []byte("{}")}
	for i := range rapid.IntRange(1, 4).Draw(t, "waves") {
		wave := v1alpha1.Wave{Name: fmt.Sprint("wave", i), MaxConcurrent: rapid.Int32Range(0, 3).Draw(t, "maxConcurrent")}
		if minutes := rapid.IntRange(0, 3).Draw(t, "soak"); minutes > 0 {
			wave.Soak = &metav1.Duration{Duration: time.Duration(minutes) * time.Minute}
		}
		w.rollout.Waves = append(w.rollout.Waves, wave)
	}
	for range rapid.IntRange(1, 8).Draw(t, "members") {
		w.join()
	}
	return w
}

func (w *world) anyWave() int { return rapid.IntRange(0, len(w.rollout.Waves)-1).Draw(w.T, "wave") }

func (w *world) join() {
	w.joined++
	phase := rapid.SampledFrom([]Phase{Unasked, Unasked, Unasked, Unasked, Ahead}).Draw(w.T, "phase")
	w.clusters = append(w.clusters, &cluster{name: fmt.Sprint("member", w.joined), wave: w.anyWave(), phase: phase, link: Unheard})
}

// advance has a cluster take its next step towards the release.
func (w *world) advance(c *cluster) {
	if c.answered != c.called {
		c.answered, c.heard = c.called, w.now
	}
	switch c.link = linked; {
	case c.phase == Judging || c.phase == Blocked && !c.updated:
		c.phase = Willing
	case c.updated && c.phase != Steady:
		c.phase, c.steady = Steady, w.now
	}
}

// disturb makes one thing go wrong, or change.
func (w *world) disturb() {
	i := rapid.IntRange(0, len(w.clusters)-1).Draw(w.T, "member")
	switch c := w.clusters[i]; rapid.SampledFrom([]string{"fail", "blink", "vanish", "relabel", "join", "leave", "suspend", "kill"}).Draw(w.T, "mishap") {
	case "fail":
		if c.updated {
			c.phase = rapid.SampledFrom([]Phase{Blocked, Faltering, Updating}).Draw(w.T, "failure")
		} else if c.phase == Judging || c.phase == Willing {
			c.phase = Blocked
		}
	case "blink": // It falters and recovers between two looks of the hub.
		c.steady = w.now
	case "vanish":
		c.link = Unreachable
	case "relabel":
		c.wave = w.anyWave()
	case "join":
		w.join()
	case "leave":
		if len(w.clusters) > 1 {
			w.clusters = slices.Delete(w.clusters, i, i+1)
		}
	case "suspend":
		w.rollout.Suspended = !w.rollout.Suspended
	case "kill":
		var status v1alpha1.APIDeploymentStatus
		if err := json.Unmarshal(w.stored, &status); err != nil {
			w.Fatal(err)
		}
		w.rollout.Before, w.rollout.Completed = status.Members, status.Completed
		for _, c := range w.clusters {
			c.link = Unheard
		}
	}
}

func (c *cluster) report() Report {
	if c.link != linked {
		return Report{Phase: c.link}
	}
	// Its clock is an hour behind the hub's.
	return Report{Phase: c.phase, SteadySince: metav1.NewMicroTime(c.steady.Add(-time.Hour)), Called: c.called, Answered: c.answered}
}

// decide has the hub decide and act, and now and then store its status.
func (w *world) decide() Decision {
	w.rollout.Members = nil
	for _, c := range w.clusters {
		w.rollout.Members = append(w.rollout.Members, Member{Name: c.name, Wave: c.wave, Report: c.report()})
	}
	d := Decide(w.rollout, w.now)
	if slices.Reverse(w.rollout.Members); !reflect.DeepEqual(d, Decide(w.rollout, w.now)) {
		w.Fatal("the order of the members matters")
	}
	if w.rollout.Suspended && len(d.Ask)+len(d.Update)+len(d.Call) > 0 {
		w.Fatalf("it is suspended, and writes to %v and %v", d.Ask, d.Update)
	}
	if d.Stage == RolledOut {
		w.checkThrough(len(w.rollout.Waves), !w.rollout.Completed)
	}
	for _, c := range w.clusters {
		if slices.Contains(d.Update, c.name) {
			w.checkUpdate(c)
			c.phase, c.updated = Updating, true
		} else if slices.Contains(d.Ask, c.name) {
			c.phase = Judging
		} else if call, ok := d.Call[c.name]; ok {
			c.called = call
		}
	}
	w.rollout.Before, w.rollout.Completed = d.Members, w.rollout.Completed || d.Stage == RolledOut
	if rapid.Bool().Draw(w.T, "stores") {
		w.stored, _ = json.Marshal(v1alpha1.APIDeploymentStatus{Members: d.Members, Completed: w.rollout.Completed})
	}
	return d
}

func (w *world) checkUpdate(next *cluster) {
	updating := 1
	for _, c := range w.clusters {
		if c.link != linked || !slices.Contains([]Phase{Willing, Updating, Steady, Ahead}, c.phase) {
			w.Fatalf("%s is updated, although there is %+v", next.name, c)
		} else if c.phase == Updating {
			updating++
		}
	}
	if next.phase != Willing {
		w.Fatalf("%+v is updated", next)
	} else if most := int(w.rollout.Waves[next.wave].MaxConcurrent); most > 0 && updating > most {
		w.Fatalf("with %s, %d are updated at once, and its wave allows %d", next.name, updating, most)
	}
	w.checkThrough(next.wave, true)
}

// checkThrough fails unless the waves before one are done.
func (w *world) checkThrough(wave int, soaked bool) {
	for _, c := range w.clusters {
		soak := w.rollout.Waves[c.wave].Soak
		if c.wave < wave && c.phase != Ahead && (c.phase != Steady || soaked && soak != nil && c.heard.Sub(c.steady) < soak.Duration) {
			w.Fatalf("wave %d starts at %s, before %+v is through", wave, w.now, c)
		}
	}
}

func TestLaws(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		for range 100 {
			w.now = w.now.Add(time.Duration(rapid.IntRange(1, 40).Draw(t, "seconds")) * time.Second)
			for _, c := range w.clusters {
				if rapid.Bool().Draw(t, "advances") {
					w.advance(c)
				}
			}
			if rapid.IntRange(0, 3).Draw(t, "luck") == 3 {
				w.disturb()
			}
			w.decide()
		}

		// From here on nothing is in the way, and time passes only as the hub asks for it.
		w.rollout.Suspended = false
		for left := len(w.clusters) + 2*len(w.rollout.Waves) + 3; ; left-- {
			for _, c := range w.clusters {
				w.advance(c)
			}
			switch d := w.decide(); {
			case d.Stage == RolledOut:
				return
			case left == 0:
				t.Fatalf("it does not end: %+v", d)
			case d.Stage == Soaking:
				w.now = d.Until
			}
		}
	})
}

func TestSoakOutlastsTheHubButNoAbsence(t *testing.T) {
	start := time.Unix(1e9, 0)
	r := Rollout{Waves: []v1alpha1.Wave{{Name: "canary", Soak: &metav1.Duration{Duration: time.Hour}}, {Name: "rest"}}}
	var answer string
	for _, step := range []struct {
		minute int
		canary Phase
		stage  Stage
	}{
		{0, Steady, Soaking}, {30, Unheard, Listening}, {59, Steady, Soaking}, {60, Steady, Calling}, {60, Steady, Rolling},
		{61, Unreachable, CutOff}, {62, Steady, Soaking}, {121, Steady, Soaking}, {122, Steady, Calling}, {122, Steady, Rolling},
	} {
		r.Members = []Member{{"a", 0, Report{Phase: step.canary, SteadySince: metav1.NewMicroTime(start), Answered: answer}}, {"b", 1, Report{Phase: Willing}}}
		d := Decide(r, start.Add(time.Duration(step.minute)*time.Minute))
		if r.Before, answer = d.Members, cmp.Or(d.Call["a"], answer); d.Stage != step.stage {
			t.Errorf("at minute %d the stage is %d, want %d", step.minute, d.Stage, step.stage)
		}
	}
}
