package crd_test

import (
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

type props = apiextensionsv1.JSONSchemaProps

func nested(t *testing.T) (root *props) {
	t.Helper()
	const text = `
properties:
  skipped: {properties: {below: {}}}
  list: {items: {properties: {b: {}, a.b: {}}}}
  map: {additionalProperties: {type: string}}
  open: {additionalProperties: true, allOf: [{properties: {branch: {}}}]}`
	if err := yaml.UnmarshalStrict([]byte(text), &root); err != nil {
		t.Fatal(err)
	}
	return root
}

func TestWalkVisitsDeclaredNodesInOrder(t *testing.T) {
	var got []string
	crd.Walk(nested(t), func(path fieldpath.Path, _ *props) bool {
		got = append(got, path.String())
		return path.String() != ".skipped"
	})
	want := []string{".", ".list", ".list[]", `.list[]["a.b"]`, ".list[].b", ".map", ".map.*", ".open", ".skipped"}
	if !slices.Equal(got, want) {
		t.Errorf("visited %q, want %q", got, want)
	}
}

func TestEditKeepsTheChangeToEachNode(t *testing.T) {
	root := nested(t)
	crd.Edit(root, func(path fieldpath.Path, node *props) bool {
		node.Title = path.String()
		return true
	})
	crd.Walk(root, func(path fieldpath.Path, node *props) bool {
		if node.Title != path.String() {
			t.Errorf("%s has the title %q", path, node.Title)
		}
		return true
	})
}
