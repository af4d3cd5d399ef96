package schema

import (
	"context"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

type statusValidator struct {
	openAPI validation.SchemaValidator
	rules   *cel.Validator
}

func newStatusValidator(root *apiextensions.JSONSchemaProps, structure *Node) *statusValidator {
	status := &apiextensions.JSONSchemaProps{Properties: map[string]apiextensions.JSONSchemaProps{"status": root.Properties["status"]}}
	openAPI, _, _ := validation.NewSchemaValidator(status) // It compiled as a part of the root.
	return &statusValidator{openAPI, cel.NewValidator(structure, true, celconfig.PerCallLimit)}
}

// HasStatus reports whether the version has the status subresource.
func (v *Version) HasStatus() bool { return v.status != nil }

// ValidateStatus returns why a server that does not ratchet the status
// subresource would refuse a write to it that leaves obj as it is. Such a server
// checks the status against its schema, and the whole object against the rules.
func (v *Version) ValidateStatus(ctx context.Context, obj Object) field.ErrorList {
	if !v.HasStatus() {
		return nil
	}
	broken, _ := v.status().rules.Validate(ctx, nil, v.Structure, obj, obj, celconfig.RuntimeCELCostBudget)
	return append(validation.ValidateCustomResource(nil, obj, v.status().openAPI), broken...)
}
