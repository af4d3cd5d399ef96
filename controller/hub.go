package controller

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crdpm/crdpm/controller/internal/members"
	"github.com/crdpm/crdpm/controller/internal/mirror"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// A hub has a rollout running for each APIDeployment. While there is none, it reads no Secret.
// It keeps out of the manager's cache, which would end the controller on a cluster that lacks the kind or the rights.
type hub struct {
	*reconciler
	// home is the hub's own cluster.
	home        client.WithWatch
	deployments *mirror.Mirror[*v1alpha1.APIDeployment, *v1alpha1.APIDeployment]
	logger      logr.Logger
	// given is [Options.Members].
	given []corev1.Secret

	mu       sync.Mutex
	rollouts map[string]*fleetRollout
	// fleet is nil while there are no rollouts.
	fleet   *members.Fleet
	dismiss context.CancelFunc
	// complaint is the last that was logged.
	complaint string
	running   sync.WaitGroup
}

func newHub(cfg *rest.Config, r *reconciler, opts Options) (*hub, error) {
	home, _, err := members.Dial(cfg)
	h := &hub{reconciler: r, home: home, logger: opts.Logger, given: opts.Members, rollouts: map[string]*fleetRollout{}}
	h.deployments = &mirror.Mirror[*v1alpha1.APIDeployment, *v1alpha1.APIDeployment]{
		Client: home, List: &v1alpha1.APIDeploymentList{}, Renew: 10 * time.Minute, Keep: (*v1alpha1.APIDeployment).DeepCopy,
	}
	return h, err
}

// Start implements [manager.Runnable], and so runs on the leader alone.
func (h *hub) Start(ctx context.Context) error {
	ctx = log.IntoContext(ctx, h.logger)
	h.deployments.Changed = func(export string) {
		h.muster(ctx)
		h.wake(export)
	}
	h.deployments.Run(ctx)
	h.running.Wait()
	return nil
}

// muster starts and stops rollouts, as APIDeployments come and go.
func (h *hub) muster(ctx context.Context) {
	h.mu.Lock()
	defer h.mu.Unlock()
	all, err := h.deployments.All()
	if err != nil {
		if !errors.Is(err, mirror.ErrUnheard) && err.Error() != h.complaint {
			h.complaint = err.Error()
			log.FromContext(ctx).Info("APIDeployments cannot be read, so this is no hub for now; `crdpm install` brings the kind and the rights", "cause", h.complaint)
		}
		return
	}
	for export, r := range h.rollouts {
		if d := all[export]; d == nil || d.UID != r.uid {
			r.stop()
			delete(h.rollouts, export)
		}
	}
	if len(all) == 0 && h.fleet != nil {
		h.dismiss()
		h.fleet = nil
	} else if len(all) > 0 && h.fleet == nil {
		var while context.Context
		while, h.dismiss = context.WithCancel(ctx)
		h.fleet = members.Follow(while, h.home, h.deployment.namespace(), h.given, h.wake)
	}
	for export, d := range all {
		if h.rollouts[export] == nil {
			r := &fleetRollout{hub: h, members: h.fleet, export: export, uid: d.UID, status: d.Status, stored: d.Status, news: make(chan struct{}, 1)}
			var while context.Context
			while, r.stop = context.WithCancel(log.IntoContext(ctx, log.FromContext(ctx, "apideployment", export)))
			h.rollouts[export] = r
			h.running.Go(func() { r.run(while) })
		}
	}
}

// wake has the rollout of an export decide again, or with "" all of them.
func (h *hub) wake(export string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for name, r := range h.rollouts {
		if export == "" || export == name {
			select {
			case r.news <- struct{}{}:
			default:
			}
		}
	}
}

// statuses are those that are stored, by export.
func (h *hub) statuses() map[string]v1alpha1.APIDeploymentStatus {
	all, _ := h.deployments.All() // What was last known will do for metrics.
	statuses := map[string]v1alpha1.APIDeploymentStatus{}
	for export, d := range all {
		statuses[export] = d.Status
	}
	return statuses
}
