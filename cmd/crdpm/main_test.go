package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/registry"
)

var update = flag.Bool("update", false, "rewrite the expected output in scripts")

// scratch outlives any one test.
var scratch string

// pool has the servers. Most tests here install the same real CRDs, or a controller, and so cannot share one at a time.
var pool testenv.Pool

type suite struct{ *testing.M }

func (s suite) Run() int {
	scratch = must(os.MkdirTemp("", "crdpm-test"))
	defer os.RemoveAll(scratch)
	defer pool.Close()
	must(0, os.Setenv("CRDPM_CACHE_DIR", filepath.Join(scratch, "cache")))
	return s.M.Run()
}

func TestMain(m *testing.M) {
	testscript.Main(suite{m}, map[string]func(){"crdpm": main, "kubectl-crdpm": main, "kubectl_complete-crdpm": main})
}

// TestScripts runs the CLI as testdata/script shows. $EXAMPLES is the Teapot
// example, and these commands are added:
//
//	exits CODE ARG...   run crdpm, which must exit with CODE
//	cluster             start an API server and set $KUBECONFIG
//	kubectl ARG...      run kubectl on it
//	await TEXT ARG...   run kubectl until it prints TEXT
//	private USER PASS   start a registry with TLS and a password, and set $REGISTRY and $CA
func TestScripts(t *testing.T) {
	t.Parallel()
	for _, script := range must(filepath.Glob("testdata/script/*.txtar")) {
		t.Run(strings.TrimSuffix(filepath.Base(script), ".txtar"), func(t *testing.T) {
			t.Parallel()
			var server *testenv.Cluster
			if strings.Contains(string(must(os.ReadFile(script))), "\ncluster\n") {
				server = pool.KubeAPIServer(t)
			}
			testscript.RunT(atOnce{t}, testscript.Params{
				Files:         []string{script},
				UpdateScripts: *update,
				Setup: func(env *testscript.Env) error {
					env.Setenv("EXAMPLES", must(filepath.Abs("../../examples/teapots")))
					env.Setenv("CRDPM_CACHE_DIR", filepath.Join(env.WorkDir, ".cache"))
					return nil
				},
				Cmds: map[string]func(*testscript.TestScript, bool, []string){
					"exits":   exits,
					"cluster": func(ts *testscript.TestScript, _ bool, _ []string) { ts.Setenv("KUBECONFIG", server.Kubeconfig) },
					"await":   func(_ *testscript.TestScript, _ bool, args []string) { server.Await(t, args[0], args[1:]...) },
					"private": func(ts *testscript.TestScript, _ bool, args []string) {
						host, ca := testenv.PrivateDistribution(t, args[0], args[1])
						ts.Setenv("REGISTRY", host)
						ts.Setenv("CA", ca)
					},
					"kubectl": func(ts *testscript.TestScript, wantFailure bool, args []string) {
						if err := ts.Exec(filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl"), args...); (err != nil) != wantFailure {
							ts.Fatalf("kubectl: %v", err)
						}
					},
				},
			})
		})
	}
}

// atOnce runs a script in its parent's turn, so that no server is held while it waits for another.
type atOnce struct{ *testing.T }

func (atOnce) Parallel()                            {}
func (atOnce) Verbose() bool                        { return testing.Verbose() }
func (t atOnce) Run(_ string, f func(testscript.T)) { f(t) }

func exits(ts *testscript.TestScript, _ bool, args []string) {
	if got := fmt.Sprint(ts.Exec("crdpm", args[1:]...)); got != "exit status "+args[0] {
		ts.Fatalf("want exit status %s, got %s", args[0], got)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// write makes a file, and the folders above it.
func write(path, content string) {
	must(0, os.MkdirAll(filepath.Dir(path), 0o755))
	must(0, os.WriteFile(path, []byte(content), 0o644))
}

// crdpm runs the CLI in this process. It fails the test unless it exits with code, and returns stdout.
func crdpm(t *testing.T, code int, stdin string, args ...string) string {
	t.Helper()
	stdout, stderr, got := invoke(t.Context(), stdin, args...)
	if got != code {
		t.Fatalf("crdpm %s exits with %d, want %d\n%s%s", strings.Join(args, " "), got, code, stdout, stderr)
	}
	if null := nullKey.FindString(stdout); null != "" {
		t.Errorf("crdpm %s prints %s", strings.Join(args, " "), null)
	}
	return stdout
}

// nullKey matches what a script would trip over in JSON output: an empty list is [], or is left out.
var nullKey = regexp.MustCompile(`(?m)^ +"\w+": null`)

func invoke(ctx context.Context, stdin string, args ...string) (stdout, stderr string, code int) {
	var out, errs strings.Builder
	code = (&app{stdin: strings.NewReader(stdin), stdout: &out, stderr: &errs, registry: &registry.Client{}}).run(ctx, args)
	return out.String(), errs.String(), code
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

// extension returns a CrdExtension, given the further fields of its spec as YAML.
func extension(name, source, spec string) string {
	return fmt.Sprintf("---\napiVersion: crdpm.dev/v1alpha1\nkind: CrdExtension\nmetadata: {name: %s}\nspec: {source: %q, %s}\n", name, source, spec)
}

// requirement returns an APIRequirement, given its metadata and the further fields of its spec as YAML.
func requirement(metadata, export, spec string) string {
	return fmt.Sprintf("---\napiVersion: crdpm.dev/v1alpha1\nkind: APIRequirement\nmetadata: {%s}\nspec: {export: %s, %s}\n", metadata, export, spec)
}
