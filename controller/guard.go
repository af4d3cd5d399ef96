package controller

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crdpm/crdpm/internal/admission/guard"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// guardInterval is how long one look at the guard serves all exports.
const guardInterval = 10 * time.Second

// A guardCheck knows whether the guard is on, and logs when that changes.
type guardCheck struct {
	engine *cluster.Engine

	mu     sync.Mutex
	state  cluster.GuardState
	looked time.Time
}

func (s *guardCheck) look(ctx context.Context) cluster.GuardState {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.looked) < guardInterval {
		return s.state
	}
	state, err := s.engine.Guard(ctx)
	s.looked = time.Now()
	switch {
	case err != nil:
		log.FromContext(ctx).Error(err, "Looking for the guard")
		return s.state
	case state == s.state:
	case state.Message != "":
		log.FromContext(ctx).Info("The guard is off", "why", state.Message)
	case state.On:
		log.FromContext(ctx).Info("The guard is on")
	}
	s.state = state
	return state
}

// unguarded says why the guard is known to be off for CRDs of an export, or is empty.
func (r *reconciler) unguarded(ctx context.Context, export string) string {
	if state := r.guard.look(ctx); !state.On && state.Message != "" {
		return state.Message
	}
	crds, err := cachedCRDs(ctx, r.client, client.MatchingLabels{cluster.ExportLabel: export})
	if err != nil {
		log.FromContext(ctx).Error(err, "Looking for broken glass")
	}
	return guard.BrokenGlass(crds)
}

// setGuardedOn tells an export that counts on the guard why that is off, if it is.
func setGuardedOn(extension *v1alpha1.CrdExtension, why string) {
	if why == "" || !kinds.WantsGuard(&extension.Spec) || extension.Spec.Mode == v1alpha1.ModeObserve {
		meta.RemoveStatusCondition(&extension.Status.Conditions, v1alpha1.ConditionGuarded)
		return
	}
	meta.SetStatusCondition(&extension.Status.Conditions,
		verdict{reasonGuardOff, why}.condition(v1alpha1.ConditionGuarded, metav1.ConditionFalse, extension.Generation))
}
