package testenv

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Apply is ApplyManifest for Go's objects.
func (c *Cluster) Apply(tb testing.TB, objects ...runtime.Object) {
	tb.Helper()
	var manifest strings.Builder
	for _, object := range objects {
		manifest.WriteString("---\n")
		if err := json.NewEncoder(&manifest).Encode(object); err != nil {
			tb.Fatal(err)
		}
	}
	c.ApplyManifest(tb, manifest.String())
}

// ApplyManifest does what `kubectl apply --server-side --force-conflicts` does, and starts no process.
func (c *Cluster) ApplyManifest(tb testing.TB, manifest string) {
	tb.Helper()
	c.forEach(tb, manifest, func(server client.Client, object *unstructured.Unstructured) error {
		return server.Apply(tb.Context(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("kubectl"), client.ForceOwnership)
	})
}

func (c *Cluster) forEach(tb testing.TB, manifest string, do func(client.Client, *unstructured.Unstructured) error) {
	tb.Helper()
	quietEnvtest()
	server, err := client.New(c.Config, client.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	for documents := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifest)); ; {
		object := &unstructured.Unstructured{}
		if err := documents.Decode(object); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			tb.Fatalf("%v in:\n%s", err, manifest)
		}
		namespaced, err := server.IsObjectNamespaced(object)
		if namespaced && object.GetNamespace() == "" {
			object.SetNamespace("default")
		}
		if err == nil {
			err = do(server, object)
		}
		if err != nil {
			tb.Fatalf("%s %s: %v", object.GetKind(), object.GetName(), err)
		}
	}
}
