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

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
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

// browse returns a page as headless Chromium has it once it is loaded.
func browse(t *testing.T, url string) string {
	args := []string{"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + filepath.Join(scratch, "chromium"), "--dump-dom", url}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // It does not start as root otherwise.
	}
	page, err := exec.CommandContext(t.Context(), testenv.Program(t, "chromium"), args...).Output()
	if err != nil {
		t.Fatalf("chromium on %s: %v", url, err)
	}
	return string(page)
}

func TestPagesInABrowser(t *testing.T) {
	t.Parallel()
	const script = `<script>document.title = 'ran'</script>`
	source := "oci-layout:" + filepath.Join(t.TempDir(), "widgets")
	for version, spec := range map[string]string{
		"v0.1.0": "{type: object, properties: {gone: {type: string}, mode: {type: string}}}",
		"v0.2.0": `{type: object, properties: {size: {type: integer, description: "` + script + `"}, mode: {type: string, enum: ["` + script + `"]}}}`,
	} {
		crds := testcrd.Manifest(t, testcrd.New("example.com", "Widget", testcrd.WithSpec("v1", spec)))
		crdpm(t, exitYes, crds, "publish", source, "--version", version, "--standard=-")
	}
	url := serve(t, source)
	for path, wants := range map[string][]string{
		"/": {`<a href="/exports/widgets/v0.2.0/standard">standard</a>`},
		"/exports/widgets/v0.2.0/standard?q=%3Cscript%3E":               {"<mark>size</mark>", "&lt;script&gt;document", "standard since v0.2.0"},
		"/exports/widgets/v0.2.0/standard":                              {"not here", "removed in v0.2.0"},
		"/exports/widgets/diff?from=v0.1.0/standard&to=v0.2.0/standard": {"2 breaking", "<code>.spec.gone</code>", "script"},
	} {
		page := browse(t, url+path)
		for _, want := range wants {
			if !strings.Contains(page, want) || strings.Contains(page, "<script>document") || strings.Contains(page, "<title>ran") {
				t.Errorf("%s lacks %q, or has a script:\n%s", path, want, page)
			}
		}
	}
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
