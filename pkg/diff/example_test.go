package diff_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/diff"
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
