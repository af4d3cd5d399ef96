package bundle

import (
	"cmp"
	"encoding/json"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/fieldpath"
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
	var def apiextensionsv1.CustomResourceDefinition
	if err := apiextensionsv1.Convert_apiextensions_CustomResourceDefinition_To_v1_CustomResourceDefinition(&internal, &def, nil); err != nil {
		return o, o.Errorf("%w", err)
	}
	if problems := upgradeSchemas(&def.Spec); len(problems) > 0 {
		return o, o.Errorf("is %s, which Kubernetes 1.22 removed, and cannot be converted, since v1 needs a structural schema: %s. "+
			"Correct the schema, or generate the CRD again as %s (controller-gen crd:crdVersions=v1)",
			o.APIVersion, schema.Describe(problems)[0], apiextensionsv1.SchemeGroupVersion)
	}
	def.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind(crdKind))
	data, err := json.Marshal(&def)
	if err != nil {
		return o, o.Errorf("%w", err)
	}
	sorted, err := manifest.Parse(o.Origin.File, data)
	if err != nil {
		return o, err
	}
	o.APIVersion, o.JSON = def.APIVersion, sorted[0].JSON
	return o, nil
}

// upgradeSchemas moves spec.preserveUnknownFields, which v1 forbids, into the
// schemas, and returns what keeps them from being structural.
func upgradeSchemas(spec *apiextensionsv1.CustomResourceDefinitionSpec) (problems field.ErrorList) {
	for i := range spec.Versions {
		version := &spec.Versions[i]
		version.Schema = cmp.Or(version.Schema, &apiextensionsv1.CustomResourceValidation{})
		if version.Schema.OpenAPIV3Schema == nil && !spec.PreserveUnknownFields {
			continue // never valid; reported as a missing schema
		}
		root := cmp.Or(version.Schema.OpenAPIV3Schema, &apiextensionsv1.JSONSchemaProps{})
		root.Type = cmp.Or(root.Type, "object")
		version.Schema.OpenAPIV3Schema = root
		if spec.PreserveUnknownFields {
			preserveUnknownFields(version)
		}
		problems = append(problems, schema.CheckStructural(field.NewPath("openAPIV3Schema"), root)...)
	}
	spec.PreserveUnknownFields = false
	return problems
}

// preserveUnknownFields turns pruning off in each node of a schema: the keyword
// does not reach into a property that has a schema of its own.
func preserveUnknownFields(version *apiextensionsv1.CustomResourceDefinitionVersion) {
	crd.Edit(crd.Schema(version, nil), func(path fieldpath.Path, s *apiextensionsv1.JSONSchemaProps) bool {
		if last := len(path) - 1; last >= 0 && path[last] == ".metadata" && (last == 0 || crd.Schema(version, path[:last]).XEmbeddedResource) {
			return false // the server's own, whatever the schema says
		}
		if crd.Child(s, fieldpath.Values) == nil && (s.Type == "object" || s.Type == "" && !s.XIntOrString) {
			s.XPreserveUnknownFields = new(true)
		}
		if s.Type == "array" && s.Items == nil {
			s.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &apiextensionsv1.JSONSchemaProps{}}
		}
		return true
	})
}
