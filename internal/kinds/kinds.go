// Package kinds reads crdpm's own kinds from files as an API server would: by
// the schemas of their generated CRDs, which it embeds.
package kinds

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	names "k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/text/suggest"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// The kinds.
const (
	APIExport      = "APIExport"
	CrdExtension   = "CrdExtension"
	APIRequirement = "APIRequirement"
	APIDeployment  = "APIDeployment"
)

//go:embed crds
var generated embed.FS

// definitions are by kind. The files are generated and tested, hence the panics.
var definitions = sync.OnceValue(func() map[string]*apiextensionsv1.CustomResourceDefinition {
	all := map[string]*apiextensionsv1.CustomResourceDefinition{}
	files, _ := fs.Glob(generated, "crds/*.yaml")
	for _, file := range files {
		def := &apiextensionsv1.CustomResourceDefinition{}
		data, err := generated.ReadFile(file)
		if err := errors.Join(err, yaml.Unmarshal(data, def)); err != nil {
			panic(err)
		}
		all[def.Spec.Names.Kind] = def
	}
	return all
})

// Definition returns the CRD of a kind.
func Definition(kind string) *apiextensionsv1.CustomResourceDefinition {
	return definitions()[kind].DeepCopy()
}

// InCluster returns the CRDs of the kinds that live in a cluster.
func InCluster() []*apiextensionsv1.CustomResourceDefinition {
	return []*apiextensionsv1.CustomResourceDefinition{Definition(CrdExtension), Definition(APIRequirement), Definition(APIDeployment)}
}

// TypeMeta returns the apiVersion and kind of a kind.
func TypeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: kind}
}

// Of returns which of the kinds an object is, or "" if it is of another API.
// What is evidently meant as one of them, but is not, is an error.
func Of(o manifest.Object) (string, error) {
	group, _, _ := strings.Cut(o.APIVersion, "/")
	_, known := definitions()[o.Kind]
	_, nearGroup := suggest.Nearest(group, []string{v1alpha1.GroupVersion.Group})
	switch {
	case known && o.APIVersion == v1alpha1.GroupVersion.String():
		return o.Kind, nil
	case known && (nearGroup || !strings.Contains(o.APIVersion, "/")):
		return "", o.Errorf("unknown apiVersion %q: this crdpm reads %s", o.APIVersion, v1alpha1.GroupVersion)
	case group != v1alpha1.GroupVersion.Group:
		return "", nil
	}
	if near, ok := suggest.Nearest(o.Kind, slices.Sorted(maps.Keys(definitions()))); ok {
		return "", o.Errorf("unknown kind; did you mean %q?", near)
	}
	return "", o.Errorf("unknown kind: %s has %s, %s, %s and %s", group, APIExport, CrdExtension, APIRequirement, APIDeployment)
}

// Decode reads an object of one of the kinds, strictly, and validates it.
func Decode[T v1alpha1.APIExport | v1alpha1.CrdExtension | v1alpha1.APIRequirement](o manifest.Object) (*T, error) {
	into := new(T)
	if err := o.Decode(into); err != nil {
		return nil, err
	}
	if err := Validate(o.Kind, o.JSON); err != nil {
		return nil, o.Errorf("%w", err)
	}
	return into, nil
}

// Validate checks the JSON of an object against the schema of its kind.
func Validate(kind string, data []byte) error {
	var object unstructured.Unstructured
	if err := json.Unmarshal(data, &object.Object); err != nil {
		return err
	}
	if name := object.GetName(); len(names.IsDNS1123Subdomain(name)) > 0 ||
		kind != APIRequirement && len(name) > names.LabelValueMaxLength {
		return fmt.Errorf("metadata.name %q is not a valid name: use at most 63 lower-case letters, digits, dashes and dots", name)
	}
	if namespace := object.GetNamespace(); namespace != "" && len(names.IsDNS1123Label(namespace)) > 0 {
		return fmt.Errorf("metadata.namespace %q is not a valid namespace", namespace)
	}

	var schema apiextensions.JSONSchemaProps
	published := definitions()[kind].Spec.Versions[0].Schema.OpenAPIV3Schema
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(published, &schema, nil); err != nil {
		return err
	}
	validator, _, err := validation.NewSchemaValidator(&schema)
	if err != nil {
		return err
	}
	delete(object.Object, "status")
	dropNulls(object.Object, &schema)
	return validation.ValidateCustomResource(nil, object.Object, validator).ToAggregate()
}

// dropNulls makes a field without a value mean nothing, as it does to the API
// server. A key of a map stays and is refused, since Go would read it as false or "".
func dropNulls(value any, schema *apiextensions.JSONSchemaProps) {
	switch value := value.(type) {
	case map[string]any:
		for name, property := range schema.Properties {
			if value[name] == nil {
				delete(value, name)
			}
			dropNulls(value[name], &property)
		}
	case []any:
		for _, item := range value {
			if schema.Items != nil {
				dropNulls(item, schema.Items.Schema)
			}
		}
	}
}
