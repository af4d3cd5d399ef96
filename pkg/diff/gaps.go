package diff

import (
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// A gap is a field that one version keeps and another prunes. With no
// conversion, a gap between a served version and the storage version loses data.

// compareGaps reports each gap that the old CRD did not have, in the version that keeps the field.
func (c *changes) compareGaps(old, now *spec) {
	before, _ := index(old)
	_, storage := index(now)
	told := map[Change]bool{}
	for _, change := range *c {
		told[change.subject()] = change.Severity != Safe || told[change.subject()]
	}
	gaps := func(keeper, pruner *version) []string {
		search := gapSearch{pruner: pruner.Name, told: told}
		var was versionPair
		if a, b := before[keeper.Name], before[pruner.Name]; sharedData(old, a, b) {
			was = versionPairOf(old, a, b)
		}
		search.visit(nil, was, versionPairOf(now, keeper, pruner))
		return search.paths
	}

	var found changes
	erasers := map[string][]string{}
	for i := range now.Versions {
		v := &now.Versions[i]
		if !v.Served || v == storage {
			continue
		}
		for _, path := range gaps(v, storage) {
			change := found.add(Risky, FieldAdded, "the storage version %s lacks the field, so with no conversion its values are dropped",
				quote(storage.Name))
			change.Version, change.Path = v.Name, path
		}
		for _, path := range gaps(storage, v) {
			erasers[path] = append(erasers[path], v.Name)
		}
	}
	for path, names := range erasers {
		slices.Sort(names)
		change := found.add(Risky, FieldAdded, "the field is not in %s, so with no conversion a write there erases its values",
			quoteAll(names))
		change.Version, change.Path = storage.Name, path
	}
	c.supersede(found)
}

// supersede adds changes in place of the safe ones on the same subjects.
func (c *changes) supersede(found changes) {
	subjects := map[Change]bool{}
	for _, change := range found {
		subjects[change.subject()] = true
	}
	*c = append(slices.DeleteFunc(*c, func(change Change) bool { return change.Severity == Safe && subjects[change.subject()] }), found...)
}

// sharedData reports whether one version was served from what the other stored, with no conversion.
func sharedData(s *spec, a, b *version) bool {
	return s.Conversion.Strategy == apiextensionsv1.NoneConverter && a != nil && b != nil &&
		(a.Storage && b.Served || b.Storage && a.Served)
}

// An versionPair is one position in an object, as two versions of one CRD see it.
type versionPair struct{ keeper, pruner side }

func versionPairOf(s *spec, keeper, pruner *version) versionPair {
	return versionPair{rootOf(keeper, s.PreserveUnknownFields), rootOf(pruner, s.PreserveUnknownFields)}
}

func (p versionPair) isGap() bool { return p.keeper.props != nil && p.pruner.props == nil }

func (p versionPair) below(step fieldpath.Step) versionPair {
	return versionPair{p.keeper.below(step), p.pruner.below(step)}
}

// steps lists where a gap may lie below.
func (p versionPair) steps() []fieldpath.Step {
	names := slices.Collect(maps.Keys(p.keeper.Properties))
	switch {
	case p.pruner.props == nil && p.keeper.isAssumed(), p.pruner.props == anything.props:
		return nil
	case p.keeper.isAssumed() && p.pruner.isAssumed():
		return []fieldpath.Step{fieldpath.Values}
	case p.pruner.props != nil:
		names = slices.AppendSeq(names, maps.Keys(p.pruner.Properties))
	}
	steps := []fieldpath.Step{fieldpath.Items, fieldpath.Values}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		steps = append(steps, fieldpath.Field(name))
	}
	return steps
}

// A gapSearch collects the outermost new gaps between two versions.
type gapSearch struct {
	pruner string
	// told has the subjects of the changes that are flagged already.
	told  map[Change]bool
	paths []string
}

func (g *gapSearch) visit(path fieldpath.Path, was, now versionPair) {
	switch {
	case now.keeper.props == nil:
	case !now.isGap() || was.isGap():
		for _, step := range now.steps() {
			// Where the pruner allows no list or no object, the types differ, and nothing is pruned.
			if now.pruner.props == nil || now.pruner.kinds()&containerOf(step) != 0 {
				g.visit(append(path, step), was.below(step), now.below(step))
			}
		}
	case !g.isTold(path):
		g.paths = append(g.paths, path.String())
	}
}

func containerOf(step fieldpath.Step) kinds {
	if step == fieldpath.Items {
		return lists
	}
	return objects
}

// isTold reports whether the gap is flagged as a loss in the version that prunes.
func (g *gapSearch) isTold(path fieldpath.Path) bool {
	if last := len(path) - 1; path[last] == fieldpath.Values {
		return g.told[Change{Version: g.pruner, Path: path[:last].String(), Type: UnknownFieldsChanged}]
	}
	return g.told[Change{Version: g.pruner, Path: path.String(), Type: FieldRemoved}]
}
