package diff

import (
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// CompareConverted is [Compare] for an upgrade that goes through conversions,
// given oldest first. A removal that their rules cover is a FieldMoved.
func CompareConverted(before, after []bundle.CRD, conversions []release.Conversion) []Change {
	converted := map[string]*convertedCRD{}
	after = slices.Clone(after)
	for i, now := range after {
		own := slices.DeleteFunc(slices.Clone(conversions), func(c release.Conversion) bool { return c.CRD != now.Name })
		was := slices.IndexFunc(before, func(old bundle.CRD) bool { return old.Name == now.Name })
		// Behind a webhook, that converts.
		if len(own) > 0 && was >= 0 && !crd.ConvertsByWebhook(&now.Spec) {
			def := *now.CustomResourceDefinition
			after[i].CustomResourceDefinition = &def
			converted[now.Name] = &convertedCRD{own, &before[was].Spec, &def.Spec}
			converted[now.Name].endVersions()
		}
	}
	all := []Change{}
	for _, change := range Compare(before, after) {
		if cc := converted[change.CRD]; cc != nil && change.Severity != Safe {
			all = append(all, cc.reclassify(change)...)
		} else {
			all = append(all, change)
		}
	}
	slices.SortFunc(all, order)
	return slices.Compact(all)
}

// A convertedCRD tells the changes to one CRD in the light of its conversions.
type convertedCRD struct {
	conversions []release.Conversion
	old, now    *apiextensionsv1.CustomResourceDefinitionSpec
}

func (cc *convertedCRD) chain(from, to string) []release.Conversion {
	chain, end := convert.Chain(cc.conversions, from, func(version string) bool { return version == to })
	if crd.Version(cc.now, end) == nil {
		return nil
	}
	return chain
}

// keeps reports whether the controller's webhook goes on serving a version.
func (cc *convertedCRD) keeps(version string) bool {
	return slices.ContainsFunc(cc.conversions, func(c release.Conversion) bool { return c.ServeOld && c.From == version })
}

// endVersions stops serving those that rules lead away from, as an upgrade does.
func (cc *convertedCRD) endVersions() {
	cc.now.Versions = slices.Clone(cc.now.Versions)
	for i := range cc.now.Versions {
		if v := &cc.now.Versions[i]; !cc.keeps(v.Name) && len(convert.RulesOf(cc.chain(v.Name, crd.Storage(cc.now)))) > 0 {
			v.Served = false
		}
	}
}

func (cc *convertedCRD) reclassify(c Change) []Change {
	if (c.Type == VersionRemoved || c.Type == VersionUnserved) && cc.keeps(c.Version) {
		c.Severity = Risky
		c.Message = "the release no longer serves the version, so its clients depend on the controller's conversion webhook"
	}
	path, err := fieldpath.Parse(c.Path)
	if err != nil {
		return []Change{c}
	}
	if c.Type == FieldAdded && slices.ContainsFunc(cc.conversions, func(c release.Conversion) bool { return c.ServeOld }) {
		return []Change{{
			CRD:      c.CRD,
			Version:  c.Version,
			Path:     c.Path,
			Type:     FieldAdded,
			Severity: Safe,
			Message:  "the field is not in every version, and the webhook keeps its values",
		}}
	}

	from, stored := c.Version, crd.Storage(cc.old)
	message, across := strings.CutPrefix(c.Message, acrossPrefix(stored))
	if across {
		from = stored
	}
	rules := convert.RulesOf(slices.DeleteFunc(slices.Clone(cc.conversions), func(c release.Conversion) bool {
		return c.From != from ||
			c.To != from
	}))
	s := moveSearch{like: c, old: crd.Version(cc.old, from), now: crd.Version(cc.now, c.Version)}
	if chain := cc.chain(from, c.Version); across && chain != nil {
		s.prefix = "for objects stored as " + quote(from) + ": "
		rules = append(rules, convert.RulesOf(chain)...)
		c.Message = s.prefix + message
		if cc.keeps(from) {
			s.like.Severity = Risky
		}
		if c.Type == RequiredChanged && slices.ContainsFunc(convert.Destinations(rules), path.Covers) {
			return nil // The rules bring it.
		}
	}
	s.rules, s.sources = rules, convert.Sources(rules)
	if c.Type != FieldRemoved && c.Type != TypeChanged || !convert.Overlaps(path, s.sources) || c.Type == TypeChanged && !s.moves(path) {
		return []Change{c}
	}
	s.visit(path, path, true)
	return s.found
}

// A moveSearch tells what becomes of a field that is gone, and of those below it.
type moveSearch struct {
	like     Change
	prefix   string
	rules    []release.Rule
	sources  []fieldpath.Path
	old, now *apiextensionsv1.CustomResourceDefinitionVersion
	found    []Change
}

func (s *moveSearch) moves(path fieldpath.Path) bool {
	to, exact := convert.Follow(s.rules, path)
	return !exact || !slices.Equal(to, path)
}

// visit tells no move of a field that only goes along with its parent, to along.
func (s *moveSearch) visit(path, along fieldpath.Path, top bool) {
	tell := func(typ Type, message string) {
		c := s.like
		c.Path, c.Type, c.Message = path.String(), typ, s.prefix+message
		if typ == FieldMoved {
			to, _ := convert.Follow(s.rules, path)
			c.To = to.String()
		}
		s.found = append(s.found, c)
	}
	to, exact := convert.Follow(s.rules, path)
	switch kept := convert.Keeps(s.now, to); {
	case kept && !exact:
		tell(FieldMoved, "the field moves to "+quote(to.String())+", with a new value")
		return
	case kept && !slices.Equal(to, along):
		tell(FieldMoved, "the field moves to "+quote(to.String()))
	case (!kept || top) && !slices.ContainsFunc(s.sources, func(source fieldpath.Path) bool {
		return len(source) > len(path) &&
			path.Covers(source)
	}):
		tell(FieldRemoved, fieldIsGone)
		return
	}
	for step := range crd.Children(crd.Schema(s.old, path)) {
		s.visit(path.Child(step), to.Child(step), false)
	}
}
