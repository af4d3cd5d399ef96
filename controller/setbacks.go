package controller

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/pkg/cluster"
)

const shortestRest, longestRest = 10 * time.Second, 6 * time.Hour

// setbacks remember the conversions that were taken back. Each try holds off
// writers, so the next comes only with another spec or other rules, or after a
// rest that doubles each time.
type setbacks struct {
	mu      sync.Mutex
	resting map[string]respite
}

// A respite is the rest of one export, under one spec of its CrdExtension.
type respite struct {
	extension  types.UID
	generation int64
	setbacks   []plan.Setback
	length     time.Duration
	until      time.Time
}

// record takes the setbacks of one run, and how long that took.
func (s *setbacks) record(objects cluster.Objects, all []plan.Setback, took time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.resting == nil {
		s.resting = map[string]respite{}
	}
	for _, extension := range objects.Extensions {
		own := about(extension.Name, all, func(b plan.Setback) string { return b.Finding.Export })
		if len(own) > 0 {
			length := min(max(2*s.resting[extension.Name].length, 4*took, shortestRest), longestRest)
			s.resting[extension.Name] = respite{extension.UID, extension.Generation, own, length, time.Now().Add(length)}
		}
	}
}

// current returns the setbacks whose rest is not over.
func (s *setbacks) current(objects cluster.Objects) (all []plan.Setback) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.resting, func(export string, r respite) bool {
		e := objects.Extension(export)
		return e == nil || e.UID != r.extension || e.Generation != r.generation || time.Since(r.until) > longestRest
	})
	for _, r := range s.resting {
		if time.Now().Before(r.until) {
			all = append(all, r.setbacks...)
		}
	}
	return all
}

// shorten ends an export's pause when its rest does.
func (s *setbacks) shorten(export string, pause time.Duration) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A rest that ended during the run still asks for one more.
	if left := time.Until(s.resting[export].until); left > -shortestRest/2 {
		return min(pause, max(left, whileBusy))
	}
	return pause
}
