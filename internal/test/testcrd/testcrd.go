// Package testcrd builds small CRDs for tests.
package testcrd

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/crdpm/crdpm/pkg/bundle"
)

// A CRD is a CustomResourceDefinition.
type CRD = apiextensionsv1.CustomResourceDefinition

// New returns a namespaced CRD, whose first version is the storage version.
func New(group, kind string, versions ...apiextensionsv1.CustomResourceDefinitionVersion) *CRD {
	plural := strings.ToLower(kind) + "s"
	versions[0].Storage = true
	return &CRD{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group:    group,
			Scope:    apiextensionsv1.NamespaceScoped,
			Names:    apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
			Versions: versions,
		},
	}
}

// Version returns a served version whose spec has the given string fields.
func Version(name string, fields ...string) apiextensionsv1.CustomResourceDefinitionVersion {
	properties := make([]string, len(fields))
	for i, field := range fields {
		properties[i] = field + ": {type: string}"
	}
	return WithSpec(name, "{type: object, properties: {"+strings.Join(properties, ", ")+"}}")
}

// WithSpec returns a served version whose spec has the schema, given as YAML.
func WithSpec(name, schema string) apiextensionsv1.CustomResourceDefinitionVersion {
	return WithRoot(name, "{type: object, properties: {spec: "+schema+"}}")
}

// WithRoot returns a served version with the schema, given as YAML.
func WithRoot(name, schema string) apiextensionsv1.CustomResourceDefinitionVersion {
	validation := &apiextensionsv1.CustomResourceValidation{}
	if err := yaml.UnmarshalStrict([]byte(schema), &validation.OpenAPIV3Schema); err != nil {
		panic(err)
	}
	return apiextensionsv1.CustomResourceDefinitionVersion{Name: name, Served: true, Schema: validation}
}

// Manifest returns the CRDs as a stream of JSON documents.
func Manifest(tb testing.TB, crds ...*CRD) string {
	tb.Helper()
	var stream bytes.Buffer
	for _, crd := range crds {
		if err := json.NewEncoder(&stream).Encode(crd); err != nil {
			tb.Fatal(err)
		}
	}
	return stream.String()
}

// Bundle returns the CRDs as the channel of a release.
func Bundle(tb testing.TB, crds ...*CRD) *bundle.Bundle {
	tb.Helper()
	b, err := bundle.Load(strings.NewReader(Manifest(tb, crds...)), "-")
	if err != nil {
		tb.Fatal(err)
	}
	return b
}
