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
		if root := Schema(&v, nil); v.Served && root != nil {
			version.Fields = fields(root)
		}
		summary.Versions = append(summary.Versions, version)
	}
	return summary
}

func fields(node *props) fieldpath.Tree {
	tree := make(fieldpath.Tree, len(node.Properties))
	if values := node.AdditionalProperties; values != nil && values.Allows {
		tree[fieldpath.Values] = fieldpath.Tree{} // A map need not give its values a schema.
	}
	for step, child := range Children(node) {
		tree[step] = fields(child)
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
