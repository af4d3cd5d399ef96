package bundle

import (
	"encoding/json"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdpm/crdpm/internal/manifest"
)

// convertV1beta1 returns the v1 CRD that means what o meant. It decodes
// strictly, since the conversion would drop an unknown field unseen.
func convertV1beta1(o manifest.Object) (manifest.Object, error) {
	var old apiextensionsv1beta1.CustomResourceDefinition
	if err := o.Decode(&old); err != nil {
		return o, err
	}
	hadConversion := old.Spec.Conversion != nil
	apiextensionsv1beta1.SetObjectDefaults_CustomResourceDefinition(&old)
	if !hadConversion {
		old.Spec.Conversion = nil // the default is the same in v1
	}
	var internal apiextensions.CustomResourceDefinition
	if err := apiextensionsv1beta1.Convert_v1beta1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(&old, &internal, nil); err != nil {
		return o, o.Errorf("%w", err)
	}
	if problems := upgradeSchemas(&internal.Spec); len(problems) > 0 {
		return o, o.Errorf("is %s, which Kubernetes 1.22 removed, and cannot be converted, since v1 needs a structural schema: %s. "+
			"Correct the schema, or generate the CRD again as %s (controller-gen crd:crdVersions=v1)",
			o.APIVersion, describe(problems)[0], apiextensionsv1.SchemeGroupVersion)
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := apiextensionsv1.Convert_apiextensions_CustomResourceDefinition_To_v1_CustomResourceDefinition(&internal, &crd, nil); err != nil {
		return o, o.Errorf("%w", err)
	}
	crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind(crdKind))
	data, err := json.Marshal(&crd)
	if err != nil {
		return o, o.Errorf("%w", err)
	}
	sorted, err := manifest.Parse(o.Origin.File, data)
	if err != nil {
		return o, err
	}
	o.APIVersion, o.JSON = crd.APIVersion, sorted[0].JSON
	return o, nil
}

// upgradeSchemas moves spec.preserveUnknownFields, which v1 forbids, into the
// schemas, and returns what keeps them from being structural.
func upgradeSchemas(spec *apiextensions.CustomResourceDefinitionSpec) field.ErrorList {
	preserve := *spec.PreserveUnknownFields
	spec.PreserveUnknownFields = nil
	if spec.Validation != nil {
		return upgradeSchema(spec.Validation, preserve)
	}
	var problems field.ErrorList
	for i := range spec.Versions {
		version := &spec.Versions[i]
		if version.Schema == nil {
			version.Schema = &apiextensions.CustomResourceValidation{}
		}
		problems = append(problems, upgradeSchema(version.Schema, preserve)...)
	}
	return problems
}

func upgradeSchema(validation *apiextensions.CustomResourceValidation, preserve bool) field.ErrorList {
	if validation.OpenAPIV3Schema == nil {
		if !preserve {
			return nil // never valid; reported as a missing schema
		}
		validation.OpenAPIV3Schema = &apiextensions.JSONSchemaProps{}
	}
	root := validation.OpenAPIV3Schema
	if root.Type == "" {
		root.Type = "object"
	}
	if preserve {
		preserveUnknownFields(root, true)
	}
	path := field.NewPath("openAPIV3Schema")
	structural, err := schema.NewStructural(root)
	if err != nil {
		return field.ErrorList{field.Forbidden(path, err.Error())}
	}
	return schema.ValidateStructural(path, structural)
}

// preserveUnknownFields turns pruning off in s and all below it: the keyword
// does not reach into a property that has a schema of its own.
func preserveUnknownFields(s *apiextensions.JSONSchemaProps, isRoot bool) {
	hasValues := s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil
	if hasValues {
		preserveUnknownFields(s.AdditionalProperties.Schema, false)
	} else if s.Type == "object" || s.Type == "" && !s.XIntOrString {
		s.XPreserveUnknownFields = new(true)
	}
	if s.Type == "array" && s.Items == nil {
		s.Items = &apiextensions.JSONSchemaPropsOrArray{Schema: &apiextensions.JSONSchemaProps{}}
	}
	if s.Items != nil && s.Items.Schema != nil {
		preserveUnknownFields(s.Items.Schema, false)
	}
	for name, property := range s.Properties {
		if name == "metadata" && (isRoot || s.XEmbeddedResource) {
			continue // the server's own, whatever the schema says
		}
		preserveUnknownFields(&property, false)
		s.Properties[name] = property
	}
}
