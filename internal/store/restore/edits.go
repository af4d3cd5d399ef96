package restore

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A comparison holds one part of an object, its body or its status, in four states.
type comparison struct {
	live content
	// want is what the CRD keeps of the backup; whole is that with defaults.
	want, whole content
	// remains is want less the accepted losses; lossy is that with defaults.
	remains, lossy content
}

func (j *job) compare(live *object) (body, status comparison) {
	remains := without(j.want, j.saved.losses)
	body.live, status.live = j.through.split(contentOf(live))
	body.want, status.want = j.through.split(j.want)
	body.whole, status.whole = j.through.split(j.resource.defaulted(j.window, j.want))
	body.remains, status.remains = j.through.split(remains)
	body.lossy, status.lossy = j.through.split(j.resource.defaulted(j.window, remains))
	return body, status
}

// complete reports whether there is nothing to write.
func (c comparison) complete() bool { return holds(c.live, c.want) }

// explained reports whether accepted losses and defaults are all that sets the live part apart.
func (c comparison) explained() bool {
	return holds(c.live, c.remains) && (holds(c.whole, c.live) || holds(c.lossy, c.live))
}

// target returns what to write: the backup's content, and unless that
// overwrites an edit, whatever else the live part has.
func (c comparison) target(edited bool) content {
	switch {
	case c.complete():
		return c.live
	case edited:
		return c.want
	}
	return overlay(c.live, c.want)
}

// edits says how each part has changed since the backup, or "" if it has not.
func (j *job) edits(live *object, body, status comparison) (ofBody, ofStatus string) {
	if live.GetUID() != j.saved.GetUID() {
		const replaced = "it was deleted and created again"
		return replaced, replaced
	}
	if !j.bodyUntouched(live, body) {
		ofBody = "it was edited"
	}
	if !status.explained() {
		ofStatus = "its status has changed"
	}
	return ofBody, ofStatus
}

func (j *job) bodyUntouched(live *object, body comparison) bool {
	writes := live.GetGeneration() - j.saved.GetGeneration()
	if writes == 0 || !body.explained() {
		return writes == 0
	}
	// Two things raise a generation and are no edit: a migration into a version
	// that has more defaults, and a restore of what the CRD had room for then.
	migrated := len(j.resource.versions) > 1 && !holds(body.want, body.live)
	restored := slices.ContainsFunc(live.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
		return e.Manager == fieldManager && e.Subresource == "" && e.Time != nil &&
			!e.Time.Time.Before(j.saved.backup.Time.Truncate(time.Second))
	})
	// A conversion and its rollback raise it by one each.
	return body.complete() || writes == 2 && j.saved.convertedBack || writes == 1 && (migrated || restored)
}
