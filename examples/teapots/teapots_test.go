package teapots_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testenv"
)

func TestTeapotAPI(t *testing.T) {
	t.Parallel()
	c := testenv.Embedded(t)
	expect := func(want, stdin, args string) {
		t.Helper()
		if out, _ := c.Kubectl(t, stdin, strings.Fields(args)...); !strings.Contains(out, want) {
			t.Fatalf("kubectl %s:\n%s\nwant %q", args, out, want)
		}
	}
	teapot := func(spec string) string {
		return "apiVersion: tea.example.com/v1\nkind: Teapot\nmetadata: {name: pot}\nspec: " + spec
	}

	channels, err := filepath.Glob("releases/*/*/teapots.yaml")
	if err != nil || len(channels) == 0 {
		t.Fatalf("no releases: %v", err)
	}
	for _, file := range channels {
		expect("created", "", "create --dry-run=server -f "+file)
	}
	expect("created", "", "create -f releases/v1.0.0/standard")
	expect("condition met", "", "wait --for=condition=Established crd/teapots.tea.example.com")

	expect("Green 80 2", teapot("{tea: Green}"), `create -f - -o jsonpath={.spec.tea}{"\x20"}{.spec.celsius}{"\x20"}{.spec.cups}`)
	expect(`Unsupported value: "Coffee"`, teapot("{tea: Coffee}"), "apply -f -")
	expect("turns bitter", teapot("{tea: Green, celsius: 100}"), "apply -f -")
	expect("unknown field", teapot("{tea: Green, steepSeconds: 60}"), "apply -f -")
	expect("scaled", "", "scale teapot/pot --replicas=6")
	expect("Green   80        6", "", "get pot")
}
