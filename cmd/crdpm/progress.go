package main

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/crdpm/crdpm/internal/engine/progress"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// A meter tells the engine's progress: on a terminal in a bar for each task,
// and elsewhere in a plain line now and then.
type meter struct {
	w io.Writer
	// bars is nil where there is no terminal.
	bars *mpb.Progress

	mu    sync.Mutex
	tasks map[taskKey]*task
	told  time.Time
}

type taskKey struct {
	progress.Task
	context, crd string
}

type task struct {
	start time.Time
	bar   *mpb.Bar
}

func newMeter(w io.Writer, terminal bool) *meter {
	m := &meter{w: w, tasks: map[taskKey]*task{}}
	if terminal {
		m.bars = mpb.New(mpb.WithOutput(w), mpb.WithAutoRefresh(), mpb.ForceTTY())
		m.w = m.bars // It puts lines above the bars.
	}
	return m
}

func (m *meter) update(p cluster.Progress) { m.updateIn("", p) }

// updateIn names the context, unless that is empty.
func (m *meter) updateIn(context string, p cluster.Progress) {
	m.mu.Lock()
	defer m.mu.Unlock()
	key := taskKey{p.Task, context, p.CRD}
	t, underWay := m.tasks[key]
	if !underWay {
		t = m.start(key, p)
		m.tasks[key] = t
	}
	switch elapsed := time.Since(t.start); {
	case p.Finished:
		if p.CRD != "" && elapsed >= time.Second { // The result says enough of what was quick.
			fmt.Fprintln(m.w, key.describe(p, elapsed))
		}
		t.erase()
		delete(m.tasks, key)
	case t.bar != nil:
		t.bar.SetTotal(int64(p.Total), false)
		t.bar.SetCurrent(int64(p.Done))
	case p.Task == progress.Fetch && elapsed < time.Second: // What the cache has is not worth a line.
	case !underWay && (p.CRD == "" || p.Done < p.Total), underWay && time.Since(m.told) >= 10*time.Second:
		fmt.Fprintln(m.w, key.describe(p, elapsed))
		m.told = time.Now()
	}
}

func (m *meter) start(key taskKey, p cluster.Progress) *task {
	t := &task{start: time.Now()}
	if m.bars != nil && !p.Finished {
		// Add fails only once the terminal is gone, and a task needs no bar.
		t.bar, _ = m.bars.Add(0, mpb.BarStyle().Build(), mpb.PrependDecorators(decor.Any(func(s decor.Statistics) string {
			p.Done, p.Total = int(s.Current), int(s.Total)
			return key.describe(p, time.Since(t.start))
		})))
	}
	return t
}

func (t *task) erase() {
	if t.bar != nil {
		t.bar.Abort(true)
	}
}

// close leaves the terminal free for what follows.
func (m *meter) close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, t := range m.tasks {
		t.erase()
	}
	if m.bars != nil {
		m.bars.Wait()
	}
}

func (k taskKey) describe(p cluster.Progress, elapsed time.Duration) string {
	if k.context == "" {
		return describeProgress(p, elapsed)
	}
	return text.Line(k.context) + ": " + describeProgress(p, elapsed)
}

func describeProgress(p cluster.Progress, elapsed time.Duration) string {
	if p.Task == cluster.Drain {
		return fmt.Sprintf("Waiting out requests in flight: %ds left", p.Total-p.Done)
	}
	doing, did := "Checking", "Checked"
	switch p.Task {
	case cluster.Wait:
		return fmt.Sprintf("Waiting for another run, which is converting objects: %ds so far", p.Done)
	case progress.Watchers:
		return fmt.Sprintf("Telling clients' watches from kube-controller-manager's, which can take a minute: %ds so far", p.Done)
	case progress.Fetch:
		if p.Finished {
			return fmt.Sprintf("Fetched %s of %s in %s", text.Count(p.Done, "release"), text.Line(p.CRD), elapsed.Round(time.Second))
		}
		return fmt.Sprintf("Fetching releases of %s: %d of %d so far", text.Line(p.CRD), p.Done, p.Total)
	case progress.Rehearse:
		doing, did = "Rehearsing", "Rehearsed"
	case progress.Retreat:
		doing, did = "Taking back", "Took back"
	case progress.Migrate:
		doing, did = "Migrating", "Migrated"
	case progress.Convert:
		doing, did = "Converting", "Converted"
	}
	if p.Finished {
		return fmt.Sprintf("%s %s of %s in %s", did, text.Count(p.Done, "object"), text.Line(p.CRD), elapsed.Round(time.Second))
	}
	line := fmt.Sprintf("%s %s: %d of %d", doing, text.Line(p.CRD), p.Done, p.Total)
	if elapsed >= 500*time.Millisecond && p.Done > 0 {
		rate := float64(p.Done) / elapsed.Seconds()
		line += fmt.Sprintf(", %.0f/s, %s left", rate, time.Duration(float64(p.Total-p.Done)/rate+1)*time.Second)
	}
	return line
}
