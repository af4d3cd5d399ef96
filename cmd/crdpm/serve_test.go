package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testbrowser"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/internal/test/testgit"
	"github.com/crdpm/crdpm/registry"
)

// serve runs that command until the test ends, and returns its URL.
func serve(t *testing.T, args ...string) string {
	ctx, stop := context.WithCancel(context.Background())
	stdout, printed := io.Pipe()
	done := make(chan int, 1)
	go func() {
		defer printed.Close()
		done <- (&app{stdout: printed, stderr: t.Output(), registry: &registry.Client{}}).run(ctx, append([]string{"serve", "--listen=:0"}, args...))
	}()
	t.Cleanup(func() {
		stop()
		if <-done != exitYes {
			t.Error("serve fails")
		}
	})
	url, _ := bufio.NewReader(stdout).ReadString('\n')
	if !strings.HasPrefix(url, "http://127.0.0.1:") {
		t.Fatalf("serve prints %q", url)
	}
	return strings.TrimSpace(url)
}

// wantExplained checks that a URL serves Gateway API to a kubectl that has no kubeconfig.
func wantExplained(t *testing.T, url string) {
	t.Helper()
	nowhere := &testenv.Cluster{Kubeconfig: os.DevNull}
	if out := nowhere.MustKubectl(t, "", "--server", url, "explain", "httproute.spec.rules.timeouts"); !strings.Contains(out, "backendRequest") {
		t.Errorf("kubectl explain says of %s:\n%s", url, out)
	}
}

func wantSameSchemas(t *testing.T, server *testenv.Cluster, url string) {
	t.Helper()
	const path = "/openapi/v3/apis/gateway.networking.k8s.io/v1"
	type document struct {
		Components struct{ Schemas map[string]map[string]any }
	}
	reply, err := http.Get(url + path)
	must(0, err)
	defer reply.Body.Close()
	var ours document
	must(0, json.NewDecoder(reply.Body).Decode(&ours))
	theirs := decode[document](t, server.Await(t, "backendRequest", "get", "--raw", path))
	compared := 0
	for name, schema := range theirs.Components.Schemas {
		// The wording of Kubernetes' own types changes with its version.
		if !strings.HasPrefix(name, "io.k8s.networking.gateway.") {
			continue
		}
		compared++
		// Kubernetes 1.32 writes this list even where it is empty.
		if selectable, _ := schema["x-kubernetes-selectable-fields"].([]any); len(selectable) == 0 {
			delete(schema, "x-kubernetes-selectable-fields")
		}
		if !reflect.DeepEqual(schema, ours.Components.Schemas[name]) {
			t.Errorf("%s differs from the API server's", name)
		}
	}
	if compared != 8 {
		t.Errorf("compared %d schemas, want four kinds and their lists", compared)
	}
}

// fetched returns the status and the body of a URL.
func fetched(url string) string {
	reply, err := http.Get(url)
	must(0, err)
	defer reply.Body.Close()
	return reply.Status + "\n" + string(must(io.ReadAll(reply.Body)))
}

func TestServeReadsARecipesReleasesOnDemand(t *testing.T) {
	t.Parallel()
	project, recipes := testgit.New(t), t.TempDir()
	project.Tag("v0.1.0", testgit.Files{"README.md": "No CRDs yet."})
	project.Tag("v1.0.0", notedWidgets(t, "v1.0.0", "a"))
	project.Tag("v1.1.0", notedWidgets(t, "v1.1.0", "a", "b"))
	project.Tag("v1.2.0", notedWidgets(t, "v1.2.0", "a", "b"))
	project.Tag("v1.3.0-rc.1", notedWidgets(t, "v1.3.0", "a", "c"))
	write(filepath.Join(recipes, "widgets.yaml"), `{format: 1, name: widgets, description: Widgets, source: "`+project.Host("", "").URL+
		`", groups: [example.com], kinds: [Widget], git: {standard: [config/crd/bases]}, checked: [v1.0.0],
		conversions: [{crd: widgets.example.com, from: v1, to: v1, rules: [{from: .spec.b, to: .spec.c}]}]}`)

	url := serve(t, "widgets", "--recipes", recipes)
	const newest = "/exports/widgets/v1.2.0/standard"
	equal(t, "what is read at the start", fetched(url), "200 OK\n"+`{"paths":["`+newest+`"]}`)
	contains(t, fetched(url+"/exports/widgets/v1.0.0/standard/openapi/v3/apis/example.com/v1"), `"a"`)
	contains(t, fetched(url+newest), "since v1.2.0 or earlier")
	contains(t, fetched(url+"/exports/widgets/diff"), "Nothing changes")
	contains(t, fetched(url+newest), "since v1.1.0<")
	contains(t, fetched(url+"/exports/widgets/v0.1.0"), "404 Not Found")
	contains(t, fetched(url+"/openapi/v3/apis/example.com/v1"), `"b"`)
	contains(t, fetched(url+"/exports/widgets/diff?from=v1.2.0/standard&to=v1.3.0-rc.1/standard"), "the field moves to")

	url = serve(t, "widgets@v1.0.0", "--recipes", recipes)
	equal(t, "what is read at the start", fetched(url), "200 OK\n"+`{"paths":["/exports/widgets/v1.0.0/standard"]}`)
	contains(t, fetched(url+newest), "<code>b</code>")
}

// browseInstalled looks at a controller that has Gateway API v1.0.0 from Git, and the export gadgets from a chart.
func browseInstalled(t *testing.T, url string) {
	p := testbrowser.Start(t).Open(t, url)
	p.Shows("h1", "gateway-api v1.0.0 (experimental)", "gadgets v1.0.0 (standard)")
	p.Click(`[aria-label="Search gateway-api"]`, "")
	p.Type("spec.rules.timeouts")
	p.Press("Enter")
	p.Click(".results a", "HTTPRoute")
	p.Shows(".target", "timeouts")
	p.Want(`shown("main", "since v").length`, "0") // It knows only what is installed.
	// Keys are lost until the field has the focus and the script has run.
	p.Want(`document.readyState + " " + document.activeElement.matches(".target")`, "complete true")
	p.Press("ArrowUp", "Enter")
	p.Shows(".tree summary > code", "queryParams")

	p.Go(url + "/exports/gadgets/v1.0.0")
	p.Shows("h1", "Gadget")
	p.Go(url + "/exports/gadgets/v1.0.0/standard?kind=widget")
	p.Shows("main", "has no kind")
}

func TestKubeconformReadsTheSchemas(t *testing.T) {
	t.Parallel()
	kubeconform := testenv.Program(t, "kubeconform")
	for _, examples := range must(filepath.Glob(testenv.Shared(t, "corpus", gatewayAPI, "*", "examples"))) {
		dir := t.TempDir()
		crdpm(t, exitYes, "", "openapi", filepath.Join(examples, "..", "experimental"), "--format=jsonschema", "--dir", dir)
		check := func(stdin, path string) (string, error) {
			cmd := exec.CommandContext(t.Context(), kubeconform, "-summary", "-ignore-missing-schemas",
				"-schema-location", dir+"/{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json", path)
			cmd.Stdin = strings.NewReader(stdin)
			out, err := cmd.CombinedOutput()
			return string(out), err
		}
		if out, err := check("", examples); err != nil || strings.Contains(out, "Valid: 0") {
			t.Errorf("kubeconform on %s: %v\n%s", examples, err, out)
		}
		if out, err := check(strings.Replace(route, "hostnames", "hostnmaes", 1), "-"); err == nil || !strings.Contains(out, "hostnmaes") {
			t.Errorf("kubeconform on a misspelt field: %v\n%s", err, out)
		}
	}
}
