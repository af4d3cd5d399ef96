package rollout

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/crdpm/crdpm/internal/convert/bridge"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/engine/progress"
)

const (
	shortestClaim, longestClaim = 3 * time.Second, 15 * time.Second
	// released is the last heartbeat of a run that leaves its bridge standing.
	released  = "released"
	claimPoll = 250 * time.Millisecond
)

// claims are one run's hold on its bridges.
//
// A claim only keeps runs from undoing each other's work. Nothing depends on it
// for safety: whoever takes a bridge over replaces its door.
type claims struct {
	cluster    kube.Writer
	doorPrefix string
	length     time.Duration
	doors      atomic.Int32
	// lapsed are the doors of other runs whose heartbeat has stopped.
	lapsed map[string]bool

	mu sync.Mutex
	// beating holds, for each CRD that the run has claimed, how to stop its heartbeat.
	beating map[string]func()
}

// newClaims goes by the drain, which says how slow the owner expects the cluster to be.
func newClaims(writer kube.Writer, drain time.Duration) *claims {
	return &claims{
		cluster: writer, doorPrefix: bridge.DoorPrefix + strings.ToLower(rand.Text()[:10]) + "-",
		length: min(max(drain/2, shortestClaim), longestClaim).Truncate(time.Second), lapsed: map[string]bool{}, beating: map[string]func(){},
	}
}

func (cl *claims) owns(c *live.CRD) bool {
	return c.Bridge != nil && strings.HasPrefix(c.Bridge.Door, cl.doorPrefix)
}

// names returns the CRDs on which the run has raised a bridge, or tried to.
func (cl *claims) names() []string {
	cl.mu.Lock()
	defer cl.mu.Unlock()
	return slices.Sorted(maps.Keys(cl.beating))
}

// bridges returns those that the run has standing.
func (cl *claims) bridges(ctx context.Context) ([]*live.CRD, error) {
	names := cl.names()
	crds, err := cl.cluster.CRDs(ctx, func(name, _ string) bool { return slices.Contains(names, name) })
	return crds.Where(cl.owns), err
}

// raise writes a bridge with a new door, and returns once that is open.
func (cl *claims) raise(ctx context.Context, c *live.CRD, b bridge.Bridge) (*live.CRD, error) {
	b.Door, b.ClaimSeconds = fmt.Sprint(cl.doorPrefix, cl.doors.Add(1)), int(cl.length.Seconds())
	c, err := cl.patch(ctx, c, b.Raise()...)
	if err != nil {
		return nil, err
	}
	if c.Bridge == nil || c.Stored.Spec.Versions[0].Schema.OpenAPIV3Schema.XValidations == nil {
		return nil, fmt.Errorf("the API server drops a part of the bridge of CRD %s, and so would not hold off writers", c.Name)
	}
	return c, cl.cluster.AwaitDoor(ctx, c)
}

// patch changes a CRD that is the run's bridge, before or afterwards.
func (cl *claims) patch(ctx context.Context, c *live.CRD, ops ...jsonpatch.Operation) (*live.CRD, error) {
	cl.rest(c.Name)
	c, err := cl.cluster.Patch(ctx, c, ops...)
	if err == nil && cl.owns(c) {
		cl.beat(ctx, c)
	}
	return c, err
}

// beat keeps up the claim on a bridge, until rest.
func (cl *claims) beat(ctx context.Context, c *live.CRD) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var beats sync.WaitGroup
	beats.Go(func() {
		for kube.Sleep(ctx, cl.length/4) == nil {
			_ = cl.cluster.SetHeartbeat(ctx, c, rand.Text()[:8]) // A run that has lost its bridge finds the door gone.
		}
	})
	cl.mu.Lock()
	defer cl.mu.Unlock()
	cl.beating[c.Name] = func() { cancel(); beats.Wait() }
}

// rest stops the heartbeat on a CRD, with which a write of it would conflict.
func (cl *claims) rest(name string) {
	cl.mu.Lock()
	defer cl.mu.Unlock()
	if stop := cl.beating[name]; stop != nil {
		stop()
	}
	cl.beating[name] = nil
}

func (cl *claims) restAll() {
	for _, name := range cl.names() {
		cl.rest(name)
	}
}

// release spares the next run its wait. If it fails, the claim lapses.
func (cl *claims) release(ctx context.Context, c *live.CRD) {
	_ = cl.cluster.SetHeartbeat(ctx, c, released)
}

// isAnothers reports whether a CRD is the bridge of another run, which may be alive.
func (cl *claims) isAnothers(c *live.CRD) bool {
	return c.Bridge != nil && !cl.owns(c) && !cl.lapsed[c.Bridge.Door] && c.Stored.Annotations[bridge.Heartbeat] != released
}

// checkOthers makes a plan stale if another run is converting any of its CRDs.
func (cl *claims) checkOthers(p *plan.Plan) error {
	for _, c := range p.Status.Live.Where(cl.isAnothers) {
		if p.Scope.Has(c.Name, c.Marks.Export) {
			return live.Stale(c.Name)
		}
	}
	return nil
}

// awaitOthers returns once no other run is at work in the scope. It times their
// heartbeats by its own clock, which need not agree with theirs.
func (cl *claims) awaitOthers(ctx context.Context, scope plan.Scope) error {
	firstSeen, start := map[string]time.Time{}, time.Now()
	return wait.PollUntilContextCancel(ctx, claimPoll, true, func(ctx context.Context) (bool, error) {
		asked := time.Now()
		crds, err := cl.cluster.CRDs(ctx, scope.Has)
		for _, c := range crds.Where(cl.isAnothers) {
			beat := c.Bridge.Door + " " + c.Stored.Annotations[bridge.Heartbeat]
			firstSeen[beat] = cmp.Or(firstSeen[beat], time.Now())
			cl.lapsed[c.Bridge.Door] = asked.Sub(firstSeen[beat]) > time.Duration(c.Bridge.ClaimSeconds)*time.Second
		}
		free := len(crds.Where(cl.isAnothers)) == 0
		if len(firstSeen) > 0 && err == nil {
			progress.Tell(ctx, progress.Report{Task: progress.Wait, Done: int(time.Since(start).Seconds()), Finished: free})
		}
		return free, err
	})
}
