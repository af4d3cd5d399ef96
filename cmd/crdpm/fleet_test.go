package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/crdpm/crdpm/cmd/crdpm/internal/fleet"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/test/testenv"
)

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
}

// joinKubeconfigs returns a kubeconfig with each file's current context under a new name.
func joinKubeconfigs(t *testing.T, files map[string]string) string {
	joined, path := clientcmdapi.NewConfig(), filepath.Join(t.TempDir(), "kubeconfig")
	for name, file := range files {
		config := must(clientcmd.LoadFromFile(file))
		current := config.Contexts[config.CurrentContext]
		joined.Clusters[name] = config.Clusters[current.Cluster]
		joined.AuthInfos[name] = config.AuthInfos[current.AuthInfo]
		joined.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	}
	must(0, clientcmd.WriteToFile(*joined, path))
	return path
}

// readOnly returns a way to a cluster that lets reads and dry runs through, and no write.
func readOnly(t *testing.T, server *testenv.Cluster) *httptest.Server {
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(server.Config.Host)))
	proxy.Transport = must(rest.TransportFor(server.Config))
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") {
			_, _ = io.Copy(io.Discard, r.Body)
			http.Error(w, "no writes today", http.StatusForbidden)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	return front
}

func TestFleet(t *testing.T) {
	t.Parallel()
	source := string(newTeapotSource(t, "v1.0.0", "v1.1.0", "v1.2.0", "v2.0.0"))
	one := testenv.Embedded(t)
	two := testenv.Embedded(t)
	kubeconfig := joinKubeconfigs(t, map[string]string{"one": one.Kubeconfig, "../Two,eu": two.Kubeconfig})
	backups := t.TempDir()
	config, down := must(clientcmd.LoadFromFile(kubeconfig)), readOnly(t, two)
	for name, server := range map[string]string{"frozen": readOnly(t, two).URL, "down": down.URL} {
		config.Clusters[name] = &clientcmdapi.Cluster{Server: server}
		config.Contexts[name] = &clientcmdapi.Context{Cluster: name}
	}
	config.Contexts["also-two"] = &clientcmdapi.Context{Cluster: "../Two,eu", AuthInfo: "../Two,eu", Namespace: "attic"}
	down.Close()
	must(0, clientcmd.WriteToFile(*config, kubeconfig))

	const both = "one,../Two,eu"
	run := func(code int, stdin, contexts string, args ...string) (stdout, stderr string) {
		t.Helper()
		args = append(args, "--kubeconfig", kubeconfig, "--context", contexts)
		if stdin != "" {
			args = append(args, "-f-")
		}
		stdout, stderr, got := invoke(t.Context(), stdin, args...)
		if got != code {
			t.Fatalf("crdpm %v exits with %d, want %d\n%s%s", args, got, code, stdout, stderr)
		}
		return stdout, stderr
	}
	apply := func(code int, objects, contexts string, want ...fleet.Outcome) []fleet.Planned {
		t.Helper()
		out, _ := run(code, objects, contexts, "apply", "-ojson", "--drain=0s", "--backup-dir", backups)
		results := decode[clusters[fleet.Planned]](t, out).Clusters
		if !slices.EqualFunc(results, want, func(p fleet.Planned, o fleet.Outcome) bool { return p.Outcome == o }) {
			t.Fatalf("want %v:\n%s", want, out)
		}
		return results
	}
	installed := func(want string) {
		t.Helper()
		const version = `-o=jsonpath={.items[*].metadata.annotations.crdpm\.dev/version}`
		if got := one.MustKubectl(t, "", "get", "crds", version) + "|" + two.MustKubectl(t, "", "get", "crds", version); got != want {
			t.Fatalf("the clusters are at %s, want %s", got, want)
		}
	}
	pin := func(version string) string { return extension("teapots", source, "version: "+version) }

	t.Log("Contexts are repeated or joined by commas, and stdin is read once.")
	out, _ := run(exitYes, pin("v1.0.0"), "../Two,eu", "plan", "--context=one")
	contains(t, out, "OK in each of 2 clusters.\n\n== one and ../Two,eu\nOK. ", "\nteapots: install v1.0.0")
	run(exitNo, pin("v1.0.0"), both, "plan", "--exit-code")
	if out, _ = run(exitYes, pin("v1.0.0"), "../Two,eu", "plan", "-ojson"); strings.Contains(out, `"clusters"`) {
		t.Errorf("one context is told as a fleet:\n%s", out)
	}
	_, errs := run(exitNoAnswer, pin("v1.0.0"), "one,three", "apply")
	contains(t, errs, `no context "three"`)
	_, errs = run(exitNoAnswer, pin("v1.0.0"), both, "apply", "--cluster=one")
	contains(t, errs, "do not go with several contexts")
	out, _ = run(exitNo, pin("v1.0.0")+requirement("name: r", "teapots", "minVersion: v9.0.0"), "one,also-two", "plan")
	contains(t, out, "Blocked in 2 of 2 clusters.", "default/r cannot", "attic/r cannot")

	t.Log("Nothing is written unless every cluster passes the check.")
	apply(exitNoAnswer, pin("v1.0.0"), "one,down", fleet.Skipped, fleet.Unchecked)
	two.Apply(t, kinds.Definition(kinds.CrdExtension), kinds.Definition(kinds.APIRequirement))
	two.MustKubectl(t, "", "wait", "--for=condition=Established", "crds", "--all")
	two.MustKubectl(t, requirement("name: later", "teapots", "minVersion: v1.1.0"), "apply", "-f-")
	apply(exitNo, pin("v1.0.0"), both, fleet.Skipped, fleet.Refused)
	two.MustKubectl(t, pin("v1.1.0"), "apply", "-f-")
	contains(t, apply(exitNo, pin("v1.1.0"), both, fleet.Skipped, fleet.Refused)[1].Error, "manages that export")
	apply(exitNoAnswer, pin("v1.1.0"), both+",down", fleet.Skipped, fleet.Refused, fleet.Unchecked)
	two.MustKubectl(t, "", "delete", "crdextension/teapots")
	installed("|")

	t.Log("It stops at the first failure.")
	out, errs = run(exitNoAnswer, pin("v1.1.0"), "one,frozen,also-two", "apply")
	contains(t, out, "== one\nOK. Took ", "Stopped after 1 of 3 clusters.", "one       done\nfrozen    failed, and may be partly changed\nalso-two  not changed\n")
	contains(t, errs, "crdpm: context frozen: ", "guard is off")
	installed("v1.1.0|")

	t.Log("A cluster that is down hides no other.")
	out, errs = run(exitNoAnswer, "", "down,"+both, "status")
	contains(t, out, `CONTEXT    teapots  SATISFIED  GUARD
down       ?        ?          ?
one        v1.1.0   0/0        off
../Two,eu  -        0/1        off
`, "../Two,eu: teapots is not installed")
	contains(t, errs, "context down: cannot reach")
	out, _ = run(exitNo, "", both, "status", "-ojson")
	if first := decode[clusters[fleet.Surveyed]](t, out).Clusters[0]; first.Context != "one" || len(first.Exports) != 1 || first.Guard.Message == "" {
		t.Errorf("status says:\n%s", out)
	}

	t.Log("An export that is held in one cluster moves in none.")
	apply(exitYes, pin("v1.2.0, channel: experimental"), "one,also-two", fleet.Done, fleet.Done)
	for _, server := range []*testenv.Cluster{one, two} {
		server.MustKubectl(t, "apiVersion: tea.example.com/v1\nkind: Teapot\nmetadata: {name: pot}\nspec: {tea: Black, cozy: cable}", "create", "-f-")
		if server == one {
			apply(exitNo, pin("v1.2.0, channel: standard"), "also-two,one", fleet.Skipped, fleet.Refused)
		}
	}

	t.Log("Each cluster has its own backups.")
	accepting := pin("v1.2.0, channel: standard, accept: [{crd: " + teapotCRD + ", path: .spec.cozy}]")
	results := apply(exitYes, accepting, both, fleet.Done, fleet.Done)
	var folders []string
	for _, entry := range must(os.ReadDir(backups)) {
		folders = append(folders, filepath.Join(backups, entry.Name()))
	}
	if want := []string{filepath.Dir(results[1].Backups[0]), filepath.Dir(results[0].Backups[0])}; !slices.Equal(folders, want) {
		t.Errorf("the backups are in %v, and told to be in %v", folders, want)
	}
	_, errs = run(exitNoAnswer, "", "one", "restore", backups)
	contains(t, errs, "one folder for each cluster")
}

func TestTheGuardIsToldToBeOff(t *testing.T) {
	t.Parallel()
	source, server := string(newTeapotSource(t, "v1.0.0", "v1.1.0")), testenv.Embedded(t) // It has no admission policies.
	for _, c := range []struct {
		spec string
		told bool
	}{{"version: v1.0.0, guard: false", false}, {"version: v1.1.0", true}, {"version: v1.1.0", false}} {
		_, stderr, code := invoke(t.Context(), extension("teapots", source, c.spec), "apply", "-f-", "--kubeconfig", server.Kubeconfig)
		if code != exitYes || strings.Contains(stderr, "guard is off") != c.told {
			t.Errorf("with %s, apply exits with %d and says: %s", c.spec, code, stderr)
		}
	}
	contains(t, crdpm(t, exitYes, "", "status", "--kubeconfig", server.Kubeconfig), "guard is off")
	contains(t, crdpm(t, exitYes, "", "status", "-ojson", "--kubeconfig", server.Kubeconfig), `"guard": {`, `"on": false`)
}
