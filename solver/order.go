package solver

import (
	"cmp"
	"maps"
	"slices"

	"github.com/crdpm/crdpm/internal/parallel"
)

// A member is an export with what is known of it whatever is installed.
type member struct {
	export *Export
	*catalog
}

// components splits the exports into groups that require nothing of each other,
// and so can be solved apart. Within each, dependents come before what any of
// their candidates requires; ties and cycles go by name.
func components(exports []Export) (all [][]member) {
	members, _ := parallel.Compute(exports, func(x Export) (member, error) { return member{&x, newCatalog(&x)}, nil })
	slices.SortFunc(members, func(a, b member) int { return cmp.Compare(a.export.Name, b.export.Name) })

	// From here on an export is its rank by name.
	requires, related := make([][]int, len(members)), make([][]int, len(members))
	for i, m := range members {
		for name := range maps.Keys(m.requires) {
			if j, ok := slices.BinarySearchFunc(members, name, func(m member, name string) int { return cmp.Compare(m.export.Name, name) }); ok {
				requires[i], related[i], related[j] = append(requires[i], j), append(related[i], j), append(related[j], i)
			}
		}
	}
	placed := make([]bool, len(members))
	for i := range members {
		if placed[i] {
			continue
		}
		var component []member
		for _, j := range dependentsFirst(slices.Sorted(maps.Keys(reachable(related, i))), requires) {
			component = append(component, members[j])
			placed[j] = true
		}
		all = append(all, component)
	}
	return all
}

// dependentsFirst takes, again and again, the first export that nothing outside
// its own cycle still requires, together with that cycle.
func dependentsFirst(exports []int, requires [][]int) (ordered []int) {
	reach, dependents := map[int]map[int]bool{}, map[int]int{}
	for _, i := range exports {
		reach[i] = reachable(requires, i)
	}
	count := func(i, by int) {
		for j := range reach[i] {
			if !reach[j][i] {
				dependents[j] += by
			}
		}
	}
	for _, i := range exports {
		count(i, +1)
	}
	for len(exports) > 0 {
		first := exports[slices.IndexFunc(exports, func(i int) bool { return dependents[i] == 0 })]
		exports = slices.DeleteFunc(exports, func(i int) bool {
			inCycle := reach[first][i] && reach[i][first]
			if inCycle {
				ordered = append(ordered, i)
				count(i, -1)
			}
			return inCycle
		})
	}
	return ordered
}

// reachable includes start itself.
func reachable(edges [][]int, start int) map[int]bool {
	seen := map[int]bool{start: true}
	for queue := []int{start}; len(queue) > 0; queue = queue[1:] {
		for _, next := range edges[queue[0]] {
			if !seen[next] {
				seen[next] = true
				queue = append(queue, next)
			}
		}
	}
	return seen
}
