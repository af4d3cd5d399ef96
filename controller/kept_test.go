package controller_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/crdpm/crdpm/controller"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/test/testenv"
)

const kept = "crdpm.dev/kept"

var large = strings.Repeat("x", 300_000)

// keeping returns the metadata of an object whose annotation would set a field of a version.
func keeping(version, part, field string) string {
	return fmt.Sprintf(`"annotations": {%q: %q}`, kept,
		fmt.Sprintf(`{"format":1,"versions":{%q:{"fields":{%q:{"hidden":true,"fields":{%q:{"set":["forged"]}}}}}}}`, version, part, field))
}

// asTenant returns the world of somebody who may write widgets, but not their status.
func (w *world) asTenant() *world {
	w.kubectl("", "create", "-n", w.export, "serviceaccount", "tenant")
	w.kubectl(fmt.Sprintf(`{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": %q},
		"rules": [{"apiGroups": [%q], "resources": ["widgets"], "verbs": ["*"]}]}`, w.export, w.group), "create", "-f-")
	w.kubectl("", "create", "rolebinding", w.export, "--role", w.export, "--serviceaccount", w.export+":tenant")
	tenant := w.server.As(w, w.export, "tenant")
	tenant.Await(w, "yes", "auth", "can-i", "patch", "widgets."+w.group)
	return &world{T: w.T, server: &site{Cluster: tenant}, export: w.export, group: w.group}
}

func (w *world) patch(version, name, patch string, subresource ...string) error {
	_, err := w.through(version).Patch(w.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	return err
}

func (w *world) create(version, name, content string) error {
	_, err := w.through(version).Create(w.Context(), w.widget(version, name, content), metav1.CreateOptions{})
	return err
}

func (w *world) wantRefused(what string, err error, reason string) {
	w.Helper()
	if err == nil || !strings.Contains(err.Error(), reason) {
		w.Errorf("%s: got %.400v, want a refusal with %q", what, err, reason)
	}
}

func (w *world) wantListed(want int) {
	w.Helper()
	for _, version := range []string{"v1", "v1alpha1"} {
		if list, err := w.through(version).List(w.Context(), metav1.ListOptions{}); err != nil {
			w.Errorf("listing %s: %v", version, err)
		} else if len(list.Items) != want {
			w.Errorf("%s lists %d objects, want %d", version, len(list.Items), want)
		}
	}
}

func refusesValuesKeptByHand(w *world) {
	w.extend(w.evolve())
	w.awaitExtension("v2.0.0 Ready=True Installed")
	tenant, ctx := w.asTenant(), w.Context()
	apply := func(version, content string) error {
		_, err := tenant.through(version).Apply(ctx, "a", w.widget(version, "a", content), metav1.ApplyOptions{FieldManager: version, Force: true})
		return err
	}
	must(0, apply("v1", "spec: {extra: e, targets: [{name: a}, {name: tail}]}"))

	w.Log("An apply has the webhook make the annotation anew, however soon after the last.")
	for _, name := range []string{"b", "c", "d"} {
		must(0, apply("v1alpha1", "spec: {legacy: l, target: {name: "+name+"}}"))
	}
	must(0, w.patch("v1", "a", `{"status": {"reason": "earlier"}}`, "status"))
	earlier := must(tenant.through("v1alpha1").Get(ctx, "a", metav1.GetOptions{})).GetAnnotations()
	must(0, w.patch("v1", "a", `{"status": {"reason": "r"}}`, "status"))
	must(0, apply("v1alpha1", "spec: {legacy: m, target: {name: e}}"))
	read := must(tenant.through("v1alpha1").Get(ctx, "a", metav1.GetOptions{}))
	read.SetLabels(map[string]string{"handed": "back"})
	read = must(tenant.through("v1alpha1").Update(ctx, read, metav1.UpdateOptions{}))

	// These have the API server drop its record of who wrote the annotation.
	entry := func(manager, version string, year int) string {
		return fmt.Sprintf(`{"manager": %q, "operation": "Update", "apiVersion": "%s/%s", "time": "%d-01-01T00:00:00Z", "fieldsType": "FieldsV1", "fieldsV1": {"f:spec": {}}}`,
			manager, w.group, version, year)
	}
	crowd := []string{entry("first", "v1alpha1", 2000), entry("ancient-changes", "v1alpha1", 2500)}
	for i := range 9 {
		crowd = append(crowd, entry(fmt.Sprint("m", i), "v1alpha1", 3000))
	}
	status := keeping("v1", "status", "state")
	for what, c := range map[string]struct{ through, metadata string }{
		"the status":                 {"v1alpha1", status},
		"a field, unvalidated":       {"v1alpha1", keeping("v1", "spec", "extra")},
		"the old version's status":   {"v1", keeping("v1alpha1", "status", "phase")},
		"an earlier annotation":      {"v1alpha1", `"annotations": ` + string(must(json.Marshal(earlier)))},
		"erasing the status":         {"v1alpha1", `"annotations": null`},
		"with no managedFields":      {"v1alpha1", status + `, "managedFields": [{}]`},
		"with broken managedFields":  {"v1alpha1", status + `, "managedFields": [` + entry("m", "v9", 2000) + `]`},
		"with crowded managedFields": {"v1alpha1", status + `, "managedFields": [` + strings.Join(crowd, ",") + `]`},
	} {
		w.wantRefused(what, tenant.patch(c.through, "a", `{"metadata": {`+c.metadata+`}}`), "the annotation "+kept)
	}
	forged := w.widget("v1alpha1", "a", "spec: {legacy: m}")
	must(0, json.Unmarshal([]byte(`{"name": "a", `+status+`}`), new(forged.Object["metadata"].(map[string]any))))
	_, err := tenant.through("v1alpha1").Apply(ctx, "a", forged, metav1.ApplyOptions{FieldManager: "v1alpha1", Force: true})
	w.wantRefused("an apply", err, "only crdpm writes")
	forged.SetName("b")
	_, err = tenant.through("v1alpha1").Create(ctx, forged, metav1.CreateOptions{})
	w.wantRefused("a new object", err, "only crdpm writes")
	w.awaitWidget("v1", "a", `{"extra":"e","targets":[{"name":"e"},{"name":"tail"}]}{"reason":"r"}.`)

	w.Log("An administrator can restore an object, and other kinds may carry a copy of the annotation.")
	must(0, w.through("v1").Delete(ctx, "a", metav1.DeleteOptions{}))
	read.SetResourceVersion("")
	must(w.through("v1alpha1").Create(ctx, read, metav1.CreateOptions{}))
	w.awaitWidget("v1", "a", `{"extra":"e","targets":[{"name":"e"},{"name":"tail"}]}`)
	w.kubectl("", "annotate", "-n", w.export, "serviceaccount", "tenant", kept+"="+earlier[kept])
}

func findsWhatCannotBeKept(w *world) {
	upgrade := w.evolve() + ", interval: 1s"
	w.extend("version: v1.0.0")
	w.awaitExtension("v1.0.0 Ready=True Installed")
	must(0, w.create("v1alpha1", "large", "spec: {legacy: "+large+"}"))
	must(0, w.create("v1alpha1", "planted", "spec: {}"))
	must(0, w.patch("v1alpha1", "planted", `{"metadata": {`+keeping("v1", "status", "state")+`}}`))
	w.extend(upgrade)
	const findings = `{range .status.findings[*]}{.type} {.path} {.objects} {end}`
	w.awaitExtension("v1.0.0 Ready=False Stalled=True Held")
	w.awaitStatus(`Unconvertible .metadata.annotations["crdpm.dev/kept"] ["default/planted"] Unconvertible .spec.legacy ["default/large"]`, findings)

	must(0, w.patch("v1alpha1", "planted", `{"metadata": {"annotations": null}}`))
	must(0, w.patch("v1alpha1", "large", `{"spec": {"legacy": null}}`))
	w.awaitStatus(`True Migrated ["v1"]`, stored)
	w.wantRefused("a large field of the old version", w.patch("v1alpha1", "large", `{"spec": {"legacy": "`+large+`"}}`), "too large")
	w.wantRefused("a new object with one", w.create("v1alpha1", "new", "spec: {legacy: "+large+"}"), "too large")

	w.Log("A large field of the new version is safe from old clients, which can still delete the object.")
	must(0, w.patch("v1", "large", `{"metadata": {"finalizers": ["example.com/a", "example.com/b"]}, "spec": {"extra": "`+large+`"}}`))
	w.wantRefused("a write of a part", w.patch("v1alpha1", "large", `{"spec": {"relic": "r"}}`), "too large")
	w.wantListed(2)
	must(0, w.through("v1alpha1").Delete(w.Context(), "large", metav1.DeleteOptions{}))
	must(0, w.patch("v1alpha1", "large", `{"metadata": {"finalizers": ["example.com/a"]}}`))
	if got := must(w.through("v1").Get(w.Context(), "large", metav1.GetOptions{})); fmt.Sprint(got.Object["spec"]) != "map[extra:"+large+"]" {
		w.Error("the last finalizer does not get to see the large field")
	}
	must(0, w.patch("v1alpha1", "large", `{"metadata": {"finalizers": null}}`))
	must(0, w.create("v1", "plain", "spec: {extra: "+large+"}"))
	must(0, w.through("v1alpha1").Delete(w.Context(), "plain", metav1.DeleteOptions{}))
	w.wantListed(1)
}

// firewall forwards connections, but none of an API server's until it is open.
// It knows those by the protocols that they offer in the TLS handshake.
func firewall(t *testing.T, to string, open *atomic.Bool) (address string) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	forward := func(in net.Conn) {
		defer in.Close()
		hello := make([]byte, 16<<10)
		n, _ := in.Read(hello)
		if !open.Load() && bytes.Contains(hello[:n], []byte("http/1.1")) {
			return
		}
		if out, err := net.Dial("tcp", to); err == nil {
			defer out.Close()
			go func() { _, _ = io.Copy(out, io.MultiReader(bytes.NewReader(hello[:n]), in)) }()
			_, _ = io.Copy(in, out)
		}
	}
	go func() {
		for in, err := listener.Accept(); err == nil; in, err = listener.Accept() {
			go forward(in)
		}
	}()
	return listener.Addr().String()
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestServeOldAmidTrouble(t *testing.T) {
	t.Parallel()
	embedded := testenv.Embedded(t)
	server := &site{Cluster: embedded, account: &testenv.Cluster{Config: rest.CopyConfig(embedded.Config)}}
	for _, crd := range kinds.InCluster() {
		server.Apply(t, crd)
	}
	w := newBareWorld(t, server)

	// The controller stops before and after each write of the CRD, until the test goes on.
	stops := make(chan chan struct{})
	var stepping atomic.Bool
	stop := func(r *http.Request) {
		resume := make(chan struct{})
		select {
		case stops <- resume:
			select {
			case <-resume:
			case <-r.Context().Done():
			}
		case <-r.Context().Done():
		}
	}
	server.account.Config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if stepping.Load() && r.Header.Get("Content-Type") == string(types.ApplyPatchType) &&
				strings.HasSuffix(r.URL.Path, w.group) && !r.URL.Query().Has("dryRun") {
				stop(r)
				defer stop(r)
			}
			return next.RoundTrip(r)
		})
	})
	var open atomic.Bool
	listening := testenv.FreeAddress(t)
	server.run(t, controller.Options{
		WebhookURL: "https://" + firewall(t, listening, &open), WebhookAddress: listening, DisableEvents: true, BackupDir: t.TempDir(),
	})
	server.Await(t, "No resources", "get", "crdextensions")
	upgrade := w.evolve() + ", interval: 1s"
	w.extend("version: v1.0.0")
	w.awaitExtension("v1.0.0 Ready=True")

	t.Log("With no objects, a webhook that only the controller reaches changes nothing.")
	w.extend(upgrade)
	w.awaitExtension("ConversionWebhookDown")
	if got := w.ofCRD("{.spec.conversion.strategy}"); got != "None" {
		t.Fatalf("the conversion is %s", got)
	}

	next := func(do func()) {
		select {
		case resume := <-stops:
			defer close(resume)
			do()
		case <-time.After(testenv.Patience):
			t.Fatal("the controller does not write the CRD")
		}
	}
	createLarge := func() { must(0, w.create("v1alpha1", "large", "spec: {legacy: "+large+"}")) }
	const storage = "{.spec.versions[?(@.storage==true)].name}"
	wantHeld := func() {
		t.Helper()
		w.awaitExtension("cannot be converted at .spec.legacy")
		w.wantListed(1)
		must(0, w.patch("v1", "large", `{"spec": {"extra": "e"}}`))
		must(0, w.patch("v1alpha1", "large", `{}`))
		if got := server.Stored(t, w.group, "widgets")["large"]; w.ofCRD(storage) != "v1alpha1" || !strings.Contains(fmt.Sprint(got), large) {
			t.Fatalf("the storage version is %s, and etcd holds %.400v", w.ofCRD(storage), fmt.Sprint(got))
		}
		must(0, w.through("v1").Delete(t.Context(), "large", metav1.DeleteOptions{}))
	}

	t.Log("A large object that comes after the last scan keeps storage where it is.")
	stepping.Store(true)
	open.Store(true)
	next(createLarge)
	next(func() {})
	wantHeld()

	t.Log("One that comes just before storage moves breaks no list, and brings storage back.")
	next(func() {})
	next(func() {})
	next(createLarge)
	next(func() {
		stepping.Store(false)
		server.Await(t, "write the object through v1\n", "create", "--dry-run=server", "-f", w.largeManifest())
		w.wantListed(1)
	})
	wantHeld()
	w.awaitStatus(`True Migrated ["v1"]`, stored)
}

// largeManifest returns the file of a widget that only the old version can store.
func (w *world) largeManifest() string {
	file := filepath.Join(w.TempDir(), "large.json")
	must(0, os.WriteFile(file, must(json.Marshal(w.widget("v1alpha1", "probe", "spec: {legacy: "+large+"}"))), 0o600))
	return file
}
