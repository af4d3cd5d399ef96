package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// A meter tells the engine's progress: on a terminal in one line that it keeps
// rewriting, and elsewhere in a plain line now and then.
type meter struct {
	w io.Writer
	// width is that of the terminal, and 0 if there is none.
	width int
	now   func() time.Time

	mu      sync.Mutex
	started map[task]time.Time
	told    time.Time
	drawn   bool
}

type task struct {
	cluster.Task
	crd string
}

func newMeter(w io.Writer) *meter {
	m := &meter{w: w, now: time.Now, started: map[task]time.Time{}}
	if terminal, ok := w.(file); ok && isTerminal(w) && os.Getenv("TERM") != "dumb" {
		m.width, _, _ = term.GetSize(int(terminal.Fd()))
	}
	return m
}

func (m *meter) update(p cluster.Progress) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now, t := m.now(), task{p.Task, p.CRD}
	start, underWay := m.started[t]
	if !underWay {
		start, m.started[t] = now, now
	}
	if p.Finished {
		delete(m.started, t)
	}

	switch line := describeProgress(p, now.Sub(start)); {
	case p.Finished && (p.CRD == "" || now.Sub(start) < time.Second):
		m.erase() // The result says enough of what was quick.
	case p.Finished:
		m.erase()
		fmt.Fprintln(m.w, line)
	case m.width > 0 && (!m.drawn || now.Sub(m.told) >= 100*time.Millisecond):
		fmt.Fprint(m.w, "\r\x1b[K", text.Clip(line, m.width-1))
		m.told, m.drawn = now, true
	case m.width == 0 && (!underWay && (p.CRD == "" || p.Done < p.Total) || underWay && now.Sub(m.told) >= 10*time.Second):
		fmt.Fprintln(m.w, line)
		m.told = now
	}
}

// close leaves the terminal's line free for what follows.
func (m *meter) close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.erase()
}

func (m *meter) erase() {
	if m.drawn {
		fmt.Fprint(m.w, "\r\x1b[K")
		m.drawn = false
	}
}

func describeProgress(p cluster.Progress, elapsed time.Duration) string {
	if p.Task == cluster.Drain {
		return fmt.Sprintf("Waiting out requests in flight: %ds left", p.Total-p.Done)
	}
	doing, did := "Checking", "Checked"
	switch p.Task {
	case cluster.Wait:
		return fmt.Sprintf("Waiting for another run, which is converting objects: %ds so far", p.Done)
	case cluster.Rehearse:
		doing, did = "Rehearsing", "Rehearsed"
	case cluster.Retreat:
		doing, did = "Taking back", "Took back"
	case cluster.Migrate:
		doing, did = "Migrating", "Migrated"
	case cluster.Convert:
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
