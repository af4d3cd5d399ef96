package controller

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// A narrator tells a CrdExtension what is being done for it, since that may take a while.
type narrator struct {
	*reconciler
	objects   cluster.Objects
	extension *v1alpha1.CrdExtension

	mu   sync.Mutex
	plan *cluster.Plan
}

func (n *narrator) announce(ctx context.Context, plan *cluster.Plan) {
	if n.plan = plan; len(plan.Steps) > 0 {
		n.migrations.stop(n.extension.Name) // It would have to start over.
		n.tell(ctx, "", plan.Status)
	}
}

// progress shows a fence once it is up.
func (n *narrator) progress(ctx context.Context, p cluster.Progress) {
	if p.Task != cluster.Drain || p.Done > 0 || p.Finished {
		return
	}
	if status, err := n.engine.Status(ctx, n.objects, n.extension.Name); err == nil {
		n.tell(ctx, fmt.Sprintf(", after waiting %ds for requests in flight", p.Total), status)
	}
}

func (n *narrator) tell(ctx context.Context, more string, status *cluster.Status) {
	n.mu.Lock()
	defer n.mu.Unlock()
	v := verdict{reasonInstalling, describeSteps("Writing", n.plan) + more}
	if err := n.tellExtension(ctx, n.extension, v, &outcome{status: status, plan: n.plan}); err != nil {
		log.FromContext(ctx).Error(err, "Reporting progress")
	}
}

// conclude records what was done, and what the status will no longer show.
func (n *narrator) conclude(ctx context.Context, applied *cluster.Plan) {
	if len(applied.Steps) == 0 {
		return
	}
	last := applied.Steps[len(applied.Steps)-1]
	log.FromContext(ctx).Info("Installed", "version", last.Version, "channel", last.Channel, "steps", len(applied.Steps), "backups", applied.Backups)
	n.emit(n.extension, corev1.EventTypeNormal, reasonApplied, describeSteps("Wrote", applied))
	if len(applied.Backups) > 0 {
		n.emit(n.extension, corev1.EventTypeNormal, reasonBackedUp, "Objects with an accepted loss are saved in "+text.List(applied.Backups, 5))
	}
	for _, f := range firstFindings(applied.Findings) {
		if !f.Blocking && f.Version == last.Version.String() {
			n.emit(n.extension, corev1.EventTypeWarning, reason(f.Type), f.Message)
		}
	}
}

func describeSteps(verb string, plan *cluster.Plan) string {
	crds := map[string]bool{}
	for _, step := range plan.Steps {
		crds[step.CRD] = true
	}
	return fmt.Sprintf("%s %s for %s", verb, text.Count(len(crds), "CRD"), plan.Steps[len(plan.Steps)-1].ID)
}
