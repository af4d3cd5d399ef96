package schema

import (
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// An Object is the content of a custom object.
type Object = map[string]any

// NameOf returns namespace/name, or the name of an object that has no namespace.
func NameOf(obj Object) string {
	u := unstructured.Unstructured{Object: obj}
	if namespace := u.GetNamespace(); namespace != "" {
		return namespace + "/" + u.GetName()
	}
	return u.GetName()
}

// Envelope has the types of the fields that every resource has, whatever its schema says.
var Envelope = map[string]string{"apiVersion": "string", "kind": "string", "metadata": "object"}

// IsEnvelope reports whether a step from the root leads to one of those.
func IsEnvelope(step fieldpath.Step) bool {
	name, _ := step.Name()
	return Envelope[name] != ""
}

// Content returns an object without its envelope. The two share their values.
func Content(obj Object) Object {
	content := maps.Clone(obj)
	for field := range Envelope {
		delete(content, field)
	}
	return content
}

// WrittenThrough returns the apiVersion of each entry of an object's managedFields, which alone tell how it was written.
func WrittenThrough(obj Object) []any {
	return At(fieldpath.Path{".metadata", ".managedFields", fieldpath.Items, ".apiVersion"}, obj)
}
