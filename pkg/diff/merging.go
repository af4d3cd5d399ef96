package diff

import (
	"slices"
	"strings"

	"k8s.io/utils/ptr"
)

func listType(s *props) string { return ptr.Deref(s.XListType, "atomic") }

func listKeys(s *props) []string {
	if listType(s) != "map" {
		return nil
	}
	return slices.Sorted(slices.Values(s.XListMapKeys))
}

func describeList(s *props) string {
	if keys := listKeys(s); keys != nil {
		return quote("map by " + strings.Join(keys, ", "))
	}
	return quote(listType(s))
}

func (w *walk) compareListType(p *place) {
	old, now := p.old.props, p.now.props
	if !p.relisted() {
		return
	}
	stillUnique := listType(now) == "atomic" || listType(now) == "set" && listType(old) == "map" ||
		listType(old) == "map" && len(missing(listKeys(old), listKeys(now))) == 0 || p.known().itemCounts().max <= 1
	switch {
	case stillUnique:
		w.at(p, Risky, ListTypeChanged, "the list type changes from %s to %s, so server-side apply merges it differently",
			describeList(old), describeList(now))
	case p.obscured() || p.obscuredAbove():
		w.at(p, Breaking, ListTypeChanged, "the list type changes from %s to %s, and it is unproved that no old list has duplicates",
			describeList(old), describeList(now)).Unproved = true
	default:
		w.at(p, Breaking, ListTypeChanged, "the list type changes from %s to %s, so lists with duplicates are rejected",
			describeList(old), describeList(now))
	}
}

func (w *walk) compareMapType(p *place) {
	old, now := ptr.Deref(p.old.XMapType, "granular"), ptr.Deref(p.now.XMapType, "granular")
	if old != now && p.old.kinds()&objects != 0 {
		w.at(p, Risky, MapTypeChanged, "the map type changes from %s to %s, so server-side apply merges it differently",
			quote(old), quote(now))
	}
}
