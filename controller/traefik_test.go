package controller_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/crdpm/crdpm/controller"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

const routed = `---
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: traefik}, spec: {controllerName: traefik.io/gateway-controller}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: web},
 spec: {gatewayClassName: traefik, listeners: [{name: web, protocol: HTTP, port: %[1]s}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: backend}, spec: {ports: [{name: http, port: 80}]}}
`

const route = `---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: %[1]s},
 spec: {parentRefs: [{name: web}], rules: [{matches: [{path: {value: /%[1]s}}], backendRefs: [{name: backend, port: 80}]}]}}
`

// Traefik 3.6 watches TLSRoute as v1alpha2, which the standard channel of Gateway API does not serve. Traefik 3.7 watches v1.
func TestTraefikWithoutARequirement(t *testing.T) {
	t.Parallel()
	oldTraefik, newTraefik := testenv.Program(t, "traefik-3.6"), testenv.Program(t, "traefik-3.7")
	corpus := testenv.Shared(t, "corpus", "gateway-api")
	server := newSite(t)
	w := newBareWorld(t, server)
	server.Apply(t, controller.Deployment{}.RightsFor(w.export, []string{"gateway.networking.k8s.io", "gateway.networking.x-k8s.io"})...)
	for _, version := range []string{"v1.4.1", "v1.5.1"} {
		draft := &registry.Draft{Export: w.export, Version: must(release.ParseVersion(version)), Channels: map[release.Channel]*bundle.Bundle{}}
		for _, channel := range release.Channels() {
			draft.Channels[channel] = must(bundle.Load(nil, filepath.Join(corpus, version, string(channel))))
		}
		must(new(registry.Client).Publish(t.Context(), w.source, draft, registry.PublishOptions{AllowBreaking: true}))
	}
	server.run(t, controller.Options{})
	w.extend("version: v1.4.1, channel: experimental")
	w.awaitExtension("v1.4.1 Ready=True Installed")
	server.ControllerManager(t)

	address := testenv.FreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	w.kubectl(fmt.Sprintf(routed, port), "create", "-f", "-")
	w.serveBackend()
	traefik := func(program string, flags ...string) (stop func()) {
		return server.Background(t, program, append(flags, "--entrypoints.web.address="+address, "--providers.kubernetesgateway",
			"--global.checknewversion=false", "--global.sendanonymoususage=false")...)
	}
	stop := traefik(oldTraefik, "--providers.kubernetesgateway.experimentalchannel")
	w.awaitRouted(address, "before")

	w.kubectl("", "patch", "clusterrole", "crdpm", "--type=json", `-p=[{"op":"test","path":"/rules/0/nonResourceURLs/0","value":"/metrics"},{"op":"remove","path":"/rules/0"}]`)
	server.account.Await(t, "no", "auth", "can-i", "get", "/metrics")
	w.extend("version: v1.5.1, channel: standard")
	w.awaitExtension("v1.4.1 Ready=False Stalled=True MissingRights")
	w.grantWhatIsAsked()
	w.awaitExtension("v1.4.1 Ready=False Stalled=True Held")
	w.awaitExtension("it does not serve v1alpha2 of tlsroutes.gateway.networking.k8s.io, which a client watches\n" +
		"To resolve it, first go to v1.5.1 (experimental), which serves both v1alpha2 and v1")

	w.extend("version: v1.5.1, channel: experimental")
	w.awaitExtension("v1.5.1 Ready=True Installed")
	// A write of a TLSRoute now and then spares the controller the wait for a bookmark.
	go w.keepRouting()
	w.extend("version: v1.5.1, channel: standard")
	w.awaitExtension("To resolve it, first upgrade what uses v1alpha2 to v1")

	stop()
	traefik(newTraefik)
	w.awaitExtension("Ready=True Installed: v1.5.1 (standard)")
	w.awaitRouted(address, "after")
}

// serveBackend writes the endpoint past the API server, which takes none on loopback.
func (w *world) serveBackend() {
	backend := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) { fmt.Fprint(reply, r.URL.Path) }))
	w.Cleanup(backend.Close)
	w.server.Store(w, "/registry/endpointslices/default/backend", fmt.Appendf(nil, `{"apiVersion":"discovery.k8s.io/v1","kind":"EndpointSlice",
		"metadata":{"name":"backend","namespace":"default","labels":{"kubernetes.io/service-name":"backend"}},"addressType":"IPv4",
		"endpoints":[{"addresses":["127.0.0.1"],"conditions":{"ready":true}}],"ports":[{"name":"http","port":%d}]}`, backend.Listener.Addr().(*net.TCPAddr).Port))
}

func (w *world) keepRouting() {
	routes := must(dynamic.NewForConfig(w.server.Config)).
		Resource(schema.GroupVersionResource{Group: "gateway.networking.k8s.io", Version: "v1", Resource: "tlsroutes"}).Namespace("default")
	wait.UntilWithContext(w.Context(), func(ctx context.Context) {
		route := fmt.Appendf(nil, `{"apiVersion":"gateway.networking.k8s.io/v1","kind":"TLSRoute",
			"spec":{"hostnames":["t%d.example.com"],"rules":[{"backendRefs":[{"name":"backend","port":80}]}]}}`, time.Now().Unix())
		_, _ = routes.Patch(ctx, "busy", types.ApplyPatchType, route, metav1.PatchOptions{FieldManager: "test"}) // A fence may refuse it.
	}, 2*time.Second)
}

// awaitRouted adds a route, and waits until a request gets through it.
func (w *world) awaitRouted(address, name string) {
	w.Helper()
	w.kubectl(fmt.Sprintf(route, name), "create", "-f", "-")
	var got []byte
	for deadline := time.Now().Add(testenv.Patience); string(got) != "/"+name; time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("Traefik does not route /%s: it answers %q", name, got)
		}
		if reply, err := http.Get("http://" + address + "/" + name); err == nil {
			got, _ = io.ReadAll(reply.Body)
			reply.Body.Close()
		}
	}
}
