package controller

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// A narrator tells CrdExtensions what is being done for them, since that may take a while.
type narrator struct {
	*reconciler
	objects cluster.Objects
	cancel  context.CancelCauseFunc

	mu   sync.Mutex
	plan *cluster.Plan
}

// eachMoving visits each CrdExtension that the plan has steps for.
func (n *narrator) eachMoving(p *cluster.Plan, visit func(*v1alpha1.CrdExtension, []plan.Step)) {
	for _, export := range p.Exports() {
		if steps := about(export, p.Steps, func(s plan.Step) string { return s.Export }); len(steps) > 0 {
			visit(n.objects.Extension(export), steps)
		}
	}
}

func (n *narrator) announce(ctx context.Context, p *cluster.Plan) {
	n.plan = p
	n.eachMoving(p, func(extension *v1alpha1.CrdExtension, _ []plan.Step) {
		n.migrations.stop(extension.Name) // It would have to start over.
	})
	n.tell(ctx, "", p.Status)
	if len(p.Operations) > 0 {
		if err := n.letWait(ctx, p); err != nil {
			log.FromContext(ctx).Error(err, "Reporting progress")
		}
	}
}

// letWait tells the requirements that a plan is about to satisfy, unless they have not been judged yet.
func (n *narrator) letWait(ctx context.Context, p *cluster.Plan) error {
	requirements, err := n.objects.RequirementsOf(ctx, p.Exports()...)
	if err != nil {
		return err
	}
	verdicts := (&outcome{plan: p, status: p.Status}).requirementVerdicts(n.objects)
	return n.tellRequirements(ctx, requirements, &recheck{}, nil, func(now *v1alpha1.APIRequirement) (none verdict) {
		if v := verdicts[client.ObjectKeyFromObject(now).String()]; v.reason == reasonWaiting && toldOf(now) != "" {
			return v
		}
		return none
	})
}

// progress shows a fence once it is up. A drain is long enough for the owner to
// think again, and a safe point at which to stop if so.
func (n *narrator) progress(ctx context.Context, p cluster.Progress) {
	if p.Task != cluster.Drain {
		return
	}
	if n.superseded(ctx) {
		n.cancel(errSuperseded)
		return
	}
	if p.Done > 0 || p.Finished {
		return
	}
	if status, err := n.engine.Status(ctx, cluster.Objects{}, n.plan.Exports()...); err == nil {
		n.tell(ctx, fmt.Sprintf(", after waiting %ds for requests in flight", p.Total), status)
	}
}

func (n *narrator) superseded(ctx context.Context) (changed bool) {
	now, err := n.extensions(ctx)
	n.eachMoving(n.plan, func(then *v1alpha1.CrdExtension, _ []plan.Step) {
		e := now.Extension(then.Name)
		changed = changed || e == nil || e.UID != then.UID || e.Generation != then.Generation
	})
	return err == nil && changed
}

func (n *narrator) tell(ctx context.Context, more string, status *plan.Status) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.eachMoving(n.plan, func(extension *v1alpha1.CrdExtension, steps []plan.Step) {
		v := verdict{reasonInstalling, describeSteps("Writing", steps) + more}
		var migration verdict
		if len(about(extension.Name, n.plan.Migrations, func(m plan.Migration) string { return m.Export })) > 0 {
			migration = verdict{reasonMigrating, "objects are rewritten once the CRDs are written"}
		}
		if err := n.tellExtension(ctx, extension, v, migration, &outcome{status: status, plan: n.plan}); err != nil {
			log.FromContext(ctx).Error(err, "Reporting progress")
		}
	})
}

// conclude records what was done, and what the status will no longer show.
func (n *narrator) conclude(ctx context.Context, applied *cluster.Plan) {
	n.eachMoving(applied, func(extension *v1alpha1.CrdExtension, steps []plan.Step) {
		last := steps[len(steps)-1]
		log.FromContext(ctx).Info("Installed", "crdextension", last.Export, "version", last.Version, "channel", last.Channel, "backups", applied.Backups)
		n.emit(extension, corev1.EventTypeNormal, reasonApplied, describeSteps("Wrote", steps))
		if len(applied.Backups) > 0 {
			n.emit(extension, corev1.EventTypeNormal, reasonBackedUp,
				"Objects with an accepted loss are saved in "+text.List(applied.Backups, 5))
		}
		for _, f := range firstFindings(findingsOf(last.Export, applied)) {
			if !f.Blocking && f.Version == last.Version.String() {
				log.FromContext(ctx).Info("Finding", "finding", f)
				n.emit(extension, corev1.EventTypeWarning, reason(f.Type), findingInPublic(f))
			}
		}
	})
}

func describeSteps(verb string, steps []plan.Step) string {
	crds := map[string]bool{}
	for _, step := range steps {
		crds[step.CRD] = true
	}
	return fmt.Sprintf("%s %s for %s", verb, text.Count(len(crds), "CRD"), steps[len(steps)-1].ID)
}
