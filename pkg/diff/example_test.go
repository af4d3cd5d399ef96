package diff_test

import (
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/diff"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

func ExampleCompare() {
	before, err1 := bundle.Load(nil, "../../examples/teapots/releases/v1.2.0/standard")
	after, err2 := bundle.Load(nil, "../../examples/teapots/releases/v2.0.0/standard")
	if err := errors.Join(err1, err2); err != nil {
		log.Fatal(err)
	}
	for _, change := range diff.Only(diff.Breaking, diff.Compare(before.CRDs, after.CRDs)) {
		fmt.Println(change.CRD, change.Version, change.Type)
	}
	// Output: teapots.tea.example.com v1alpha1 VersionRemoved
}

func ExampleCompareConverted() {
	const widgets = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
	spec: {group: example.com, scope: Cluster, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
	schema: {openAPIV3Schema: {type: object, properties: {colour: {type: string}}}}}]}}`
	before, err1 := bundle.Load(strings.NewReader(widgets), "-")
	after, err2 := bundle.Load(strings.NewReader(strings.ReplaceAll(widgets, "colour", "color")), "-")
	if err := errors.Join(err1, err2); err != nil {
		log.Fatal(err)
	}
	rename := release.Rule{From: fieldpath.Path{".colour"}, To: fieldpath.Path{".color"}}
	conversion := release.Conversion{CRD: "widgets.example.com", From: "v1", To: "v1", Rules: []release.Rule{rename}}
	for _, change := range diff.CompareConverted(before.CRDs, after.CRDs, []release.Conversion{conversion}) {
		fmt.Println(change.Path, change.Type)
	}
	// Output:
	// .colour FieldMoved
	// .color FieldAdded
}
