package controller_test

import (
	"bytes"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/crdpm/crdpm/controller"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

const ownAPI = "/apis/crdpm.dev/v1alpha1/"

// A hubSite is a site whose controller is a process, so that it can be killed.
type hubSite struct {
	*site
	t testing.TB
	// log has that of every process so far.
	log     *os.File
	process *exec.Cmd
}

func newHubSite(tb testing.TB, options ...testenv.Option) *hubSite {
	h := &hubSite{site: newSite(tb, options...), t: tb, log: must(os.Create(filepath.Join(tb.TempDir(), "log")))}
	h.metrics = testenv.FreeAddress(tb)
	tb.Cleanup(func() {
		if h.kill(); tb.Failed() {
			said := h.logged()
			tb.Logf("the hub said:\n%s", said[max(0, len(said)-4096):])
		}
		h.log.Close()
	})
	return h
}

func (h *hubSite) start() {
	h.process = exec.Command(testenv.Tether(h.t, must(os.Executable())))
	h.process.Env = []string{"KUBECONFIG=" + h.account.Kubeconfig, replicaDrain + "=0s", loneMetrics + "=" + h.metrics, "TMPDIR=" + h.t.TempDir()}
	h.process.Stderr = h.log
	must(0, h.process.Start())
}

func (h *hubSite) kill() {
	if h.process != nil {
		must(0, h.process.Process.Kill())
		_ = h.process.Wait() // It tells of the signal.
		h.process = nil
	}
}

func (h *hubSite) logged() string { return string(must(os.ReadFile(h.log.Name()))) }

// A memberSite is an embedded server with a controller. It lacks the kind APIDeployment, as one that an earlier release has set up does.
type memberSite struct {
	*site
	t *testing.T
	// stop ends the controller.
	stop func()
}

func newMemberSite(t *testing.T) *memberSite {
	embedded := testenv.Embedded(t)
	embedded.Apply(t, kinds.Definition(kinds.CrdExtension), kinds.Definition(kinds.APIRequirement))
	s := &memberSite{site: &site{Cluster: embedded, account: embedded}, t: t}
	s.start()
	embedded.AwaitObject(t, "APIRequirementList", ownAPI+"apirequirements", "{.kind}")
	embedded.AwaitObject(t, "CrdExtensionList", ownAPI+"crdextensions", "{.kind}")
	return s
}

func (s *memberSite) start() {
	ctx, cancel := context.WithCancel(context.Background())
	opts := controller.Options{DisableEvents: true, BackupDir: s.t.TempDir(), Drain: new(300 * time.Millisecond)}
	var running sync.WaitGroup
	running.Go(func() {
		if err := controller.Run(ctx, s.Config, opts); err != nil {
			s.t.Errorf("a member's controller has ended: %v", err)
		}
	})
	s.stop = func() { cancel(); running.Wait() }
	s.t.Cleanup(s.stop)
}

// A member is a world on a member's site, and the way by which the hub gets there.
type member struct {
	*world
	name  string
	front *httptest.Server
	// intercept, if set, answers the hub in the member's place.
	intercept atomic.Pointer[http.HandlerFunc]
	// updated is when the hub last replaced the spec. While holdsUpdates is set, such a write hangs, and is counted in held.
	updated      atomic.Pointer[time.Time]
	holdsUpdates atomic.Bool
	held         atomic.Int32
	// refusesWrites stands in for an admission policy.
	refusesWrites atomic.Bool
}

func (m *member) serve() {
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(m.server.Config.Host)))
	proxy.Transport, proxy.FlushInterval = must(rest.TransportFor(rest.AnonymousClientConfig(m.server.Config))), -1
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	m.front = httptest.NewTLSServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // A hub that is killed may leave it short.
		r.Body = io.NopCloser(bytes.NewReader(body))
		updates := bytes.Contains(body, []byte(`"path":"/spec",`))
		switch intercept := m.intercept.Load(); {
		case intercept != nil:
			(*intercept)(reply, r)
		case r.Method != http.MethodGet && m.refusesWrites.Load():
			http.Error(reply, "not today", http.StatusForbidden)
		case updates && m.holdsUpdates.Load():
			m.held.Add(1)
			hang(reply, r)
		default:
			if updates {
				m.updated.Store(new(time.Now()))
			}
			proxy.ServeHTTP(reply, r)
		}
	}))
	m.Cleanup(func() {
		m.answer(drop)
		m.front.Close()
	})
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
func drop(http.ResponseWriter, *http.Request)     { panic(http.ErrAbortHandler) }

// answer has a handler stand in for the member, or with nil brings that back.
func (m *member) answer(handler http.HandlerFunc) {
	if m.intercept.Store(&handler); handler == nil {
		m.intercept.Store(nil)
	}
	m.front.CloseClientConnections()
}

func memberSecret(name string, front *httptest.Server, path, token string, labels map[string]string) *corev1.Secret {
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})
	labels[v1alpha1.MemberLabel] = name
	return &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Namespace: controller.DefaultNamespace, Name: name, Labels: labels},
		// This is Cluster API's key. Joining writes the other.
		Data: map[string][]byte{"value": must(clientcmd.Write(api.Config{
			Clusters:  map[string]*api.Cluster{name: {Server: front.URL + path, CertificateAuthorityData: authority}},
			AuthInfos: map[string]*api.AuthInfo{name: {Token: token}},
			Contexts:  map[string]*api.Context{name: {Cluster: name, AuthInfo: name}},
		}))},
	}
}

// A fleet is one export on the hub, and three members that only its APIDeployment selects. The first is the canary.
type fleet struct {
	*world
	hub     *hubSite
	a, b, c *member
	// soak is the canary's.
	soak time.Duration
	// from is the template's source.
	from string
}

// newFleet has published v1.0.0, v1.1.0, which drops .spec.colour, and v1.2.0.
func newFleet(t *testing.T, hub *hubSite, sites [3]*memberSite) *fleet {
	f := &fleet{world: newBareWorld(t, hub.site), hub: hub}
	f.from = f.source.String()
	f.publish("v1.0.0", f.widgets("size", "colour"))
	f.publish("v1.1.0", f.widgets("size"))
	f.publish("v1.2.0", f.widgets("size", "shape"))
	var all [3]*member
	for i, ring := range []string{"canary", "rest", "rest"} {
		all[i] = &member{world: &world{T: t, server: sites[i].site, export: f.export, group: f.group, source: f.source}, name: f.export + "-" + "abc"[i:i+1]}
		all[i].serve()
		f.enrol(all[i], ring)
	}
	f.a, f.b, f.c = all[0], all[1], all[2]
	t.Cleanup(func() { f.dismiss() })
	return f
}

// dismiss spares the hub from trying the members of a test that has ended.
func (f *fleet) dismiss() {
	secrets := discovery.NewDiscoveryClientForConfigOrDie(f.hub.Config).RESTClient().Delete().AbsPath("/api/v1/namespaces/crdpm-system/secrets")
	must(secrets.Param("labelSelector", f.export).DoRaw(context.Background()))
}

func (f *fleet) members() []*member { return []*member{f.a, f.b, f.c} }

func (f *fleet) enrol(m *member, ring string) {
	f.hub.Apply(f, memberSecret(m.name, m.front, "", m.server.Config.BearerToken, map[string]string{f.export: ring}))
}

// deploy applies the APIDeployment, given the further fields of its template and of its spec as YAML.
func (f *fleet) deploy(template string, spec ...string) {
	f.Helper()
	f.hub.ApplyManifest(f, fmt.Sprintf(`apiVersion: crdpm.dev/v1alpha1
kind: APIDeployment
metadata: {name: %s}
spec: {template: {source: %q, %s}, waves: [
  {name: canary, selector: {matchLabels: {%[1]s: canary}}, soak: %[4]s},
  {name: rest, selector: {matchExpressions: [{key: %[1]s, operator: In, values: [canary, rest]}]}, maxConcurrent: 1}], %[5]s}`,
		f.export, f.from, template, f.soak, strings.Join(spec, ", ")))
}

func (f *fleet) awaitStatus(want, template string) string {
	f.Helper()
	return f.hub.AwaitObject(f, want, ownAPI+"apideployments/"+f.export, template)
}

// await waits until the hub has seen the spec, and then for a summary such as "v1.0.0 Soaking: Done Pending Pending."
func (f *fleet) await(want string) {
	f.Helper()
	f.awaitStatus("["+f.awaitStatus("", "{.metadata.generation}")+"]", "[{.status.observedGeneration}]")
	f.awaitStatus(want, `{.status.version} {.status.conditions[?(@.type=="Ready")].reason}: {.status.members[*].state}.`)
}

func (f *fleet) awaitMessage(m *member, want string) {
	f.Helper()
	f.awaitStatus(want, fmt.Sprintf(`{.status.members[?(@.name==%q)].message}`, m.name))
}

// awaitEvent returns what all Events of the export say.
func (f *fleet) awaitEvent(want string) string {
	f.Helper()
	return f.hub.AwaitObject(f, want, "/api/v1/namespaces/default/events", fmt.Sprintf("{.items[?(@.involvedObject.name==%q)].message}", f.export))
}

func (f *fleet) rollOut(version string) {
	f.Helper()
	f.deploy("version: " + version)
	f.await(version + " RolledOut: Done Done Done.")
}

// soakingSince returns when the hub has started the canary's soak.
func (f *fleet) soakingSince() time.Time {
	f.Helper()
	return must(time.Parse(time.RFC3339, f.awaitStatus("Z", "{.status.members[0].soak.since}")))
}

func (m *member) steadySince() time.Time {
	m.Helper()
	return must(time.Parse(time.RFC3339, m.awaitStatus("Z", "{.status.steadySince}")))
}

func (m *member) checkUpdatedAfter(earliest time.Time) {
	m.Helper()
	if updated := *m.updated.Load(); updated.Before(earliest) {
		m.Errorf("%s was updated %s too early", m.name, earliest.Sub(updated))
	}
}

// snapshot changes with any write of the members' CRDs, or of their CrdExtensions' pins.
func (f *fleet) snapshot(extension string) (all string) {
	for _, m := range f.members() {
		all += m.awaitCRD("", "{.metadata.resourceVersion} ") + m.awaitStatus("", extension) + "\n"
	}
	return all
}

func (w *world) delete(path string) {
	w.Helper()
	if err := discovery.NewDiscoveryClientForConfigOrDie(w.server.Config).RESTClient().Delete().AbsPath(path).Do(w.Context()).Error(); err != nil {
		w.Fatal(err)
	}
}

func (w *world) eventually(what string, holds func() bool) {
	w.Helper()
	for start := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > testenv.Patience {
			w.Fatalf("waited in vain until %s", what)
		}
	}
}
