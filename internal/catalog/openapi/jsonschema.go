package openapi

import (
	"encoding/json"
	"slices"
	"strconv"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

type props = apiextensionsv1.JSONSchemaProps

// A jsonSchema is one of draft 4, from which OpenAPI's stem. Its fields hide
// those of the embedded schema that have to differ.
type jsonSchema struct {
	props
	Type                 []string               `json:"type,omitempty"`
	Properties           map[string]*jsonSchema `json:"properties,omitempty"`
	Items                *jsonSchema            `json:"items,omitempty"`
	AdditionalProperties json.RawMessage        `json:"additionalProperties,omitempty"`
}

// jsonSchemaOf returns a schema for the manifests of one version of a CRD. As
// kubectl does, it refuses unknown fields. It cannot run CEL or fill in
// defaults, and is lenient wherever that matters.
func jsonSchemaOf(def *apiextensionsv1.CustomResourceDefinition, version *apiextensionsv1.CustomResourceDefinitionVersion) ([]byte, error) {
	root := *version.Schema.OpenAPIV3Schema
	root.XEmbeddedResource = true
	s, err := translate(root, false)
	if err != nil {
		return nil, err
	}
	s.Schema = "http://json-schema.org/draft-04/schema#"
	for name, value := range map[string]string{"apiVersion": def.Spec.Group + "/" + version.Name, "kind": def.Spec.Names.Kind} {
		s.Properties[name].Enum = []apiextensionsv1.JSON{{Raw: []byte(strconv.Quote(value))}}
	}
	return json.MarshalIndent(s, "", "  ")
}

// translate takes a null for the absence of an optional value, as the API server does.
func translate(p props, optional bool) (s *jsonSchema, err error) {
	s = &jsonSchema{props: p, Properties: map[string]*jsonSchema{}}
	s.Nullable, s.XValidations, s.XEmbeddedResource = false, nil, false
	if p.XIntOrString {
		s.Type = []string{"integer", "string"}
		s.AnyOf = slices.DeleteFunc(slices.Clone(p.AnyOf), func(p props) bool { return p.Type != "" })
	} else if p.Type != "" {
		s.Type = []string{p.Type}
	}
	if (optional || p.Nullable) && s.Type != nil {
		s.Type = append(s.Type, "null")
		if p.Enum != nil && !slices.ContainsFunc(p.Enum, func(v apiextensionsv1.JSON) bool { return v.Raw == nil }) {
			s.Enum = append(slices.Clone(p.Enum), apiextensionsv1.JSON{})
		}
	}
	if p.Format == "duration" {
		s.Format = "" // To JSON Schema that is ISO 8601, and to Kubernetes Go's.
	}

	s.Required = slices.DeleteFunc(slices.Clone(p.Required), func(name string) bool { return p.Properties[name].Default != nil })
	if values := p.AdditionalProperties; p.Type == "object" && !crd.IsOpen(&p) && (values == nil || !values.Allows) {
		s.AdditionalProperties = []byte("false")
	}
	for step, child := range crd.Children(&p) {
		switch name, _ := step.Name(); step {
		case fieldpath.Items:
			items := *child
			if crd.IsOpen(&p) {
				items.XPreserveUnknownFields = new(true)
			}
			s.Items, err = translate(items, false)
		case fieldpath.Values:
			var values *jsonSchema
			if values, err = translate(*child, true); err == nil {
				s.AdditionalProperties, err = json.Marshal(values)
			}
		default:
			s.Properties[name], err = translate(*child, !slices.Contains(s.Required, name))
			// Without its default, a field that tells the branches apart fits several.
			if child.Default != nil && s.OneOf != nil {
				s.AllOf = append(slices.Clone(s.AllOf), props{AnyOf: s.OneOf})
				s.OneOf = nil
			}
		}
		if err != nil {
			return nil, err
		}
	}
	if p.XEmbeddedResource {
		for name, typ := range schema.Envelope {
			s.Properties[name] = &jsonSchema{props: props{Description: p.Properties[name].Description}, Type: []string{typ}}
		}
	}
	return s, nil
}
