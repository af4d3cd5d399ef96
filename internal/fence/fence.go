// Package fence makes a CRD refuse new uses of some fields, and takes that back.
//
// A fence lives in the CRD's own schema, so it needs no other object. The API
// server's ratcheting lets a value that is already there stay. Each part of a
// fence is marked, so that lifting it needs nothing but the CRD.
package fence

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

type (
	// Version is one API version of a CRD.
	Version = apiextensionsv1.CustomResourceDefinitionVersion
	props   = apiextensionsv1.JSONSchemaProps
	column  = apiextensionsv1.CustomResourceColumnDefinition
)

// marker is in each part of a fence, and gives the version of their form.
const marker = "crdpm.dev/fence/v1"

var refusal = apiextensionsv1.ValidationRule{
	Rule:    "false",
	Message: "cannot be set or changed now, because an upgrade of the CRD is about to drop such values (" + marker + ")",
}

// Raise returns the versions of a CRD with the paths fenced in each served one.
// What is fenced already stays so.
func Raise(def *apiextensionsv1.CustomResourceDefinition, paths []fieldpath.Path) ([]Version, error) {
	versions := slices.Clone(def.Spec.Versions)
	for i := range versions {
		if !versions[i].Served {
			continue
		}
		compiled, err := schema.Compile(def, versions[i].Name)
		if err != nil {
			return nil, err
		}
		v := versions[i].DeepCopy()
		for _, path := range paths {
			// The schema of metadata allows no constraint, and prunes nothing.
			if len(path) == 0 || path[0] != fieldpath.Field("metadata") {
				raise(compiled, v.Schema.OpenAPIV3Schema, def.Spec.PreserveUnknownFields, nil, path)
			}
		}
		seal(v)
		versions[i] = *v
	}
	return versions, nil
}

// raise fences the rest of a path below node, or node itself where it keeps what it does not name.
// The items of a list that does so are open too.
func raise(v *schema.Version, node *props, open bool, at, rest fieldpath.Path) {
	open = open || node.XPreserveUnknownFields != nil && *node.XPreserveUnknownFields
	// A schema must accept its own default, so a path within one is fenced with all of it.
	if defaults := v.DefaultsAt(at); len(rest) == 0 || defaults != nil && len(schema.At(rest, defaults[0])) > 0 {
		closeNode(node, defaults)
		return
	}
	step, found := rest[0], false
	eachChild(node, func(childStep fieldpath.Step, child *props) {
		if childStep == step || childStep == fieldpath.Values && step != fieldpath.Items {
			found = true
			raise(v, child, open && step == fieldpath.Items, at.Child(childStep), rest[1:])
		}
	})
	name, named := step.Name()
	switch {
	case !found && (open || node.AdditionalProperties != nil || node.XEmbeddedResource):
		closeNode(node, v.DefaultsAt(at))
	case len(rest) == 1 && named && node.Properties[name].Nullable && len(at) > 0:
		// A null passes every check of its own node. Only a null or an absent field passes `not: {}`.
		addPart(node, props{Not: &props{Required: []string{name}, Properties: map[string]props{name: {Not: &props{}}}}})
	}
}

// closeNode refuses every value but the defaults, which are no loss and which the schema must accept.
func closeNode(node *props, defaults []any) {
	switch {
	case len(defaults) > 0:
		var only props
		for _, value := range defaults {
			raw, _ := json.Marshal(value) // It came from JSON.
			only.Enum = append(only.Enum, apiextensionsv1.JSON{Raw: raw})
		}
		slices.SortFunc(only.Enum, func(a, b apiextensionsv1.JSON) int { return slices.Compare(a.Raw, b.Raw) })
		addPart(node, only)
	case !takesRules(node):
		addPart(node, props{Not: &props{}})
	case !slices.ContainsFunc(node.XValidations, isFenceRule):
		node.XValidations = append(node.XValidations, refusal) // A rule can tell the writer why.
	}
}

func takesRules(node *props) bool {
	switch {
	case node.Items != nil && node.Items.Schema != nil:
		return takesRules(node.Items.Schema)
	case node.AdditionalProperties != nil:
		return node.AdditionalProperties.Schema != nil && takesRules(node.AdditionalProperties.Schema)
	default:
		return node.Type != "" || node.XIntOrString
	}
}

// markerPattern marks a subschema, and matches every string.
const markerPattern = "(" + marker + ")?"

func addPart(node *props, part props) {
	part.Pattern = markerPattern
	if !slices.ContainsFunc(node.AllOf, func(p props) bool { return p.String() == part.String() }) {
		node.AllOf = append(node.AllOf, part)
	}
}

func isFenceRule(r apiextensionsv1.ValidationRule) bool {
	return r.Rule == refusal.Rule && strings.Contains(r.Message, marker)
}

func isFencePart(p props) bool { return p.Pattern == markerPattern }

func isFenceColumn(c column) bool { return strings.HasPrefix(c.Description, marker) }

// seal adds a printer column that names this very fence. A server that shows
// it in a table validates by the fence too, which no dry run can tell without
// an object to try and the right to write it.
func seal(v *Version) {
	columns := slices.DeleteFunc(v.AdditionalPrinterColumns, isFenceColumn)
	if len(columns) == 0 {
		// This stands in for the column that a version without any gets.
		columns = append(columns, column{Name: "Age", Type: "date", JSONPath: ".metadata.creationTimestamp", Description: marker})
	}
	columns = append(columns, column{
		Name: "Fenced", Type: "string", JSONPath: ".metadata.fenced", Priority: 1,
		Description: marker + " " + digest.FromString(v.Schema.String()).Encoded()[:16],
	})
	v.AdditionalPrinterColumns = columns
}

// Seal returns the description of the column that names a version's fence, or "" if it has none.
func Seal(v *Version) string {
	if last := len(v.AdditionalPrinterColumns) - 1; last >= 0 && isFenceColumn(v.AdditionalPrinterColumns[last]) {
		return v.AdditionalPrinterColumns[last].Description
	}
	return ""
}

// Lift returns the versions without a fence, and the paths that were fenced,
// sorted. The paths are nil only if there was no fence.
func Lift(fenced []Version) (versions []Version, paths []string) {
	if !slices.ContainsFunc(fenced, func(v Version) bool { return Seal(&v) != "" }) {
		return fenced, nil
	}
	found := map[string]bool{}
	for i := range fenced {
		v := fenced[i].DeepCopy()
		v.AdditionalPrinterColumns = without(v.AdditionalPrinterColumns, isFenceColumn)
		if v.Schema != nil && v.Schema.OpenAPIV3Schema != nil {
			lift(v.Schema.OpenAPIV3Schema, nil, found)
		}
		versions = append(versions, *v)
	}
	return versions, append([]string{}, slices.Sorted(maps.Keys(found))...)
}

func lift(node *props, at fieldpath.Path, found map[string]bool) {
	if slices.ContainsFunc(node.XValidations, isFenceRule) ||
		slices.ContainsFunc(node.AllOf, func(p props) bool { return isFencePart(p) && (p.Not == nil || p.Not.Required == nil) }) {
		found[at.String()] = true
	}
	node.AllOf = without(node.AllOf, isFencePart)
	node.XValidations = without(node.XValidations, isFenceRule)
	eachChild(node, func(step fieldpath.Step, child *props) { lift(child, append(at, step), found) })
}

// without leaves nil rather than an empty list, as there was before the fence.
func without[T any](items []T, drop func(T) bool) []T {
	if items = slices.DeleteFunc(items, drop); len(items) == 0 {
		return nil
	}
	return items
}

// eachChild lets visit modify each child of node.
func eachChild(node *props, visit func(fieldpath.Step, *props)) {
	for name, property := range node.Properties {
		visit(fieldpath.Field(name), &property)
		node.Properties[name] = property
	}
	if node.Items != nil && node.Items.Schema != nil {
		visit(fieldpath.Items, node.Items.Schema)
	}
	if node.AdditionalProperties != nil && node.AdditionalProperties.Schema != nil {
		visit(fieldpath.Values, node.AdditionalProperties.Schema)
	}
}
