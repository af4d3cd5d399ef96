package fieldpath_test

import (
	"fmt"

	"github.com/crdpm/crdpm/pkg/fieldpath"
)

func ExamplePath_Covers() {
	rules, _ := fieldpath.Parse(".spec.rules[]")
	field := rules.Child(fieldpath.Field("example.com/weight"))
	fmt.Println(field, rules.Covers(field))
	// Output: .spec.rules[]["example.com/weight"] true
}
