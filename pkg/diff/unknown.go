package diff

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// The keywords that the comparison understands. The typed form of a CRD would
// drop any other without a word, so those are looked for in its JSON.
var (
	specKeywords    = strings.Fields("group names scope versions conversion preserveUnknownFields")
	versionKeywords = strings.Fields(`name served storage deprecated deprecationWarning schema subresources
		additionalPrinterColumns selectableFields`)
	ruleKeywords   = strings.Fields("rule message messageExpression reason fieldPath optionalOldSelf")
	schemaKeywords = strings.Fields(`description type properties format items required additionalProperties default enum
		title example externalDocs nullable pattern minimum maximum exclusiveMinimum exclusiveMaximum multipleOf
		minLength maxLength minItems maxItems minProperties maxProperties allOf anyOf oneOf not
		x-kubernetes-validations x-kubernetes-list-type x-kubernetes-list-map-keys x-kubernetes-map-type
		x-kubernetes-int-or-string x-kubernetes-preserve-unknown-fields x-kubernetes-embedded-resource`)
)

// A keywordAt is an unknown keyword at one place.
type keywordAt struct{ version, path, keyword string }

// unknownKeywords holds the value of each, as JSON.
type unknownKeywords map[keywordAt]string

type object = map[string]any

func (c *changes) compareUnknown(before, after []byte) {
	old, now := findUnknownKeywords(before), findUnknownKeywords(after)
	all := maps.Clone(old)
	maps.Copy(all, now)
	for s := range all {
		if old[s] != now[s] {
			change := c.add(Breaking, UnknownKeyword,
				"the keyword %s changes, and since it is unknown, it is unproved that this is harmless", quote(s.keyword))
			change.Version, change.Path, change.Unproved = s.version, s.path, true
		}
	}
}

func findUnknownKeywords(data []byte) unknownKeywords {
	found := unknownKeywords{}
	var crd struct{ Spec object }
	if json.Unmarshal(data, &crd) != nil {
		return found
	}
	found.note(crd.Spec, specKeywords, "", nil)
	for _, v := range objectsIn(crd.Spec["versions"]) {
		name, _ := v["name"].(string)
		found.note(v, versionKeywords, name, nil)
		for _, validation := range objectsIn(v["schema"]) {
			found.search(validation["openAPIV3Schema"], name, fieldpath.Path{})
		}
	}
	return found
}

// search reuses the memory of path, which it only ever prints.
func (found unknownKeywords) search(schemas any, version string, path fieldpath.Path) {
	for _, s := range objectsIn(schemas) {
		found.note(s, schemaKeywords, version, path)
		if tuple, ok := s["items"].([]any); ok {
			found[keywordAt{version, path.String(), "items"}] += encode(tuple)
		}
		for _, r := range objectsIn(s["x-kubernetes-validations"]) {
			found.note(r, ruleKeywords, version, path)
		}
		for _, keyword := range []string{"allOf", "anyOf", "oneOf", "not"} {
			found.search(s[keyword], version, path)
		}
		found.search(s["items"], version, append(path, fieldpath.Items))
		found.search(s["additionalProperties"], version, append(path, fieldpath.Values))
		properties, _ := s["properties"].(object)
		for name, property := range properties {
			found.search(property, version, append(path, fieldpath.Field(name)))
		}
	}
}

// note records the keys of o that are not among keywords. The path is nil outside a schema.
func (found unknownKeywords) note(o object, keywords []string, version string, path fieldpath.Path) {
	for keyword, value := range o {
		if slices.Contains(keywords, keyword) || keyword == "uniqueItems" && value == false {
			continue
		}
		s := keywordAt{version: version, keyword: keyword}
		if path != nil {
			s.path = path.String()
		}
		found[s] += encode(value)
	}
}

// objectsIn returns the value if it is an object, or those in it if it is a list.
func objectsIn(value any) (all []object) {
	switch value := value.(type) {
	case object:
		return []object{value}
	case []any:
		for _, item := range value {
			all = append(all, objectsIn(item)...)
		}
	}
	return all
}
