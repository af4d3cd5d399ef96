package main

import (
	"strings"
	"testing"
	"time"

	"github.com/crdpm/crdpm/pkg/cluster"
)

func TestMeter(t *testing.T) {
	for width, want := range map[int]string{
		0: "Migrating a.b: 0 of 4000\nMigrating a.b: 3000 of 4000, 250/s, 5s left\nMigrated 4000 objects of a.b in 16s\n",
		40: "\r\x1b[KMigrating a.b: 0 of 4000\r\x1b[KMigrating a.b: 1000 of 4000, 250/s, …\r\x1b[KMigrating a.b: 2000 of 4000, 250/s, …" +
			"\r\x1b[KMigrating a.b: 3000 of 4000, 250/s, …\r\x1b[KMigrated 4000 objects of a.b in 16s\n",
	} {
		var out strings.Builder
		clock := time.Unix(0, 0)
		m := newMeter(&out)
		m.width = width
		m.now = func() time.Time { clock = clock.Add(4 * time.Second); return clock }
		for done := 0; done <= 4000; done += 1000 {
			m.update(cluster.Progress{Task: cluster.Migrate, CRD: "a.b", Done: done, Total: 4000, Finished: done == 4000})
		}
		m.close()
		if out.String() != want {
			t.Errorf("at width %d: %q, want %q", width, out.String(), want)
		}
	}
}
