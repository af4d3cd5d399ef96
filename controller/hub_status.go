package controller

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crdpm/crdpm/controller/internal/mirror"
	"github.com/crdpm/crdpm/controller/internal/waves"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// maxMemberMessages bounds the JSON of all members' messages together.
const maxMemberMessages = 128 << 10

// note puts a decision into the status.
func (r *fleetRollout) note(d *v1alpha1.APIDeployment, decision waves.Decision) {
	s := &r.status
	// A hub that has just started would otherwise take back what it said, for a moment.
	if decision.Stage != waves.Listening || s.ObservedGeneration != d.Generation {
		verdictOnRollout(s, decision, r.hub.deployment.namespace()).setOn(&s.Conditions, d.Generation)
		s.Wave = decision.Wave
	}
	done := plan.Only(decision.Members, func(m v1alpha1.MemberStatus) bool { return m.State == v1alpha1.MemberDone })
	s.ObservedGeneration, s.Members, s.Done = d.Generation, decision.Members, fmt.Sprintf("%d/%d", len(done), len(decision.Members))
	s.Completed = s.Completed || decision.Stage == waves.RolledOut
}

func verdictOnRollout(s *v1alpha1.APIDeploymentStatus, d waves.Decision, namespace string) verdict {
	release := fmt.Sprintf("%s (%s)", s.Version, s.Channel)
	if len(d.Skipped) > 0 {
		release += fmt.Sprintf(", which skips %s for want of members,", text.List(d.Skipped, 5))
	}
	because := func(why reason, format string) verdict {
		message := fmt.Sprintf(format, release, namesOf(d.Cause))
		if i := slices.IndexFunc(d.Cause, func(m v1alpha1.MemberStatus) bool { return m.Message != "" }); i >= 0 {
			message += fmt.Sprintf(".\n%s: %s", d.Cause[i].Name, d.Cause[i].Message)
		}
		return verdict{why, message}
	}
	switch d.Stage {
	case waves.Empty:
		return verdict{reasonNoMembers, fmt.Sprintf("no wave selects a Secret of %s with the label %s; `crdpm fleet join` makes one", namespace, v1alpha1.MemberLabel)}
	case waves.Refused:
		return because(reasonBlocked, "%s is blocked by %s")
	case waves.CutOff:
		return because(reasonUnreachable, "%s waits until the hub can reach %s, or no wave selects them")
	case waves.Listening:
		return verdict{reasonChecking, release + " waits until every member is heard from"}
	case waves.RolledOut:
		return verdict{reasonRolledOut, release + " is rolled out"}
	case waves.Paused:
		return verdict{reasonPaused, fmt.Sprintf("%s is suspended at the wave %s: set `suspend: false` to go on", release, d.Wave)}
	case waves.Halted:
		return because(reasonFaltering, "%s waits for %s to recover")
	case waves.Checking:
		return because(reasonChecking, "%s waits for the verdict of %s")
	case waves.Rolling:
		return verdict{reasonUpdating, fmt.Sprintf("%s is being installed in the wave %s", release, d.Wave)}
	case waves.Calling:
		return verdict{reasonSoaking, fmt.Sprintf("%s has soaked in the wave %s, and waits for the controller of %s to confirm that all is well", release, d.Wave, namesOf(d.Cause))}
	default:
		return verdict{reasonSoaking, fmt.Sprintf("%s soaks in the wave %s until %s", release, d.Wave, d.Until.UTC().Format(time.RFC3339))}
	}
}

func namesOf(members []v1alpha1.MemberStatus) string {
	var names []string
	for _, m := range members[:min(len(members), 5)] {
		names = append(names, m.Name)
	}
	return text.ListOf(names, len(members))
}

// store writes the status. It puts off one that only tells of progress, and returns until when: the
// status grows with the members, so writing it for each of them would cost the square of their number.
func (r *fleetRollout) store(ctx context.Context, d *v1alpha1.APIDeployment, cause []v1alpha1.MemberStatus) (due time.Time, _ error) {
	start, milestone := time.Now(), milestoneOf(&r.status) != milestoneOf(&r.stored)
	if !milestone && start.Before(r.nextStore) {
		return r.nextStore, nil
	}
	status := *r.status.DeepCopy()
	if rationMessages(status.Members); equality.Semantic.DeepEqual(status, r.stored) {
		return due, nil
	}
	body, err := json.Marshal([]map[string]any{{"op": "test", "path": "/metadata/uid", "value": r.uid}, {"op": "add", "path": "/status", "value": status}})
	if err != nil {
		return due, err
	}
	ctx, cancel := context.WithTimeout(ctx, mirror.Patience)
	defer cancel()
	written := &v1alpha1.APIDeployment{ObjectMeta: metav1.ObjectMeta{Name: r.export}}
	if err := r.hub.home.Status().Patch(ctx, written, client.RawPatch(types.JSONPatchType, body), client.FieldOwner(name)); err != nil {
		return due, fmt.Errorf("writing the status: %w", err)
	}
	r.stored, r.nextStore = status, time.Now().Add(max(time.Second, 9*time.Since(start)))
	if milestone {
		r.proclaim(ctx, d, cause)
	}
	return due, nil
}

// A milestone is the part of a status that is stored at once, and is worth an Event.
type milestone struct {
	generation                     int64
	template, digest, wave, reason string
}

func milestoneOf(s *v1alpha1.APIDeploymentStatus) milestone {
	return milestone{s.ObservedGeneration, s.Template, s.Digest, s.Wave, readyOf(s).Reason}
}

func readyOf(s *v1alpha1.APIDeploymentStatus) *metav1.Condition {
	return cmp.Or(meta.FindStatusCondition(s.Conditions, v1alpha1.ConditionReady), &metav1.Condition{})
}

// rationMessages drops those that there is no room for. The members that stall the rollout come first.
func rationMessages(members []v1alpha1.MemberStatus) {
	room := maxMemberMessages
	for _, stalling := range []bool{true, false} {
		for i := range members {
			m := &members[i]
			if m.Message == "" || stalling != (m.State == v1alpha1.MemberBlocked || m.State == v1alpha1.MemberUnreachable) {
				continue
			}
			if room >= 0 {
				encoded, _ := json.Marshal(m.Message) // Any string can be.
				room -= len(encoded)
			}
			if room < 0 {
				m.Message = ""
			}
		}
	}
}

// proclaim keeps what members say out of the Event, which lies in the namespace default.
func (r *fleetRollout) proclaim(ctx context.Context, d *v1alpha1.APIDeployment, cause []v1alpha1.MemberStatus) {
	ready := readyOf(&r.status)
	why, note, eventType := reason(ready.Reason), ready.Message, corev1.EventTypeNormal
	log.FromContext(ctx).Info("APIDeployment changed", "reason", why, "message", ready.Message)
	switch why {
	case reasonRolledOut, reasonUpdating, reasonSoaking, reasonPaused, reasonNoMembers:
	case reasonChecking:
		note = fmt.Sprintf("every member is asked about %s (%s)", r.status.Version, r.status.Channel)
	case reasonBlocked, reasonUnreachable, reasonFaltering:
		eventType, note = corev1.EventTypeWarning, fmt.Sprintf("%s is held up by %s: the status says why", r.status.Version, namesOf(cause))
	default:
		eventType, note = corev1.EventTypeWarning, r.export+" is not rolled out: the conditions of its APIDeployment say why"
	}
	r.hub.emit(d, eventType, why, note)
}
