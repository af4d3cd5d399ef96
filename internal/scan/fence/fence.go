// Package fence makes a CRD refuse new uses of some fields, and takes that back.
//
// A fence lives in the CRD's own schema, so it needs no other object. The API
// server's ratcheting lets a value that is already there stay. Each part of a
// fence is marked, so that lifting it needs nothing but the CRD.
package fence

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/schema/crd"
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

const message = "cannot be set or changed now, because an upgrade of the CRD is about to drop such values (" + marker + ")"

var (
	refusal = apiextensionsv1.ValidationRule{Rule: "false", Message: message}
	// refusalOfChange does its own ratcheting. It is allowed, and cheap enough,
	// only outside lists and maps, and CEL's equality is exact only for scalars.
	refusalOfChange = apiextensionsv1.ValidationRule{
		Rule: "oldSelf.hasValue() && self == oldSelf.value()", OptionalOldSelf: new(true), Message: message,
	}
)

// Raise returns the versions of a CRD with the paths fenced in each served one.
// What is fenced already stays so.
//
// sparesStatus is for a server that does not ratchet writes to the status subresource, where any rule that an
// object breaks stops them. They are then spared unless a path is the root, or is in the status and is more
// than one scalar without a default.
func Raise(def *apiextensionsv1.CustomResourceDefinition, paths []fieldpath.Path, sparesStatus bool) ([]Version, error) {
	versions := slices.Clone(def.Spec.Versions)
	for i := range versions {
		if !versions[i].Served {
			continue
		}
		compiled, err := schema.Compile(def, versions[i].Name)
		if err != nil {
			return nil, err
		}
		v, f := versions[i].DeepCopy(), fencer{compiled, sparesStatus}
		for _, path := range paths {
			switch {
			case def.Spec.PreserveUnknownFields:
				closeUnpruned(v, compiled.HasStatus())
			case len(path) == 0 || path[0] != fieldpath.Field("metadata"): // Its schema allows no constraint, and prunes nothing.
				f.raise(v.Schema.OpenAPIV3Schema, false, nil, path)
			}
		}
		seal(v)
		versions[i] = *v
	}
	return versions, nil
}

// A fencer fences one version.
type fencer struct {
	*schema.Version
	sparesStatus bool
}

// raise fences the rest of a path below node, or node itself where it keeps what it does not name.
// The items of a list that does so are open too.
func (f fencer) raise(node *props, open bool, at, rest fieldpath.Path) {
	open = open || crd.IsOpen(node)
	// A schema must accept its own default, so a path within one is fenced with all of it.
	if defaults := f.DefaultsAt(at); len(rest) == 0 || defaults != nil && len(schema.At(rest, defaults[0])) > 0 {
		f.closeNode(node, at)
		return
	}
	step, found := rest[0], false
	name, named := step.Name()
	for childStep, child := range crd.Children(node) {
		if childStep == step || childStep == fieldpath.Values && step != fieldpath.Items {
			found = true
			f.raise(child, open && step == fieldpath.Items, at.Child(childStep), rest[1:])
			if named && childStep == step {
				node.Properties[name] = *child
			}
		}
	}
	switch {
	case !found && (open || node.AdditionalProperties != nil || node.XEmbeddedResource):
		f.closeNode(node, at)
	case len(rest) == 1 && named && node.Properties[name].Nullable && len(at) > 0:
		// A null passes every check of its own node. Only a null or an absent field passes `not: {}`.
		addPart(node, props{Not: &props{Required: []string{name}, Properties: map[string]props{name: {Not: &props{}}}}})
	}
}

// closeNode refuses every value but the defaults, which are no loss and which the schema must accept.
func (f fencer) closeNode(node *props, at fieldpath.Path) {
	switch defaults := f.DefaultsAt(at); {
	case len(defaults) > 0:
		addPart(node, only(defaults...))
	case !takesRules(node):
		addPart(node, props{Not: &props{}})
	case len(at) == 0 || !f.HasStatus() || !f.sparesStatus && !keepsUnknown(node):
		addRule(node, refusal) // A rule can tell the writer why.
	case node.Type != "object" && node.Type != "array" && !slices.Contains(at, fieldpath.Items) && !slices.Contains(at, fieldpath.Values):
		addRule(node, refusalOfChange)
	default:
		// Outside the status, a write of the status is checked by rules alone. The refusal quotes the enum.
		addPart(node, only(message))
	}
}

// keepsUnknown reports whether a value can hold fields that have no schema. No server's ratcheting takes such a value for unchanged.
func keepsUnknown(root *props) (keeps bool) {
	crd.Walk(root, func(_ fieldpath.Path, node *props) bool {
		keeps = keeps || node.XEmbeddedResource || crd.IsOpen(node)
		return !keeps
	})
	return keeps
}

// only returns a schema that accepts just the values.
func only(values ...any) (part props) {
	for _, value := range values {
		raw, _ := json.Marshal(value) // It came from JSON.
		part.Enum = append(part.Enum, apiextensionsv1.JSON{Raw: raw})
	}
	slices.SortFunc(part.Enum, func(a, b apiextensionsv1.JSON) int { return slices.Compare(a.Raw, b.Raw) })
	return part
}

// closeUnpruned refuses every write to a version that keeps unknown fields everywhere.
// Its schema need not be structural, and so takes no rule: it requires a field that is named as the message.
// It may also be missing, and then an empty one stays behind, since a server lets no schema be removed.
func closeUnpruned(v *Version, hasStatus bool) {
	if crd.Schema(v, nil) == nil {
		v.Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &props{Type: "object"}}
	}
	root := v.Schema.OpenAPIV3Schema
	if !slices.Contains(root.Required, message) {
		root.Required = append(root.Required, message)
	}
	if !hasStatus {
		return
	}
	status, declared := root.Properties["status"]
	if !declared {
		status = props{Type: "object", Description: marker}
	}
	addPart(&status, only(message))
	if root.Properties == nil {
		root.Properties = map[string]props{}
	}
	root.Properties["status"] = status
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

func addRule(node *props, rule apiextensionsv1.ValidationRule) {
	if !slices.ContainsFunc(node.XValidations, isFenceRule) {
		node.XValidations = append(node.XValidations, rule)
	}
}

func isFenceRule(r apiextensionsv1.ValidationRule) bool {
	return (r.Rule == refusal.Rule || r.Rule == refusalOfChange.Rule) && strings.Contains(r.Message, marker)
}

func isFenceField(name string) bool { return strings.Contains(name, marker) }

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
