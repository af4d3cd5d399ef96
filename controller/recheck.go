package controller

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// grace is how long the rest of a change may take to arrive. The objects of one commit are applied
// one by one, and a GitOps tool acts on the first Stalled or Ready that it sees in between.
const grace = 5 * time.Second

// A recheck holds back those verdicts of one run that the rest of a change may overturn,
// until a run that begins after the grace comes to them too. Its clock is in the conditions.
type recheck struct {
	began time.Time
	// before has the conditions of each CrdExtension as the run found them, since it may tell of its progress and then stall.
	before map[string][]metav1.Condition

	mu  sync.Mutex
	due time.Time
}

func (c *recheck) begin(at time.Time, extensions []v1alpha1.CrdExtension) {
	c.began, c.before = at, map[string][]metav1.Condition{}
	for _, e := range extensions {
		c.before[e.Name] = slices.Clone(e.Status.Conditions)
	}
}

// isProvisional reports whether a verdict is new to an object, and rests on others being as they are.
func (v verdict) isProvisional(conditions []metav1.Condition, generation int64) bool {
	if v.reason == reasonNothingSelected {
		return !meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionReady)
	}
	return conditionOf[v.reason] == v1alpha1.ConditionStalled && v.reason != reasonInvalidSpec &&
		current(conditions, v1alpha1.ConditionStalled, generation) == nil
}

// setOn is [verdict.setOn], but sets Rechecking where that is to be told instead. It is safe for concurrent use.
func (c *recheck) setOn(conditions *[]metav1.Condition, before []metav1.Condition, generation int64, v verdict) (told verdict, news bool) {
	since := time.Now().Truncate(time.Second) // A condition keeps no more.
	if earlier := current(before, v1alpha1.ConditionReconciling, generation); earlier != nil && earlier.Reason == string(reasonRechecking) {
		since = earlier.LastTransitionTime.Time
	}
	due := since.Add(time.Second + grace)
	// An earlier leader's clock may have been ahead.
	if !v.isProvisional(before, generation) || c.began.After(due) || time.Until(since) > grace {
		return v, v.setOn(conditions, generation)
	}
	told = verdict{reasonRechecking, "Looking again in a few seconds, since the rest of a change may be on its way.\n" + v.message}
	news = told.setOn(conditions, generation)
	meta.FindStatusCondition(*conditions, v1alpha1.ConditionReconciling).LastTransitionTime = metav1.NewTime(since)

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.due.IsZero() || due.Before(c.due) {
		c.due = due
	}
	return told, news
}

func (c *recheck) pending() bool { return !c.due.IsZero() }

// shorten ends an export's pause, where zero is for good, once the first verdict that was held back is due.
func (c *recheck) shorten(pause time.Duration) time.Duration {
	if left := max(time.Until(c.due), time.Nanosecond); c.pending() && (pause == 0 || left < pause) {
		return left
	}
	return pause
}

// current returns a condition if it is about the generation, or nil.
func current(conditions []metav1.Condition, kind string, generation int64) *metav1.Condition {
	if c := meta.FindStatusCondition(conditions, kind); c != nil && c.ObservedGeneration == generation {
		return c
	}
	return nil
}
