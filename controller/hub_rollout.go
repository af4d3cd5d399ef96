package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crdpm/crdpm/controller/internal/members"
	"github.com/crdpm/crdpm/controller/internal/mirror"
	"github.com/crdpm/crdpm/controller/internal/waves"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

const (
	// gathering is how long news from members is left to add up, since each decision goes through all of them.
	gathering = 25 * time.Millisecond
	// longestQuiet is for what brings no news, such as a write that expires.
	longestQuiet = time.Minute
)

// A fleetRollout carries out one APIDeployment. All but news and stop belongs to the goroutine of run.
type fleetRollout struct {
	hub     *hub
	members *members.Fleet
	export  string
	uid     types.UID
	news    chan struct{}
	stop    context.CancelFunc

	// status is ahead of stored only by what a hub that starts anew can do without.
	status, stored v1alpha1.APIDeploymentStatus
	// nextStore is when a status with no more than progress in it may be written.
	nextStore time.Time
	// hubID is empty until it was read.
	hubID      string
	resolution resolution
}

func (r *fleetRollout) run(ctx context.Context) {
	for {
		next, err := r.step(ctx)
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Rolling out")
			next = time.Now().Add(time.Second)
		}
		select {
		case <-r.news:
			time.Sleep(gathering)
		case <-time.After(min(time.Until(next), longestQuiet)):
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return
		}
	}
}

// step looks, decides, tells and acts. It returns when the next is due if there is no news.
func (r *fleetRollout) step(ctx context.Context) (next time.Time, err error) {
	next = time.Now().Add(longestQuiet)
	d := r.current()
	if d == nil {
		return next, nil
	}
	if r.hubID == "" {
		if r.hubID, err = r.hub.identify(ctx); err != nil {
			return next, err
		}
	}
	fault := r.resolve(ctx, d)
	if now := r.current(); now == nil || now.Generation != d.Generation {
		return next, nil // That took its time, and the change has left news.
	}
	var (
		sights   map[string]members.Sight
		decision waves.Decision
	)
	if fault == (verdict{}) {
		sights, decision, fault = r.decide(d)
	}
	if fault != (verdict{}) {
		r.status.ObservedGeneration = d.Generation
		fault.setOn(&r.status.Conditions, d.Generation)
	} else {
		r.note(d, decision)
	}

	// The release is stored before any member hears of it, so that a hub which starts anew holds on to the same.
	due, err := r.store(ctx, d, decision.Cause)
	if err != nil {
		return next, err
	}
	for _, member := range decision.Ask {
		sights[member].Ask(ctx)
	}
	for _, member := range decision.Update {
		log.FromContext(ctx).Info("Updating a member", "member", member, "version", r.status.Version)
		sights[member].Update(ctx)
	}
	for member, call := range decision.Call {
		sights[member].Call(ctx, call)
	}
	times := slices.DeleteFunc([]time.Time{next, due, decision.Until, r.resolution.due}, time.Time.IsZero)
	return slices.MinFunc(times, time.Time.Compare), nil
}

// current returns the APIDeployment, or nil if that is gone or may have changed unseen.
func (r *fleetRollout) current() *v1alpha1.APIDeployment {
	if d, err := r.hub.deployments.Get(r.export); err == nil && d != nil && d.UID == r.uid && d.DeletionTimestamp == nil {
		return d
	}
	return nil
}

// identify returns what tells this hub from others. It outlasts an APIDeployment, so that one can be made anew.
func (h *hub) identify(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, mirror.Patience)
	defer cancel()
	var definition apiextensionsv1.CustomResourceDefinition
	err := h.home.Get(ctx, client.ObjectKey{Name: kinds.Definition(kinds.APIDeployment).Name}, &definition)
	return string(definition.UID), err
}

// decide returns a verdict only where it cannot.
func (r *fleetRollout) decide(d *v1alpha1.APIDeployment) (map[string]members.Sight, waves.Decision, verdict) {
	selectors := make([]labels.Selector, len(d.Spec.Waves))
	for i := range d.Spec.Waves {
		var err error
		if selectors[i], err = metav1.LabelSelectorAsSelector(&d.Spec.Waves[i].Selector); err != nil {
			return nil, waves.Decision{}, verdict{reasonInvalidSpec, fmt.Sprintf("spec.waves[%d].selector: %v", i, err)}
		}
	}
	all, err := r.members.Members()
	switch {
	case errors.Is(err, mirror.ErrUnheard):
		return nil, waves.Decision{Stage: waves.Listening, Wave: r.status.Wave, Members: r.status.Members}, verdict{}
	case apierrors.IsForbidden(err):
		return nil, waves.Decision{}, verdict{reasonMissingRights, "the controller may not list and watch the Secrets of its namespace: run `crdpm install` again"}
	case err != nil:
		return nil, waves.Decision{}, verdict{reasonFailed, fmt.Sprintf("reading the members' Secrets: %v; retrying with backoff", err)}
	}

	resolved := *d
	resolved.Status = r.status
	target := members.NewTarget(&resolved, cmp.Or(d.Labels[v1alpha1.HubLabel], r.hubID))
	rollout := waves.Rollout{Waves: d.Spec.Waves, Suspended: d.Spec.Suspend, Before: r.status.Members, Completed: r.status.Completed}
	sights := make(map[string]members.Sight, len(all))
	for _, m := range all {
		if wave := slices.IndexFunc(selectors, m.Matches); wave >= 0 {
			sights[m.Name] = m.Look(target)
			rollout.Members = append(rollout.Members, waves.Member{Name: m.Name, Wave: wave, Report: sights[m.Name].Report})
		}
	}
	if len(sights) > v1alpha1.MaxMembers {
		return nil, waves.Decision{}, verdict{reasonInvalidSpec, fmt.Sprintf(
			"the waves select %d members, and one APIDeployment can have %d: share them among several hubs", len(sights), v1alpha1.MaxMembers)}
	}
	return sights, waves.Decide(rollout, time.Now()), verdict{}
}

// A resolution is what came of the last look at the source.
type resolution struct {
	// template is the hash of the one that was tried.
	template string
	fault    verdict
	pause    time.Duration
	// due is when to look again. It is zero while the release is held on to.
	due time.Time
}

// resolve sees to it that the status has a release for the template, or returns why it has none.
func (r *fleetRollout) resolve(ctx context.Context, d *v1alpha1.APIDeployment) verdict {
	template, last := kinds.Hash(d.Spec.Template), &r.resolution
	resolved := r.status.Template == template
	switch {
	case resolved && (!r.status.Completed || d.Spec.Suspend):
		*last = resolution{}
		return verdict{}
	case last.template != template:
		*last = resolution{template: template}
	case time.Now().Before(last.due):
		return last.fault
	}

	selected, err := r.hub.engine.Resolve(ctx, v1alpha1.CrdExtension{ObjectMeta: metav1.ObjectMeta{Name: r.export}, Spec: d.Spec.Template})
	interval := intervalOf(&d.Spec.Template)
	if err != nil {
		last.pause = min(max(2*last.pause, firstRetry), lastRetry, interval)
		last.due, last.fault = time.Now().Add(last.pause), r.hub.unresolved(explain(ctx, err))
		if last.fault.reason == reasonSourceUnavailable {
			r.hub.registryErrors.WithLabelValues(r.export).Inc()
		}
		if resolved { // What is rolled out stays so.
			log.FromContext(ctx).Info("Cannot look for a newer release", "cause", err.Error())
			last.fault = verdict{}
		}
		return last.fault
	}
	*last = resolution{template: template, due: time.Now().Add(interval)}
	if s := &r.status; !resolved || s.Version != selected.Version.String() || s.Channel != string(selected.Channel) || s.Digest != selected.Digest {
		// No soak carries over, and neither does what the conditions say.
		*s = v1alpha1.APIDeploymentStatus{
			Conditions: s.Conditions, Template: template, Version: selected.Version.String(), Channel: string(selected.Channel), Digest: selected.Digest,
		}
	}
	return verdict{}
}

func (h *hub) unresolved(err error) verdict {
	err = fmt.Errorf("spec.template: %w", err)
	if errors.Is(err, cluster.ErrNoRelease) {
		return verdict{reasonHeld, err.Error()}
	}
	return h.deployment.failure(err, nil)
}
