package controller

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// A reason is the reason of the Ready condition, or of an Event.
type reason string

const (
	reasonInstalled         reason = "Installed"
	reasonNothingSelected   reason = "NothingSelected"
	reasonInstalling        reason = "Installing"
	reasonSourceUnavailable reason = "SourceUnavailable"
	reasonFailed            reason = "Failed"
	reasonHeld              reason = "Held"
	reasonInvalidSpec       reason = "InvalidSpec"
	reasonObserved          reason = "Observed"
	reasonSuspended         reason = "Suspended"
	reasonNotInstalled      reason = "NotInstalled"
	reasonAwaitingApproval  reason = "AwaitingApproval"
	reasonMissingRights     reason = "MissingRights"
	reasonContested         reason = "Contested"

	reasonSatisfied      reason = "Satisfied"
	reasonWaiting        reason = v1alpha1.ReasonWaiting
	reasonUnsatisfiable  reason = "Unsatisfiable"
	reasonNoCrdExtension reason = "NoCrdExtension"
	reasonIgnored        reason = "Ignored"

	reasonRechecking reason = "Rechecking"

	reasonMigrated         reason = "Migrated"
	reasonMigrating        reason = "Migrating"
	reasonMigrationBlocked reason = "MigrationBlocked"
	reasonWebhookDown      reason = "ConversionWebhookDown"

	reasonPreviewing reason = "Previewing"

	reasonRolledOut   reason = "RolledOut"
	reasonNoMembers   reason = "NoMembers"
	reasonChecking    reason = "Checking"
	reasonUpdating    reason = "Updating"
	reasonSoaking     reason = "Soaking"
	reasonFaltering   reason = "Faltering"
	reasonBlocked     reason = "Blocked"
	reasonUnreachable reason = "Unreachable"
	reasonPaused      reason = "Paused"

	reasonGuardOff reason = "GuardOff"

	reasonApplied  reason = "Applied"
	reasonBackedUp reason = "BackedUp"
)

// conditionOf is the one condition that is true for each reason. Reconciling
// means that the controller carries on by itself, or waits for an object that may yet come; Stalled, that someone must act.
var conditionOf = map[reason]string{
	reasonPreviewing:  v1alpha1.ConditionReady,
	reasonRolledOut:   v1alpha1.ConditionReady,
	reasonNoMembers:   v1alpha1.ConditionReconciling,
	reasonChecking:    v1alpha1.ConditionReconciling,
	reasonUpdating:    v1alpha1.ConditionReconciling,
	reasonSoaking:     v1alpha1.ConditionReconciling,
	reasonFaltering:   v1alpha1.ConditionReconciling,
	reasonBlocked:     v1alpha1.ConditionStalled,
	reasonUnreachable: v1alpha1.ConditionStalled,
	reasonPaused:      v1alpha1.ConditionStalled,

	reasonInstalled:         v1alpha1.ConditionReady,
	reasonNothingSelected:   v1alpha1.ConditionReady,
	reasonObserved:          v1alpha1.ConditionReady,
	reasonSuspended:         v1alpha1.ConditionReady,
	reasonSatisfied:         v1alpha1.ConditionReady,
	reasonInstalling:        v1alpha1.ConditionReconciling,
	reasonSourceUnavailable: v1alpha1.ConditionReconciling,
	reasonFailed:            v1alpha1.ConditionReconciling,
	reasonWaiting:           v1alpha1.ConditionReconciling,
	reasonNoCrdExtension:    v1alpha1.ConditionReconciling,
	reasonRechecking:        v1alpha1.ConditionReconciling,
	reasonHeld:              v1alpha1.ConditionStalled,
	reasonWebhookDown:       v1alpha1.ConditionStalled,
	reasonMigrationBlocked:  v1alpha1.ConditionStalled,
	reasonInvalidSpec:       v1alpha1.ConditionStalled,
	reasonNotInstalled:      v1alpha1.ConditionStalled,
	reasonAwaitingApproval:  v1alpha1.ConditionStalled,
	reasonMissingRights:     v1alpha1.ConditionStalled,
	reasonContested:         v1alpha1.ConditionStalled,
	reasonIgnored:           v1alpha1.ConditionStalled,
	reasonUnsatisfiable:     v1alpha1.ConditionStalled,
}

// maxConditionMessage is well within the 32 KiB that a condition may hold.
const maxConditionMessage = 8 << 10

// A verdict is how an object stands.
type verdict struct {
	reason  reason
	message string
}

func (v verdict) condition(kind string, status metav1.ConditionStatus, generation int64) metav1.Condition {
	return metav1.Condition{
		Type:               kind,
		Status:             status,
		ObservedGeneration: generation,
		Reason:             string(v.reason),
		Message:            text.Clip(v.message, maxConditionMessage),
	}
}

// setMigratedOn tells the verdict on a migration. One that needs somebody to
// act stalls an object that is Ready, though it stays so.
func (v verdict) setMigratedOn(conditions *[]metav1.Condition, before []metav1.Condition, generation int64) {
	status := metav1.ConditionFalse
	if v.reason == reasonMigrated {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(conditions, v.condition(v1alpha1.ConditionMigrated, status, generation))
	if conditionOf[v.reason] == v1alpha1.ConditionStalled && meta.IsStatusConditionTrue(*conditions, v1alpha1.ConditionReady) {
		stalled := v.condition(v1alpha1.ConditionStalled, metav1.ConditionTrue, generation)
		if earlier := meta.FindStatusCondition(before, stalled.Type); earlier != nil {
			stalled.LastTransitionTime = earlier.LastTransitionTime
		}
		meta.SetStatusCondition(conditions, stalled)
	}
}

// setOn makes the conditions tell the verdict, and reports whether it is news.
func (v verdict) setOn(conditions *[]metav1.Condition, generation int64) (news bool) {
	condition := v.condition("", metav1.ConditionUnknown, generation)
	before := meta.FindStatusCondition(*conditions, v1alpha1.ConditionReady)
	news = before == nil || before.Reason != condition.Reason || before.Message != condition.Message

	for _, condition.Type = range []string{v1alpha1.ConditionReady, v1alpha1.ConditionReconciling, v1alpha1.ConditionStalled} {
		switch condition.Type {
		case conditionOf[v.reason]:
			condition.Status = metav1.ConditionTrue
		case v1alpha1.ConditionReady:
			condition.Status = metav1.ConditionFalse
		default:
			meta.RemoveStatusCondition(conditions, condition.Type)
			continue
		}
		meta.SetStatusCondition(conditions, condition)
	}
	return news
}
