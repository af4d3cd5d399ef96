package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/crdpm/crdpm/internal/engine/progress"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// meterOutput is what is told of a migration of 4000 objects that stops after some.
func meterOutput(t *testing.T, terminal bool, last int) string {
	var out strings.Builder
	synctest.Test(t, func(*testing.T) {
		m := newMeter(&out, terminal)
		for done := 0; done <= last; done += 1000 {
			m.update(cluster.Progress{Task: progress.Migrate, CRD: "a.b", Done: done, Total: 4000, Finished: done == 4000})
			if done < 4000 {
				time.Sleep(4 * time.Second)
			}
		}
		m.close()
	})
	return out.String()
}

func TestProgressInALog(t *testing.T) {
	const want = "Migrating a.b: 0 of 4000\nMigrating a.b: 3000 of 4000, 250/s, 5s left\nMigrated 4000 objects of a.b in 16s\n"
	if got := meterOutput(t, false, 4000); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestProgressOnATerminalLeavesNoBar(t *testing.T) {
	const eraseLine = "\x1b[1A\x1b[J"
	for last, want := range map[int]string{4000: "Migrated 4000 objects of a.b in 16s\n", 2000: ""} {
		out := meterOutput(t, true, last)
		if !strings.Contains(out, "Migrating a.b: 2000 of 4000, 2") || !strings.Contains(out, "=>-") {
			t.Errorf("no bar is drawn: %q", out)
		}
		screen := ""
		for line := range strings.Lines(out) {
			if rest, erases := strings.CutPrefix(line, eraseLine); erases {
				screen, line = screen[:strings.LastIndex(screen[:len(screen)-1], "\n")+1], rest
			}
			screen += line
		}
		if screen != want {
			t.Errorf("after %d objects the screen shows %q, want %q", last, screen, want)
		}
	}
}
