package main

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/crdpm/crdpm/cmd/crdpm/internal/fleet"
	"github.com/crdpm/crdpm/internal/test/testenv"
)

// front returns a way to a cluster that needs no credentials. Each request passes through gate first, which may keep it.
func front(t *testing.T, server *testenv.Cluster, gate func(*http.Request)) *clientcmdapi.Cluster {
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(server.Config.Host)))
	proxy.Transport, proxy.ErrorHandler = must(rest.TransportFor(server.Config)), func(http.ResponseWriter, *http.Request, error) {}
	way := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		gate(r)
		r.Header.Del("Authorization")
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(way.Close)
	return &clientcmdapi.Cluster{Server: way.URL, InsecureSkipTLSVerify: true}
}

func plugin(mode clientcmdapi.ExecInteractiveMode, script string) *clientcmdapi.AuthInfo {
	return &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", Command: "sh", Args: []string{"-c", script}, InteractiveMode: mode,
	}}
}

func endsIn(t *testing.T, out, table string) {
	t.Helper()
	if !strings.HasSuffix(out, table) {
		t.Errorf("want this at the end:\n%s\nof:\n%s", table, out)
	}
}

func TestAllContexts(t *testing.T) {
	t.Parallel()
	var (
		mu       sync.Mutex
		asked    = map[string]int{}
		host     = testenv.Registry(t)
		upstream = httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: host})
		releases = filepath.Join(examples, "teapots/releases")
	)
	counter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		asked[r.Method+" "+r.URL.Path]++
		mu.Unlock()
		upstream.ServeHTTP(w, r)
	}))
	t.Cleanup(counter.Close)
	for _, version := range []string{"v1.0.0", "v1.1.0", "v1.2.0"} {
		crdpm(t, exitYes, "", "publish", "oci://"+host+"/teapots", "-f", filepath.Join(releases, version))
	}
	pin := func(spec string) string {
		return extension("teapots", "oci://"+counter.Listener.Addr().String()+"/teapots", spec)
	}
	used, empty := testenv.Embedded(t), testenv.Embedded(t)
	crdpm(t, exitYes, pin("version: v1.2.0, channel: experimental, guard: false"), "apply", "-f-", "--kubeconfig", used.Kubeconfig)
	used.MustKubectl(t, "apiVersion: tea.example.com/v1\nkind: Teapot\nmetadata: {name: pot}\nspec: {tea: Black, cozy: cable}", "create", "-f-")

	kubeconfig := joinKubeconfigs(t, map[string]string{"used": used.Kubeconfig, "empty": empty.Kubeconfig, "empty2": empty.Kubeconfig})
	run := func(code int, stdin string, args ...string) string {
		t.Helper()
		return crdpm(t, code, stdin, append(args, "--kubeconfig", kubeconfig)...)
	}
	standard := string(must(os.ReadFile(filepath.Join(releases, "v1.2.0/standard/teapots.yaml"))))

	t.Log("Each command ends in one table, and a source is asked no more than for one cluster.")
	upgrade := pin("version: v1.2.0, channel: standard, guard: false")
	clear(asked)
	run(exitYes, upgrade, "plan", "-f-", "--context=empty")
	forOne := maps.Clone(asked)
	clear(asked)
	endsIn(t, run(exitNo, upgrade, "plan", "-f-", "--all-contexts"), `
CONTEXT  teapots                     STEPS  VERDICT
empty    v1.2.0 (new)                1      OK
empty2   v1.2.0 (new)                1      OK
used     v1.2.0/experimental (Held)  0      Blocked
`)
	for request, times := range asked {
		if times > max(1, forOne[request]) {
			t.Errorf("the registry got %s %d times", request, times)
		}
	}
	out := run(exitNo, standard, "check", "-f-", "--all-contexts")
	contains(t, out, "Blocked in 1 of 3 clusters.\n\n== used\nBlocked: ", "would lose .spec.cozy", "== empty and empty2\nOK")
	endsIn(t, out, `
CONTEXT  CREATE  UPDATE  BLOCKING  WARNINGS  VERDICT
empty    1       0       0         0         OK
empty2   1       0       0         0         OK
used     0       1       1         0         Blocked
`)
	endsIn(t, run(exitYes, standard, "check", "-f-", "--context=empty2,empty", "-omarkdown"), "OK\n    empty    1       0       0         0         OK\n```\n")
	endsIn(t, run(exitYes, "", "audit", "--context=used", "--context=empty"), "\nCONTEXT  APIS  CRDS  RISKS\nused     1     1     -\nempty    0     0     -\n")
	used.MustKubectl(t, "", "patch", "crd", teapotCRD, "--subresource=status", "--type=merge", `-p={"status":{"storedVersions":["v1alpha1","v1"]}}`)
	out = run(exitNo, "", "audit", "--all-contexts")
	contains(t, out, "Risks found in 1 of 3 clusters.\n\n== used\n\nStaleStorage")
	endsIn(t, out, "used     1     1     1 StaleStorage\n")
	out = run(exitYes, "", "status", "--all-contexts")
	contains(t, out, "empty, empty2 and used: The guard is off")
	endsIn(t, out, "used     v1.2.0/experimental  0/0        off\n")

	t.Log("What would send all contexts to one cluster, or one credential to all clusters, is refused.")
	for _, flag := range []string{"--context=used", "--server=https://127.0.0.1:1", "--token=secret", "--user=used"} {
		if _, errs, code := invoke(t.Context(), "", "status", "--all-contexts", "--kubeconfig", kubeconfig, flag); code != exitNoAnswer || !strings.Contains(errs, "not go with") {
			t.Errorf("with %s it exits with %d, and says %s", flag, code, errs)
		}
	}
	contains(t, crdpm(t, exitYes, "", "audit", "--all-contexts", "-ojson", "--kubeconfig", empty.Kubeconfig), `"clusters": [`)
	crdpm(t, exitNoAnswer, "", "audit", "--all-contexts", "--kubeconfig", os.DevNull)

	t.Log("A cluster or a plugin that hangs or fails costs only its row.")
	config, pidFile := must(clientcmd.LoadFromFile(kubeconfig)), filepath.Join(t.TempDir(), "pid")
	config.Clusters["open"] = front(t, empty, func(*http.Request) {})
	config.Clusters["hangs"] = front(t, empty, func(r *http.Request) {
		if r.URL.Path != "/version" {
			<-r.Context().Done()
		}
	})
	const token = `echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"t"}}'`
	for name, user := range map[string]*clientcmdapi.AuthInfo{
		"works":   plugin(clientcmdapi.IfAvailableExecInteractiveMode, token),
		"prompts": plugin(clientcmdapi.IfAvailableExecInteractiveMode, "echo Password: >&2; read answer && "+token),
		"insists": plugin(clientcmdapi.AlwaysExecInteractiveMode, token),
		"waits":   plugin(clientcmdapi.NeverExecInteractiveMode, "echo $$ >"+pidFile+"; exec sleep 600"),
	} {
		config.AuthInfos[name], config.Contexts[name] = user, &clientcmdapi.Context{Cluster: "open", AuthInfo: name}
	}
	config.Contexts["hangs"] = &clientcmdapi.Context{Cluster: "hangs", AuthInfo: "works"}
	config.Contexts["dangling"] = &clientcmdapi.Context{Cluster: "gone"}
	must(0, clientcmd.WriteToFile(*config, kubeconfig))
	t.Cleanup(func() {
		var pid int
		must(fmt.Sscan(string(must(os.ReadFile(pidFile))), &pid))
		_ = must(os.FindProcess(pid)).Kill()
	})
	// The plugin that waits outlives crdpm, and must not keep its output open.
	var errs strings.Builder
	cmd := exec.CommandContext(t.Context(), "crdpm", "check", "-f-", "--all-contexts", "--request-timeout=6s", "-ojson", "--kubeconfig", kubeconfig)
	cmd.Stdin, cmd.Stderr, cmd.WaitDelay = strings.NewReader(standard), &errs, testenv.Patience
	start := time.Now()
	printed, _ := cmd.Output()
	if cmd.ProcessState.ExitCode() != exitNoAnswer || time.Since(start) >= cmd.WaitDelay {
		t.Errorf("it ends with %v after %s", cmd.ProcessState, time.Since(start))
	}
	var answered []string
	for _, c := range decode[clusters[fleet.Checked]](t, string(printed)).Clusters {
		if (c.Check == nil) == (c.Error == "") {
			t.Errorf("want a result or an error: %+v", c)
		} else if c.Check != nil {
			answered = append(answered, c.Context)
		}
	}
	equal(t, "those that answered", fmt.Sprint(answered), "[empty empty2 used works]")
	contains(t, errs.String(), "Password:", "context prompts: getting credentials", "context insists: getting credentials",
		"context waits: the credential plugin sh gave no answer within 6s", "context hangs: ", "context dangling: ")
}

// Each cluster here answers only once the other has been asked the same.
func TestClustersArePlannedForSideBySide(t *testing.T) {
	t.Parallel()
	server, source, meeting := testenv.Embedded(t), string(newTeapotSource(t, "v1.0.0")), make(chan struct{})
	config, kubeconfig := clientcmdapi.NewConfig(), filepath.Join(t.TempDir(), "kubeconfig")
	for _, name := range []string{"a", "b"} {
		var once sync.Once
		config.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
		config.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: "t"}
		config.Clusters[name] = front(t, server, func(r *http.Request) {
			if r.URL.Query().Has("dryRun") {
				once.Do(func() {
					select {
					case meeting <- struct{}{}:
					case <-meeting:
					case <-time.After(10 * time.Second):
						t.Errorf("the cluster %s is planned for alone", name)
					}
				})
			}
		})
	}
	must(0, clientcmd.WriteToFile(*config, kubeconfig))
	crdpm(t, exitYes, extension("teapots", source, "version: v1.0.0"), "plan", "-f-", "--all-contexts", "--kubeconfig", kubeconfig)
}
