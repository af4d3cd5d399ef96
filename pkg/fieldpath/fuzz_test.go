package fieldpath_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/pkg/fieldpath"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{".", ".spec.rules[].name", ".a.*[]", `.labels.["a.b"]["\x00é"]`, ".schema.$ref", `.a["b`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if name, ok := fieldpath.Field(text).Name(); !ok || name != text {
			t.Fatalf("the key %q reads back as %q", text, name)
		}
		path, err := fieldpath.Parse(text)
		if err != nil {
			return
		}
		canonical := path.String()
		if strings.ContainsFunc(canonical, func(r rune) bool { return r < ' ' || r > '~' }) || len(canonical) > 8*len(text) {
			t.Fatalf("%q is written %q", text, canonical)
		}
		if again, err := fieldpath.Parse(canonical); err != nil || !slices.Equal(again, path) {
			t.Fatalf("%s reads back as %s, %v", canonical, again, err)
		}
		if child := path.Child(fieldpath.Field(text)); !path.Covers(child) || child.Covers(path) {
			t.Fatalf("%s and %s do not nest", path, child)
		}
	})
}
