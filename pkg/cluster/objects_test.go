package cluster_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"
)

func (w *world) widgets(version string) dynamic.ResourceInterface {
	resource := schema.GroupVersionResource{Group: w.group, Version: version, Resource: "widgets"}
	return must(dynamic.NewForConfig(w.server.Config)).Resource(resource).Namespace("default")
}

// widget returns an object, given its content as YAML.
func (w *world) widget(version, name, content string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	text := fmt.Sprintf("{apiVersion: %s/%s, kind: Widget, metadata: {name: %s}, %s}", w.group, version, name, content)
	must(0, object.UnmarshalJSON(must(yaml.YAMLToJSON([]byte(text)))))
	return object
}

func (w *world) create(version, name, content string) {
	w.Helper()
	if _, err := w.widgets(version).Create(w.Context(), w.widget(version, name, content), metav1.CreateOptions{}); err != nil {
		w.Fatal(err)
	}
}

func (w *world) label(version, name string, options metav1.PatchOptions) error {
	_, err := w.widgets(version).Patch(w.Context(), name, types.MergePatchType, []byte(`{"metadata":{"labels":{"a":"b"}}}`), options)
	return err
}

func (w *world) patch(version, name, patch string, subresource ...string) error {
	_, err := w.widgets(version).Patch(w.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	return err
}

// contents returns, by name, all that a client reads of each Widget outside its metadata, and its annotations.
func (w *world) contents(version string) map[string]string {
	all := map[string]string{}
	for _, item := range must(w.widgets(version).List(w.Context(), metav1.ListOptions{})).Items {
		name := item.GetName()
		if annotations := item.GetAnnotations(); len(annotations) > 0 {
			item.Object["annotations"] = annotations
		}
		for _, key := range []string{"apiVersion", "kind", "metadata"} {
			delete(item.Object, key)
		}
		all[name] = string(must(json.Marshal(item.Object)))
	}
	return all
}

// stored tells each Widget as etcd holds it: its version, its spec, and the versions of its field managers.
func (w *world) stored() (all []string) {
	for name, object := range w.server.Stored(w, w.group, "widgets") {
		line := fmt.Sprintf("%s %s %s", name, object.GroupVersionKind().Version, must(json.Marshal(object.Object["spec"])))
		for _, entry := range object.GetManagedFields() {
			line += " " + filepath.Base(entry.APIVersion)
		}
		all = append(all, line)
	}
	slices.Sort(all)
	return all
}

func (w *world) backedUp() (all string) {
	for _, file := range must(filepath.Glob(filepath.Join(w.backups, "*.yaml"))) {
		all += string(must(os.ReadFile(file)))
	}
	return all
}

func (w *world) accepting(path string) string {
	return fmt.Sprintf("accept: [{crd: %s, path: %q}]", w.name("Widget"), path)
}
