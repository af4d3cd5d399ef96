package fieldpath_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/crdpm/crdpm/internal/test/seeded"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		".":                     ".",
		".spec.rules[].name":    ".spec.rules[].name",
		".spec.limits.*":        ".spec.limits.*",
		".a[][]":                ".a[][]",
		`.labels["a.b"].c`:      `.labels["a.b"].c`,
		`.labels.["a.b"]`:       `.labels["a.b"]`,
		`["spec"]["x-forward"]`: ".spec.x-forward",
		`.a["*"]`:               `.a["*"]`,
		".schema.$ref":          `.schema["$ref"]`,
	} {
		if got, err := fieldpath.Parse(text); err != nil || got.String() != want {
			t.Errorf("Parse(%q) = %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestParseSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"":             "follows a dot",
		"spec.rules":   "follows a dot",
		".rules[]name": "follows a dot",
		".rules[0]":    "write [] for a list's items",
		".rules[*]":    "write [] for a list's items",
		".spec..rules": "not followed by a field",
		".spec.":       "not followed by a field",
		".a b":         `write ["a b"]`,
		`.a["b`:        "malformed",
		`.a["b"`:       "lacks its ]",
	} {
		if _, err := fieldpath.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q): %v; want an error with %q", text, err, want)
		}
	}
}

func TestAnyKeyCanBeWrittenAndRead(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		var path fieldpath.Path
		for _, name := range rapid.SliceOf(rapid.String()).Draw(t, "names") {
			step := fieldpath.Field(name)
			if got, ok := step.Name(); !ok || got != name {
				t.Fatalf("Field(%q).Name() = %q, %v", name, got, ok)
			}
			path = path.Child(step).Child(fieldpath.Items)
		}
		if got, err := fieldpath.Parse(path.String()); err != nil || !slices.Equal(got, path) {
			t.Fatalf("Parse(%s) = %v, %v", path, got, err)
		}
	})
}

func TestTreeHas(t *testing.T) {
	tree := fieldpath.Tree{".spec": {".rules": {"[]": {".name": {}}}, ".limits": {".*": {".max": {}}}}}
	for text, want := range map[string]bool{
		".spec.rules[].name":      true,
		".spec.rules.name":        false,
		".spec.limits.*.max":      true,
		`.spec.limits["a.b"].max`: true,
		".spec.limits[]":          false,
		".spec.*":                 false,
	} {
		path, err := fieldpath.Parse(text)
		if err != nil || tree.Has(path) != want {
			t.Errorf("Has(%s) = %v, %v; want %v", text, !want, err, want)
		}
	}
}
