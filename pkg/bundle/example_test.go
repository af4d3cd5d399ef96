package bundle_test

import (
	"fmt"
	"log"

	"github.com/crdpm/crdpm/pkg/bundle"
)

func ExampleLoad() {
	b, err := bundle.Load(nil, "../../examples/teapots/releases/v1.0.0/standard")
	if err != nil {
		log.Fatal(err)
	}
	for _, crd := range b.CRDs {
		fmt.Println(crd.Name, crd.Spec.Names.Kind)
	}
	// Output: teapots.tea.example.com Teapot
}
