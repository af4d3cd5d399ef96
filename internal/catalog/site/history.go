package site

import (
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/internal/catalog/explain"
	"github.com/crdpm/crdpm/pkg/release"
)

// A history is the releases of one export. What it says of a field claims no more than the releases that were read can show.
type history struct {
	entries catalog.Catalog
	unread  []release.Version
	// home is where a visitor starts.
	home *catalog.Entry
}

// versions returns them all, the newest first.
func (h history) versions() []release.Version {
	all := slices.Clone(h.unread)
	for _, e := range h.entries {
		all = append(all, e.Version)
	}
	slices.SortFunc(all, func(a, b release.Version) int { return b.Compare(a) })
	return slices.Compact(all)
}

func (h history) channels(v release.Version) catalog.Catalog {
	return h.entries.Where(func(e *catalog.Entry) bool { return e.Version == v })
}

// candidates returns those that there may be, the newest first. An unread release is taken to have the channels of home.
func (h history) candidates() (all []release.ID) {
	for _, v := range h.versions() {
		like := h.channels(v)
		if len(like) == 0 {
			like = h.channels(h.home.Version)
		}
		for _, e := range like {
			all = append(all, release.ID{Version: v, Channel: e.Channel})
		}
	}
	return all
}

// preceding returns the candidate before one in its channel, or else that one itself. Only a pre-release follows a pre-release.
func preceding(newestFirst []release.ID, id release.ID) release.ID {
	for _, other := range newestFirst {
		if other.Channel == id.Channel && other.Version.Compare(id.Version) < 0 && (id.Version.IsPrerelease() || !other.Version.IsPrerelease()) {
			return other
		}
	}
	return id
}

// when words the release in which a change was first seen. It may have come in an unread one just before.
func (h history) when(channel release.Channel, seen release.Version) string {
	var previous release.Version
	for _, e := range h.entries {
		if e.Channel == channel && e.Version.Compare(seen) < 0 {
			previous = e.Version
		}
	}
	if slices.ContainsFunc(h.unread, func(v release.Version) bool { return previous.Compare(v) < 0 && v.Compare(seen) < 0 }) {
		return seen.String() + " or earlier"
	}
	return seen.String()
}

// tell words all of a field's history. One release alone has none: it may be all that is installed, or all that was named.
func (h history) tell(spans explain.History) string {
	if h.entries[0].Version == h.entries[len(h.entries)-1].Version {
		return ""
	}
	parts := make([]string, len(spans))
	for i, s := range spans {
		parts[i] = string(s.Channel) + " since " + h.when(s.Channel, s.Since)
		if !s.Removed.IsZero() {
			parts[i] += ", removed in " + h.when(s.Channel, s.Removed)
		}
	}
	return strings.Join(parts, "; ")
}

// news returns short labels for what sets a field apart from its parent, as seen from one candidate.
func (h history) news(from release.ID, f, parent *explain.Field) (labels []string) {
	if f.Absent {
		return []string{h.whereElse(from, f.History)}
	}
	own, _ := spanAt(f.History, from)
	parents, _ := spanAt(parent.History, from)
	if own.Since != parents.Since {
		labels = append(labels, "since "+h.when(own.Channel, own.Since))
	}
	if own.Removed != parents.Removed && !own.Removed.IsZero() {
		labels = append(labels, "removed in "+h.when(own.Channel, own.Removed))
	}
	standard := release.ID{Version: from.Version, Channel: release.Standard}
	_, has := spanAt(f.History, standard)
	if _, parentHas := spanAt(parent.History, standard); parentHas && !has && len(h.channels(from.Version)) > 1 {
		labels = append(labels, "experimental only")
	}
	if f.Gate != parent.Gate && f.Gate != "" {
		labels = append(labels, "gate "+f.Gate)
	}
	return labels
}

// whereElse words where a field is that a candidate lacks. It has at least one span.
func (h history) whereElse(from release.ID, spans explain.History) string {
	for _, e := range h.channels(from.Version) {
		if _, has := spanAt(spans, e.ID); has {
			return string(e.Channel) + " only"
		}
	}
	label := "in other releases of " + string(spans[0].Channel)
	for _, s := range spans {
		if s.Channel == from.Channel && s.Since.Compare(from.Version) > 0 {
			return "added in " + h.when(s.Channel, s.Since)
		} else if s.Channel == from.Channel {
			label = "removed in " + h.when(s.Channel, s.Removed)
		}
	}
	return label
}

func spanAt(spans explain.History, id release.ID) (explain.Span, bool) {
	for _, s := range spans {
		if s.Channel == id.Channel && s.Covers(id.Version) {
			return s, true
		}
	}
	return explain.Span{}, false
}
