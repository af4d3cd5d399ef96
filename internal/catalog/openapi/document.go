// Package openapi makes of CRDs what clients read: an API server's discovery
// and OpenAPI v3 documents, and JSON Schemas for editors.
package openapi

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/controller/openapi/builder"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/spec3"

	"github.com/crdpm/crdpm/pkg/bundle"
)

// served returns the CRDs, with the API server's defaults, under each group and version that they serve.
func served(crds []bundle.CRD) map[schema.GroupVersion][]*apiextensionsv1.CustomResourceDefinition {
	by := map[schema.GroupVersion][]*apiextensionsv1.CustomResourceDefinition{}
	for _, c := range crds {
		def := *c.CustomResourceDefinition
		def.Spec.Conversion = def.Spec.Conversion.DeepCopy()
		apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(&def.Spec)
		for _, v := range def.Spec.Versions {
			if gv := (schema.GroupVersion{Group: def.Spec.Group, Version: v.Name}); v.Served {
				by[gv] = append(by[gv], &def)
			}
		}
	}
	return by
}

// groupVersions returns those that the CRDs serve, by group and the most mature first.
func groupVersions(crds []bundle.CRD) []schema.GroupVersion {
	return slices.SortedFunc(maps.Keys(served(crds)), Compare)
}

// Document returns the OpenAPI v3 document of one group and version, by the API server's own code.
func Document(crds []bundle.CRD, gv schema.GroupVersion) ([]byte, error) {
	var parts []*spec3.OpenAPI
	for _, def := range served(crds)[gv] {
		part, err := builder.BuildOpenAPIV3(def, gv.Version, builder.Options{IncludeSelectableFields: true})
		if err != nil {
			return nil, fmt.Errorf("version %s of CRD %s: %w", gv.Version, def.Name, err)
		}
		parts = append(parts, part)
	}
	merged, err := builder.MergeSpecsV3(parts...)
	if err != nil {
		return nil, err
	}
	return json.Marshal(merged)
}
