package controller

import (
	"slices"
	"sync"
	"time"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

const shortestLookout = 10 * time.Second

// lookouts bring back the exports that wait for a client to go, since no event tells when one does.
type lookouts struct {
	// took holds how long the last run of each such export took.
	took sync.Map
}

// shorten ends an export's pause early if its plan, which may be nil, has met an API version in use.
// Such runs get a fifth of the time. One slow run does not count: it may have waited to tell whose a watch is.
func (l *lookouts) shorten(export string, pause time.Duration, p *cluster.Plan, took time.Duration) time.Duration {
	if p == nil || !slices.ContainsFunc(p.Findings, func(f v1alpha1.Finding) bool { return f.Type == v1alpha1.FindingInUse && f.Blocking }) {
		l.took.Delete(export)
		return pause
	}
	stored, _ := l.took.Swap(export, took)
	before, _ := stored.(time.Duration)
	return min(pause, max(shortestLookout, 4*min(before, took)))
}
