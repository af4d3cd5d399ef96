package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdpm/crdpm/internal/convert/bridge"
	"github.com/crdpm/crdpm/internal/jsonpatch"
)

const (
	shortestClaim, longestClaim = 3 * time.Second, 15 * time.Second
	// released is the last heartbeat of a run that leaves its bridge standing.
	released  = "released"
	claimPoll = 250 * time.Millisecond
)

// A run is one call of Sync, and its claims on bridges.
//
// A claim only keeps runs from undoing each other's work. Nothing depends on it
// for safety: whoever takes a bridge over replaces its door.
type run struct {
	*Engine
	doorPrefix string

	mu    sync.Mutex
	doors int
	// beating holds, for each CRD that the run has claimed, how to stop its heartbeat.
	beating map[string]func()
	// lapsed are the doors of other runs whose heartbeat has stopped.
	lapsed map[string]bool
}

func (e *Engine) newRun() *run {
	prefix := bridge.DoorPrefix + strings.ToLower(rand.Text()[:10]) + "-"
	return &run{Engine: e, doorPrefix: prefix, beating: map[string]func(){}, lapsed: map[string]bool{}}
}

func (r *run) newDoor() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.doors++
	return r.doorPrefix + strconv.Itoa(r.doors)
}

// claimSeconds follows the drain, which says how slow the owner expects the cluster to be.
func (r *run) claimSeconds() int {
	return int(min(max(r.drainTime/2, shortestClaim), longestClaim).Seconds())
}

func (r *run) owns(live *liveCRD) bool {
	return live.bridge != nil && strings.HasPrefix(live.bridge.Door, r.doorPrefix)
}

// claimed returns the CRDs on which the run has raised a bridge, or tried to.
func (r *run) claimed() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.beating))
}

// patchClaimed changes a CRD that is the run's bridge, before or afterwards.
func (r *run) patchClaimed(ctx context.Context, live *liveCRD, ops ...jsonpatch.Op) (*liveCRD, error) {
	r.rest(live.Name)
	live, err := r.patch(ctx, live, ops...)
	if err == nil && r.owns(live) {
		r.beat(ctx, live)
	}
	return live, err
}

// beat keeps up the claim on a bridge, until rest.
func (r *run) beat(ctx context.Context, live *liveCRD) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var beats sync.WaitGroup
	beats.Go(func() {
		for sleep(ctx, time.Duration(live.bridge.ClaimSeconds)*time.Second/4) == nil {
			_ = r.setHeartbeat(ctx, live, rand.Text()[:8]) // A run that has lost its bridge finds the door gone.
		}
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.beating[live.Name] = func() { cancel(); beats.Wait() }
}

// rest stops the heartbeat on the named CRDs, with which a write of them would conflict.
func (r *run) rest(names ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range names {
		if stop := r.beating[name]; stop != nil {
			stop()
		}
		r.beating[name] = nil
	}
}

func (r *run) setHeartbeat(ctx context.Context, live *liveCRD, value string) error {
	patch, err := jsonpatch.Marshal(live.bridge.Beat(value)...)
	if err == nil {
		_, err = r.metadata.Resource(crdResource).Patch(ctx, live.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
	}
	return err
}

// mustWaitFor reports whether a CRD is the bridge of another run, which may be alive.
func (r *run) mustWaitFor(live *liveCRD) bool {
	return live.bridge != nil && !r.owns(live) && !r.lapsed[live.bridge.Door] && live.stored.Annotations[bridge.Heartbeat] != released
}

// awaitOthers returns once no other run is at work on the CRDs. It times their
// heartbeats by its own clock, which need not agree with theirs.
func (r *run) awaitOthers(ctx context.Context, tends func(crd, export string) bool) error {
	firstSeen, start := map[string]time.Time{}, time.Now()
	for {
		asked := time.Now()
		crds, err := r.observe(ctx, tends)
		if err != nil {
			return err
		}
		var busy []string
		for _, live := range only(slices.Collect(maps.Values(crds)), r.mustWaitFor) {
			beat := fmt.Sprint(live.bridge.Door, " ", live.stored.Annotations[bridge.Heartbeat])
			if firstSeen[beat].IsZero() {
				firstSeen[beat] = time.Now()
			}
			if asked.Sub(firstSeen[beat]) > time.Duration(live.bridge.ClaimSeconds)*time.Second {
				r.lapsed[live.bridge.Door] = true
			} else {
				busy = append(busy, live.Name)
			}
		}
		if len(firstSeen) > 0 {
			reportProgress(ctx, Progress{Task: Wait, Done: int(time.Since(start).Seconds()), Finished: busy == nil})
		}
		if busy == nil {
			return nil
		}
		if err := sleep(ctx, claimPoll); err != nil {
			return err
		}
	}
}
