// Package crd reads facts off a CustomResourceDefinition, published or live.
package crd

import (
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// Group returns the API group that is in a CRD's name.
func Group(name string) string {
	_, group, _ := strings.Cut(name, ".")
	return group
}

// Claims returns the names that no two CRDs of a group can share, each as "kind Widget" or "name widgets".
func Claims(names *apiextensionsv1.CustomResourceDefinitionNames) []string {
	all := []string{"kind " + names.Kind, "kind " + names.ListKind, "name " + names.Plural, "name " + names.Singular}
	for _, short := range names.ShortNames {
		all = append(all, "name "+short)
	}
	return all
}

// ConvertsByWebhook reports whether that is the conversion strategy of a spec.
func ConvertsByWebhook(spec *apiextensionsv1.CustomResourceDefinitionSpec) bool {
	return spec.Conversion != nil && spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
}

// Webhook returns how the API server reaches the conversion webhook of a spec,
// or nil if it has none.
func Webhook(spec *apiextensionsv1.CustomResourceDefinitionSpec) *apiextensionsv1.WebhookClientConfig {
	if spec.Conversion == nil || spec.Conversion.Webhook == nil {
		return nil
	}
	return spec.Conversion.Webhook.ClientConfig
}

// Version returns the named API version of a spec, or nil.
func Version(spec *apiextensionsv1.CustomResourceDefinitionSpec, name string) *apiextensionsv1.CustomResourceDefinitionVersion {
	for i := range spec.Versions {
		if spec.Versions[i].Name == name {
			return &spec.Versions[i]
		}
	}
	return nil
}

// Storage returns the name of a spec's storage version.
func Storage(spec *apiextensionsv1.CustomResourceDefinitionSpec) string {
	for i := range spec.Versions {
		if spec.Versions[i].Storage {
			return spec.Versions[i].Name
		}
	}
	return ""
}

// Schema returns that of the field at a path of an API version, or nil if it declares none.
func Schema(v *apiextensionsv1.CustomResourceDefinitionVersion, path fieldpath.Path) *apiextensionsv1.JSONSchemaProps {
	if v == nil || v.Schema == nil {
		return nil
	}
	node := v.Schema.OpenAPIV3Schema
	for _, step := range path {
		if node == nil {
			break
		}
		name, named := step.Name()
		switch property, declared := node.Properties[name]; {
		case named && declared:
			node = &property
		case step == fieldpath.Items && node.Items != nil:
			node = node.Items.Schema
		case step != fieldpath.Items && node.AdditionalProperties != nil:
			node = node.AdditionalProperties.Schema
		default:
			node = nil
		}
	}
	return node
}
