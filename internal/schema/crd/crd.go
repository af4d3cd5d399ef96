// Package crd reads facts off a CustomResourceDefinition, published or live.
package crd

import (
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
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
