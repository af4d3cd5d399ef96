package convert

import (
	"slices"

	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// Follow returns where the rules leave the value at a path. It is not exact if
// the value, or one around it, goes through CEL: the path is then that of the result.
func Follow(rules []release.Rule, path fieldpath.Path) (_ fieldpath.Path, exact bool) {
	exact = true
	for _, r := range rules {
		if !r.From.Covers(path) {
			continue
		}
		to := slices.Clone(r.To)
		for i, step := range to {
			if step == fieldpath.Values && i < len(path) {
				to[i] = path[i] // A move within a map's values stays at its key.
			}
		}
		if r.Value == "" {
			to = append(to, path[len(r.From):]...)
		}
		path, exact = to, exact && r.Value == ""
	}
	return path, exact
}

// Sources returns, for each rule, where in the original object it reads.
func Sources(rules []release.Rule) (paths []fieldpath.Path) {
	var back []release.Rule
	for _, r := range rules {
		path, _ := Follow(back, r.From)
		paths = append(paths, path)
		back = slices.Insert(back, 0, release.Rule{From: r.To, To: r.From, Value: r.Value})
	}
	return paths
}

// Destinations returns, for each rule, where in the converted object its result ends up.
func Destinations(rules []release.Rule) (paths []fieldpath.Path) {
	for i, r := range rules {
		path, _ := Follow(rules[i+1:], r.To)
		paths = append(paths, path)
	}
	return paths
}

// Idempotent reports whether the rules are sure to do nothing to an object that they have converted.
func Idempotent(rules []release.Rule) bool {
	destinations := Destinations(rules)
	return !slices.ContainsFunc(rules, func(r release.Rule) bool { return Overlaps(r.From, destinations) })
}

// Overlaps reports whether a path is at, above or below any of the others.
func Overlaps(path fieldpath.Path, others []fieldpath.Path) bool {
	return slices.ContainsFunc(others, func(other fieldpath.Path) bool { return path.Covers(other) || other.Covers(path) })
}
