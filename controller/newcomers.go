package controller

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// newcomerPatience is how long other exports wait to hear what a new one requires.
const newcomerPatience = 3 * time.Second

// newcomers are CrdExtensions with no status yet to tell what they require. Any
// export might be among that, so each run of the engine would ask all their
// sources, and wait for the slowest. Here each is asked once, on behalf of all.
type newcomers struct {
	engine *cluster.Engine

	mu        sync.Mutex
	inquiries map[types.UID]*inquiry
}

type inquiry struct {
	deadline time.Time
	// requires is set before done is closed.
	done     chan struct{}
	requires []string
}

// introduce returns the extensions with what each newcomer requires in its
// status. One whose source is slow counts as requiring nothing, unless it is
// installed: then a run without it could break it.
func (n *newcomers) introduce(
	ctx context.Context, extensions []v1alpha1.CrdExtension, installed func(export string) bool,
) []v1alpha1.CrdExtension {
	inquiries := n.inquire(ctx, extensions)
	extensions = slices.Clone(extensions)
	for i := range extensions {
		e := &extensions[i]
		q := inquiries[e.UID]
		if q == nil {
			continue
		}
		var impatient <-chan time.Time
		if !installed(e.Name) {
			impatient = time.After(time.Until(q.deadline))
		}
		select {
		case <-q.done:
		case <-impatient:
		case <-ctx.Done():
		}
		e.Status.ObservedGeneration = e.Generation
		select {
		case <-q.done:
			e.Status.Requires = q.requires
		default:
		}
	}
	return extensions
}

// inquire has an inquiry under way for each newcomer, and forgets all others.
func (n *newcomers) inquire(ctx context.Context, extensions []v1alpha1.CrdExtension) map[types.UID]*inquiry {
	n.mu.Lock()
	defer n.mu.Unlock()
	inquiries := map[types.UID]*inquiry{}
	for _, e := range extensions {
		if e.Status.ObservedGeneration > 0 {
			continue
		}
		q := n.inquiries[e.UID]
		if q == nil {
			q = &inquiry{deadline: time.Now().Add(newcomerPatience), done: make(chan struct{})}
			go n.ask(ctx, q, e)
		}
		inquiries[e.UID] = q
	}
	n.inquiries = inquiries
	return inquiries
}

// ask leaves a failure for the newcomer's own run to meet and to tell.
func (n *newcomers) ask(ctx context.Context, q *inquiry, extension v1alpha1.CrdExtension) {
	defer close(q.done)
	q.requires, _ = n.engine.Requires(ctx, extension)
}
