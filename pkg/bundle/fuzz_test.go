package bundle

import (
	"io/fs"
	"reflect"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/schema"
)

const maxErrorLength = maxErrors * (schema.MaxRefusals + 1) * schema.MaxMessageLength

// Whatever loads can be validated, and its files are a fixed point: digests rest on that.
func FuzzLoad(f *testing.F) {
	for _, seed := range []string{
		widgets + "---\n" + policy + "---\n" + configMap,
		oldWidgets,
		oldWidgets + "  validation: {openAPIV3Schema: {type: object, properties: {a: {type: array, items: {type: string}}}}}\n  subresources: {status: {}}\n",
		edit(widgets, "type: integer", `{type: integer, default: 1, maximum: 1e3, x-kubernetes-validations: [{rule: "self > 0"}]}`),
		edit(widgets, "team: shop", "crdpm.dev/export: x") + "status: {}\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		b, err := load(text)
		if err != nil {
			if !strings.Contains(err.Error(), "stdin") {
				t.Fatalf("the error names no file: %v", err)
			}
			return
		}
		if err := b.Validate(t.Context()); err != nil && len(err.Error()) > 2*maxErrorLength {
			t.Fatalf("the error has %d bytes", len(err.Error()))
		}
		files := roundTrip(t, b)
		var documents []string
		for i, file := range files {
			if !fs.ValidPath(file.Name) || strings.ContainsAny(file.Name, `/\`) || len(file.Name) > maxFileName || i > 0 && file.Name <= files[i-1].Name {
				t.Fatalf("a file is named %q", file.Name)
			}
			documents = append(documents, string(file.Data))
		}
		if again, err := mustLoad(t, documents...).Files(); err != nil || !reflect.DeepEqual(again, files) {
			t.Fatalf("published again, %s\nbecomes %s, %v", files, again, err)
		}
	})
}
