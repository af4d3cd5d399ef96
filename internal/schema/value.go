// Package schema runs the API server's own code for pruning, defaulting and
// validation on values, with no server.
package schema

import (
	"context"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// A Value is a compiled schema of any part of an object.
type Value struct {
	structure *structural.Structural
	openAPI   validation.SchemaValidator
	rules     *cel.Validator
}

// CompileValue compiles a schema, with its CEL rules.
func CompileValue(props *apiextensionsv1.JSONSchemaProps) (*Value, error) {
	internal, structure, err := convert(props)
	if err != nil {
		return nil, err
	}
	openAPI, _, err := validation.NewSchemaValidator(internal)
	if err != nil {
		return nil, err
	}
	return &Value{structure, openAPI, cel.NewValidator(structure, structure.XEmbeddedResource, celconfig.PerCallLimit)}, nil
}

func convert(props *apiextensionsv1.JSONSchemaProps) (*apiextensions.JSONSchemaProps, *structural.Structural, error) {
	var internal apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(props, &internal, nil); err != nil {
		return nil, nil, err
	}
	structure, err := structural.NewStructural(&internal)
	return &internal, structure, err
}

// CheckStructural returns what keeps the schema at a path from being structural.
func CheckStructural(path *field.Path, props *apiextensionsv1.JSONSchemaProps) field.ErrorList {
	_, structure, err := convert(props)
	if err != nil {
		return field.ErrorList{field.Forbidden(path, err.Error())}
	}
	return structural.ValidateStructural(path, structure)
}

// ValueOf reads a default or an enum's value as a part of a custom object.
func ValueOf(raw *apiextensionsv1.JSON) (value any) {
	_ = json.Unmarshal(raw.Raw, &value) // It was read as JSON before; an empty one is null.
	return value
}

// Fits reports whether a value is of a node's type. It does not look within the value.
func Fits(node *Node, value any) bool {
	is := func(types ...string) bool {
		return slices.Contains(types, node.Type) || node.Type == "" && !node.XIntOrString
	}
	switch value.(type) {
	case nil:
		return node.Nullable
	case bool:
		return is("boolean")
	case int64:
		return is("integer", "number") || node.XIntOrString
	case float64:
		return is("number")
	case string:
		return is("string") || node.XIntOrString
	case []any:
		return is("array")
	default:
		return is("object")
	}
}

// Defaulted returns a copy of value with the defaults within it filled in.
func (s *Value) Defaulted(value any) any {
	value = runtime.DeepCopyJSONValue(value)
	defaulting.Default(value, s.structure)
	return value
}

// Accepts reports whether value can be created.
func (s *Value) Accepts(value any) bool { return s.accepts(value, nil) }

// AcceptsUnchanged reports whether an update may leave value as it is, with no
// allowance for what was there before.
func (s *Value) AcceptsUnchanged(value any) bool { return s.accepts(value, value) }

func (s *Value) accepts(value, old any) bool {
	wrapped := &structural.Structural{Properties: map[string]structural.Structural{"value": *s.structure}}
	if len(validation.ValidateCustomResource(nil, value, s.openAPI)) > 0 ||
		len(listtype.ValidateListSetsAndMaps(nil, wrapped, map[string]any{"value": value})) > 0 {
		return false
	}
	errs, _ := s.rules.Validate(context.Background(), nil, s.structure, value, old, celconfig.RuntimeCELCostBudget)
	return len(errs) == 0
}
