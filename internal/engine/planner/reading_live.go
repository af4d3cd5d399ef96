package planner

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/pkg/release"
)

// recognize reads the releases that the CRDs of a cluster are from. No floor comes out too low for want of one.
func (q *question) recognize(ctx context.Context, now live.View) error {
	if err := q.readEach(ctx, func(x *export) []release.Version { return x.toRecognize(now) }); err != nil {
		return err
	}
	for _, x := range q.exports {
		if err := x.checkUncached(now); err != nil {
			return plan.FaultOf(x.Name, err)
		}
	}
	return nil
}

// marked returns the releases that the export's CRDs have the marks of.
func (x *export) marked(now live.View) (versions []release.Version) {
	for _, c := range now.Of(x.Name) {
		versions = append(versions, c.Marks.Version, c.Marks.RolledBackTo)
	}
	return versions
}

// suspects returns the CRDs that are the export's, or that an unread release could make so.
func (x *export) suspects(now live.View) []*live.CRD {
	groups, looksFurther := x.groups(), x.Adopts || x.Observes || len(now.Of(x.Name)) == 0
	return now.Where(func(c *live.CRD) bool {
		group := c.Spec.Group
		return c.Marks.Export == x.Name || c.Foreign() && groups[group] && x.MayShip(group) && (looksFurther || c.LostMarks() || x.Ships(c.Name))
	})
}

// toRecognize returns what to read next: what the marks name, then what the CRDs hint at, and only then a search.
func (x *export) toRecognize(now live.View) []release.Version {
	if marked := x.unread(x.marked(now)); len(marked) > 0 {
		return marked
	}
	var hinted, sought []release.Version
	suspects := x.suspects(now)
	for _, c := range suspects {
		hinted = append(hinted, x.hints(c)...)
	}
	if hinted = x.unread(hinted); len(hinted) > 0 {
		return hinted
	}
	closeness := sync.OnceValue(func() likeness { return x.likenessTo(suspects) })
	for _, c := range suspects {
		sought = append(sought, x.toIdentify(c, now, closeness)...)
	}
	return sought
}

// hints returns the versions that a CRD's labels and annotations name. Of one that is as it was marked, only later ones matter.
func (x *export) hints(c *live.CRD) (versions []release.Version) {
	if x.isAsMarked(c) {
		further := maps.Clone(c.Annotations)
		if published := x.publishedAs(c, c.Marks.ID); published != nil {
			maps.DeleteFunc(further, func(key, value string) bool { return published.Annotations[key] == value })
		}
		return between(versionsIn(further), c.Marks.Version, release.Version{})
	}
	versions = slices.Concat(versionsIn(c.Labels), versionsIn(c.Annotations), []release.Version{x.Assumed.Version})
	if c.LostMarks() {
		versions = append(versions, x.Reported.Version)
	}
	return versions
}

// maxHint is longer than any version, and spares a search of whole manifests in annotations.
const maxHint = 256

// versionsIn returns the values that are a version, or end in one as a chart's name does.
func versionsIn(values map[string]string) (versions []release.Version) {
	for _, value := range values {
		for more := len(value) <= maxHint; more; _, value, more = strings.Cut(value, "-") {
			if v, err := release.ParseVersion(strings.ReplaceAll(value, "_", "+")); err == nil {
				versions = append(versions, v)
				break
			}
		}
	}
	return versions
}

func (x *export) publishedAs(c *live.CRD, id release.ID) *release.CRD {
	if candidate := x.Candidate(id); candidate != nil {
		return candidate.CRD(c.Name)
	}
	return nil
}

// isAsMarked reports whether nobody can have brought a CRD to another release than its marks say.
func (x *export) isAsMarked(c *live.CRD) bool {
	return !c.Foreign() && (!c.VersionedByOthers() || slices.Contains(x.matches(c), c.Marks.Version))
}

// matches returns the versions that ship a CRD with both its spec and its annotations.
func (x *export) matches(c *live.CRD) (versions []release.Version) {
	for _, candidate := range x.Shipping(c) {
		if live.Includes(c.Annotations, candidate.CRD(c.Name).Annotations) {
			versions = append(versions, candidate.Version)
		}
	}
	return slices.Compact(versions)
}

// toIdentify returns unread releases that could change which one a CRD is taken to be from.
func (x *export) toIdentify(c *live.CRD, now live.View, closeness func() likeness) []release.Version {
	id, _ := x.Release(c)
	published, matches := x.publishedAs(c, id), x.matches(c)
	switch {
	case c.Annotations[convert.ServedAnnotation] != "" && !x.listing.Bare:
		return x.listing.Unread
	case x.isAsMarked(c):
		return nil
	case published != nil && slices.Contains(matches, id.Version) && slices.Contains(versionsIn(published.Annotations), id.Version):
		return nil // It says itself which release it is from, and has the spec of that.
	case !x.listing.Bare:
		return x.listing.Unread
	case c.Foreign() && !x.Ships(c.Name):
		return last(x.tops(isFinal), 1) // It may be another project's. Only if it is a later release's could it raise the floor.
	}

	// Its spec ends the search: a chart may annotate it otherwise than any tag, and the versions that it names were read.
	var none release.Version
	shipping, later := x.Shipping(c), between(x.listing.Unread, id.Version, none)
	if finals := plan.Only(later, isFinal); len(shipping) == 0 && len(finals) > 0 {
		return x.likeliest(finals, closeness())
	} else if len(shipping) == 0 && len(later) > 0 {
		return x.newest(later)
	}
	// Of the releases with its spec it counts as the lowest, and as a pre-release only if no other has that.
	if in := x.InstalledIn(now); id.Version == c.Marks.Version || in != nil && id.Version.Compare(in.Version) < 0 ||
		!slices.ContainsFunc(shipping, func(s *release.Candidate) bool { return s.Version == id.Version }) {
		return nil
	}
	if id.Version.IsPrerelease() {
		_, above := x.around(id.Version)
		if next := plan.Only(between(later, none, above), isFinal); len(next) > 0 {
			return next[:1]
		}
	}
	return x.stepDown(id.Version, shipping[len(shipping)-1].Version)
}

// stepDown returns where to look for the beginning of a run of releases, which is known from low to high.
// The steps grow with the run. It ends at a release that differs, or at two tags in a row that cannot be read.
func (x *export) stepDown(low, high release.Version) []release.Version {
	finals := plan.Only(x.listing.Versions, isFinal)
	below, _ := x.around(low)
	gap := x.unread(between(finals, below, low))
	if len(gap) == 0 || len(between(finals, gap[len(gap)-1], low)) > 1 {
		return nil
	}
	near, step := between(gap, x.lastBadBefore(low), low), 0
	if len(near) == 0 {
		return last(gap, 1)
	} else if high != low {
		step = min(1+len(between(finals, low, high)), len(near)/2)
	}
	return near[len(near)-1-step:][:1]
}

// checkUncached fails where a CRD has more than the release that it is taken for, and a later
// one that the cache lacks could explain that. To repair such a CRD might be to downgrade it.
func (x *export) checkUncached(now live.View) error {
	for _, u := range x.listing.Unreadable {
		if !u.Uncached || x.fixed {
			continue
		}
		for _, c := range x.CRDs(now) {
			id, _ := x.Release(c)
			if published := x.publishedAs(c, id); published != nil && u.Version.Compare(id.Version) > 0 &&
				!x.isAsMarked(c) && len(x.Shipping(c)) == 0 && !covers(published, c.Summary()) {
				return u.Needed("somebody may have upgraded " + c.Name + " to it")
			}
		}
	}
	return nil
}
