package crd

import (
	"encoding/json"

	"github.com/opencontainers/go-digest"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// Summarize returns what the solver needs to know of a definition.
func Summarize(def *apiextensionsv1.CustomResourceDefinition) release.CRD {
	summary := release.CRD{
		Name:        def.Name,
		Group:       def.Spec.Group,
		Kind:        def.Spec.Names.Kind,
		SpecHash:    Hash(def.Spec),
		Labels:      def.Labels,
		Annotations: def.Annotations,
		Webhook:     ConvertsByWebhook(&def.Spec),
	}
	for _, v := range def.Spec.Versions {
		version := release.APIVersion{Name: v.Name, Served: v.Served, Storage: v.Storage, Deprecated: v.Deprecated}
		if v.Served && v.Schema != nil && v.Schema.OpenAPIV3Schema != nil {
			version.Fields = fields(v.Schema.OpenAPIV3Schema)
		}
		summary.Versions = append(summary.Versions, version)
	}
	return summary
}

func fields(schema *apiextensionsv1.JSONSchemaProps) fieldpath.Tree {
	tree := make(fieldpath.Tree, len(schema.Properties))
	for name, property := range schema.Properties {
		tree[fieldpath.Field(name)] = fields(&property)
	}
	if schema.Items != nil && schema.Items.Schema != nil {
		tree[fieldpath.Items] = fields(schema.Items.Schema)
	}
	if values := schema.AdditionalProperties; values != nil && values.Schema != nil {
		tree[fieldpath.Values] = fields(values.Schema)
	} else if values != nil && values.Allows {
		tree[fieldpath.Values] = fieldpath.Tree{}
	}
	return tree
}

// Hash is the same for a published spec and for what an API server makes of
// it. It leaves out where the conversion webhook is, which each cluster
// decides for itself.
func Hash(spec apiextensionsv1.CustomResourceDefinitionSpec) string {
	spec.Conversion = spec.Conversion.DeepCopy()
	apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(&spec)
	if webhook := spec.Conversion.Webhook; webhook != nil {
		webhook.ClientConfig = nil
	}
	data, err := json.Marshal(spec)
	if err != nil {
		panic(err) // A spec that was decoded from JSON can be encoded.
	}
	return digest.FromBytes(data).String()
}
