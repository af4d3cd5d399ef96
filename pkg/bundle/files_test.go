package bundle

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/text/plainjson"
)

// roundTrip returns the files of b, having checked that they read back as b.
func roundTrip(t *testing.T, b *Bundle) []File {
	t.Helper()
	files, err := b.Files()
	if err != nil {
		t.Fatal(err)
	}
	again, err := Parse(files)
	if err != nil {
		t.Fatal(err)
	}
	if len(again.CRDs) != len(b.CRDs) || len(again.policies) != len(b.policies) {
		t.Fatalf("read back %d CRDs and %d policies", len(again.CRDs), len(again.policies))
	}
	for i, crd := range b.CRDs {
		if !bytes.Equal(crd.JSON, again.CRDs[i].JSON) {
			t.Errorf("%s reads back changed", crd.Name)
		}
	}
	for i, o := range b.policies {
		if !bytes.Equal(o.JSON, again.policies[i].JSON) {
			t.Errorf("%s %s reads back changed", o.Kind, o.Name)
		}
	}
	return files
}

func TestFileNames(t *testing.T) {
	long := strings.Repeat("a", 240)
	seen := map[string]bool{}
	for _, name := range []string{"con.example.com", "a.b", "a.b.yaml", long + ".one", long + ".two"} {
		for _, kind := range kinds {
			file := fileName(manifest.Object{Kind: kind, Name: name})
			if seen[file] || len(file) > maxFileName || !fs.ValidPath(file) || strings.HasPrefix(file, "con.") {
				t.Errorf("%s %s gets the name %s", kind, name, file)
			}
			seen[file] = true
		}
	}
}

func anyText() *rapid.Generator[string] {
	piece := rapid.OneOf(rapid.StringN(0, 2, -1), rapid.SampledFrom([]string{
		"a", "a", "\n", "\n", " ", "\t", "\r", "yes", "No", "null", "~", "1e3", "0x1F", "=", "<<", "---", "...", "- ", ":", "#", "|", `"`, `\`,
		"\x00", "\x7f", "\u0085", "\u00a0", "\u2028", "\ufeff", "\ufffd", "😀", "kind:", "{{ .Values.x }}", strings.Repeat("k", 1100),
	}))
	return rapid.Map(rapid.SliceOfN(piece, 0, 5), func(pieces []string) string { return strings.Join(pieces, "") })
}

func anyValue(depth int) *rapid.Generator[any] {
	choices := []*rapid.Generator[any]{
		anyText().AsAny(), anyText().AsAny(), rapid.Int64().AsAny(), rapid.Uint64().AsAny(), rapid.Float64().AsAny(),
		rapid.SampledFrom([]any{nil, true, 1e19, 1e21, 1e-7}),
	}
	if depth > 0 {
		below := anyValue(depth - 1)
		choices = append(choices, rapid.SliceOfN(below, 0, 4).AsAny(), rapid.MapOfN(anyText(), below, 0, 4).AsAny())
	}
	return rapid.OneOf(choices...)
}

func TestAnyContentReadsBack(t *testing.T) {
	content := rapid.SliceOfN(anyValue(3), 1, 4)
	for seed := range 2000 {
		data, err := plainjson.Marshal(map[string]any{"apiVersion": "v1", "kind": "Thing", "spec": content.Example(seed)})
		if err != nil {
			t.Fatal(err)
		}
		want, err := manifest.Parse("f", data)
		if err != nil {
			t.Fatal(err)
		}
		text, err := toYAML(want[0].JSON)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := manifest.Parse("f", text); err != nil || len(got) != 1 || !bytes.Equal(got[0].JSON, want[0].JSON) {
			t.Fatalf("seed %d: %s\nis written as\n%s\nand read as %v, %v", seed, data, text, got, err)
		}
		var fromJSON, byKubectl any
		if err := yaml.Unmarshal(text, &byKubectl); err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal(data, &fromJSON); err != nil || !reflect.DeepEqual(byKubectl, fromJSON) {
			t.Fatalf("seed %d: kubectl reads\n%s\nas %v, %v", seed, text, byKubectl, err)
		}
	}
}
