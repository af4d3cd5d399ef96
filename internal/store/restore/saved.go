package restore

import (
	"fmt"
	"slices"
	"time"

	"github.com/crdpm/crdpm/internal/store/backup"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// A saved is an object as backups hold it.
type saved struct {
	*object
	backup *backup.Backup
	losses []fieldpath.Path
	// convertedBack is set where a rollback has taken back the conversion for which it was saved.
	convertedBack bool
}

// consolidate makes one of all the copies, given latest first, that show the
// object's latest saved state; behind a webhook, one for each API version. The
// result tells of losses that only an earlier state holds.
func (r *resource) consolidate(copies []*saved) (states []*saved, earlier Result) {
	if len(copies) > 1 && copies[0].takesBack(copies[1]) {
		copies = copies[1:]
		copies[0].convertedBack = true
	}
	latest := copies[0]
	earlier.Outcome = Unchanged
	for _, c := range copies {
		i := slices.IndexFunc(states, func(s *saved) bool { return !r.converts || s.GetAPIVersion() == c.GetAPIVersion() })
		sameState := c.GetUID() == latest.GetUID() && c.GetGeneration() == latest.GetGeneration()
		switch {
		case sameState && i < 0:
			states = append(states, c)
			continue
		case sameState:
			states[i].mergeEarlier(c)
		}
		if lost := c.lostFrom(states[max(i, 0)]); c.backup != latest.backup && len(lost) > 0 {
			earlier.add(Result{Outcome: Incomplete, Missing: lost, Message: fmt.Sprintf(
				"the backup of %s holds more, but of an earlier state of the object: restore that one alone to go back to it", c.backup.Time.Format(time.RFC3339))})
		}
	}
	return states, earlier
}

// takesBack reports whether s was saved only because a rollback converted it, and earlier by the upgrade
// that this took back. Then s has a form that the CRD no longer has, and nothing that was lost.
func (s *saved) takesBack(earlier *saved) bool {
	back, up := s.backup, earlier.backup
	return back.To.Version.Compare(back.From.Version) < 0 && up.From.Version == back.To.Version &&
		s.GetUID() == earlier.GetUID() && !slices.ContainsFunc(s.losses, s.has)
}

// mergeEarlier adds what an earlier copy of the same generation has, and s lacks.
func (s *saved) mergeEarlier(earlier *saved) {
	mine, theirs := contentOf(s.object), contentOf(earlier.object)
	// A generation does not vouch for the status.
	if s.GetResourceVersion() != earlier.GetResourceVersion() && !holds(statusOf(mine), statusOf(without(theirs, earlier.losses))) {
		delete(theirs, "status")
	}
	s.object = withContent(s.object, overlay(theirs, mine))
	if earlier.backup != s.backup {
		s.losses = slices.Concat(s.losses, earlier.losses)
	}
}

func statusOf(c content) content { return content{"status": c["status"]} }

// lostFrom returns the accepted losses at which s has a value, and later has none.
func (s *saved) lostFrom(later *saved) (paths []string) {
	for _, loss := range s.losses {
		if s.has(loss) && !later.has(loss) {
			paths = append(paths, loss.String())
		}
	}
	return paths
}

func (s *saved) has(path fieldpath.Path) bool {
	all := contentOf(s.object)
	return !holds(without(all, []fieldpath.Path{path}), all)
}
