package bundle_test

import (
	"context"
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

func ExampleBundle_Files() {
	b, err := bundle.Load(nil, "../../examples/teapots/releases/v1.0.0/standard")
	if err != nil {
		log.Fatal(err)
	}
	if err := b.Validate(context.Background()); err != nil {
		log.Fatal(err)
	}
	files, err := b.Files()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(files[0].Name)
	// Output: teapots.tea.example.com.yaml
}
