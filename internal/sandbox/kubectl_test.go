package sandbox_test

import (
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/test/testenv"
)

func TestKubectl(t *testing.T) {
	t.Parallel()
	for _, scope := range []apiextensionsv1.ResourceScope{apiextensionsv1.NamespaceScoped, apiextensionsv1.ClusterScoped} {
		t.Run(string(scope), func(t *testing.T) {
			t.Parallel()
			c := testenv.Embedded(t)
			note := func(fields string) string {
				return "apiVersion: example.com/v1\nkind: Note\nmetadata: {name: a}\n" + fields
			}
			list := `{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "example.com/v1", "kind": "Note", "metadata": {"name": "b"}}]}`
			for _, step := range []struct {
				args, stdin, want string
				fails             bool
			}{
				{args: "apply -f -", stdin: crdYAML("Note", scope), want: "created"},
				{args: "wait --for=condition=Established crd/notes.example.com", want: "condition met"},
				{args: "api-resources", want: "notes"},
				{args: "api-versions", want: "example.com/v1"},
				{args: "apply -f -", stdin: note("text: one"), want: "created"},
				{args: "apply -f -", stdin: note("text: two"), want: "configured"},
				{args: "apply --server-side -f -", stdin: note("text: three"), want: "serverside-applied"},
				{args: "apply -f -", stdin: list, want: "b created"},
				{args: "apply -f -", stdin: note("text: far too long a text"), want: "Too long", fails: true},
				{args: "apply --server-side -f -", stdin: note("txet: four"), want: "txet", fails: true},
				{args: "wait --for=jsonpath={.text}=three note/a", want: "condition met"},
				{args: "get notes -A -o name", want: "note.example.com/a\nnote.example.com/b\n"},
				{args: "explain note.text", want: "What it says."},
				{args: "explain note.text --output=plaintext-openapiv2", want: "What it says."},
				{args: "explain crd.spec.group", want: "API group"},
				{args: "delete note a", want: "deleted"},
				{args: "get note a", want: `notes.example.com "a" not found`, fails: true},
				{args: "get namespace shop", want: "shop"},
				{args: "create namespace shop", want: "every namespace exists already", fails: true},
			} {
				out, err := c.Kubectl(t, step.stdin, strings.Fields("--namespace=shop "+step.args)...)
				if (err != nil) != step.fails || !strings.Contains(out, step.want) {
					t.Errorf("kubectl %s: %v\n%s\nwant %q", step.args, err, out, step.want)
				}
			}
		})
	}
}
