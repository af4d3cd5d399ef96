package cluster_test

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// withVersionToLeave installs v1.0.0 with two objects. v2.0.0 leaves its version, and drops a field that they do not set.
func (w *world) withVersionToLeave() {
	w.publish("v1.0.0", w.crd("Widget", testcrd.Version("v1beta1", "a", "b")), w.simple("Gadget", "a"))
	w.publish("v2.0.0", w.simple("Widget", "b"), w.simple("Gadget"))
	w.apply("version: v1.0.0")
	w.create("v1beta1", "one", "spec: {b: x}")
	w.create("v1beta1", "two", "spec: {b: z}")
}

const leftBehind = `[one v1 {"b":"x"} v1 two v1 {"b":"z"} v1]`

func TestARunThatIsKilledAfterAnyWriteIsFinished(t *testing.T) {
	// The fences, taking the specs back from them, the CRDs, the objects, the stored versions and the note of what is retired.
	const writes = 2 + 2 + 2 + 2 + 1 + 1
	tests := map[string]func(*world){}
	for _, allowed := range append(testenv.Sample(t, 4, seeds(writes)), writes) {
		tests[fmt.Sprint("after ", allowed)] = func(w *world) {
			w.withVersionToLeave()
			var mu sync.Mutex
			left := int(allowed)
			w.intercept = func(*http.Request) error {
				mu.Lock()
				defer mu.Unlock()
				left--
				if left < 0 {
					return errors.New("killed")
				}
				return nil
			}
			if _, err := w.try("version: v2.0.0"); (err == nil) != (allowed == writes) {
				w.Errorf("with %d of %d writes allowed: %v", allowed, writes, err)
			}
			w.intercept = nil
			w.apply("version: v2.0.0")

			want(w, "etcd", w.stored(), leftBehind)
			widgets := w.live("Widget")
			want(w, "stored versions", widgets.Status.StoredVersions, "[v1]")
			want(w, "annotations", len(widgets.Annotations), "5")
			kept := testcrd.Version("v1beta1", "a", "b")
			kept.Served = false
			want(w, "versions", widgets.Spec.Versions[1].String(), kept.String())
			w.wantAt("v2.0.0", "Widget", "Gadget")
			want(w, "anything left to do", w.apply("").Pending(), "false")
		}
	}
	onOneServer(t, tests)
}

func TestMigration(t *testing.T) {
	onOneServer(t, map[string]func(*world){
		"tolerates other writers":               toleratesOtherWriters,
		"repairs managers of a retired version": repairsManagers,
		"trims only what is true":               trimsOnlyWhatIsTrue,
		"checks what somebody else made due":    checksForeignFlip,
		"comes before the webhook goes":         comesBeforeWebhookGoes,
	})
}

func toleratesOtherWriters(w *world) {
	w.withVersionToLeave()
	w.create("v1beta1", "three", "spec: {b: w}")
	edit := sync.OnceFunc(func() {
		must(w.widgets("v1").Patch(w.Context(), "two", types.MergePatchType, []byte(`{"spec":{"b":"edited"}}`), metav1.PatchOptions{}))
		must(0, w.widgets("v1").Delete(w.Context(), "three", metav1.DeleteOptions{}))
	})
	w.intercept = func(r *http.Request) error {
		if strings.Contains(r.URL.Path, "/widgets/") {
			edit()
		}
		return nil
	}
	want(w, "done", w.apply("version: v2.0.0").Migrations[0].Done, "true")
	want(w, "etcd", w.stored(), `[one v1 {"b":"x"} v1 two v1 {"b":"edited"} v1]`)
}

func repairsManagers(w *world) {
	w.publish("v1.0.0", w.crd("Widget", testcrd.Version("v1", "a", "b"), testcrd.Version("v1beta1", "a", "b")))
	w.publish("v2.0.0", w.simple("Widget", "a", "b"))
	w.apply("version: v1.0.0")
	w.create("v1", "untouched", "spec: {a: x}")
	must(w.widgets("v1beta1").Apply(w.Context(), "applied", w.widget("v1beta1", "applied", "spec: {a: x}"), metav1.ApplyOptions{FieldManager: "gitops"}))

	want(w, "objects rewritten", w.apply("version: v2.0.0").Migrations[0].Objects, "1")
	w.kubectl("", "patch", "crd", w.name("Widget"), "--type=json", `-p=[{"op":"remove","path":"/spec/versions/1"}]`)
	must(w.widgets("v1").Apply(w.Context(), "applied", w.widget("v1", "applied", "spec: {b: x}"), metav1.ApplyOptions{FieldManager: "gitops"}))
	want(w, "etcd", w.stored(), `[applied v1 {"b":"x"} v1 untouched v1 {"a":"x"} v1]`)
}

func trimsOnlyWhatIsTrue(w *world) {
	w.publish("v1.0.0", w.crd("Widget", testcrd.Version("v1beta1")))
	w.publish("v2.0.0", w.crd("Widget", root("required: [spec]")...))
	w.apply("version: v1.0.0")
	w.create("v1beta1", "blank", "")

	m := w.apply("version: v2.0.0, " + w.accepting(".spec")).Migrations[0]
	w.wantText(m.Message, "cannot be rewritten: default/blank")
	want(w, "stored versions", fmt.Sprint(m.Done, w.live("Widget").Status.StoredVersions), "false [v1beta1 v1]")

	must(w.widgets("v1").Patch(w.Context(), "blank", types.MergePatchType, []byte(`{"spec":{}}`), metav1.PatchOptions{}))
	m = w.apply("").Migrations[0]
	want(w, "stored versions once it is edited", fmt.Sprint(m.Done, w.live("Widget").Status.StoredVersions), "true [v1]")
}

func checksForeignFlip(w *world) {
	flipped := w.crd("Widget", testcrd.Version("v2"), testcrd.Version("v1", "a"))
	w.publish("v1.0.0", w.simple("Widget", "a"))
	w.publish("v2.0.0", flipped)
	w.apply("version: v1.0.0")
	w.create("v1", "a", "spec: {a: x}")
	w.byHand(flipped)

	w.wantText(w.apply("").Migrations[0].Message, "would lose .spec.a: default/a")
	want(w, "etcd", w.stored(), `[a v1 {"a":"x"} v1]`)
}

// renaming is a conversion webhook, to which the field old of v1beta1 is the field now of v1.
func renaming(reply http.ResponseWriter, r *http.Request) {
	var review apiextensionsv1.ConversionReview
	must(0, json.NewDecoder(r.Body).Decode(&review))
	review.Response = &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	from, to := `"old"`, `"now"`
	if strings.HasSuffix(review.Request.DesiredAPIVersion, "beta1") {
		from, to = to, from
	}
	for _, raw := range review.Request.Objects {
		var object map[string]any
		must(0, json.Unmarshal([]byte(strings.ReplaceAll(string(raw.Raw), from, to)), &object))
		object["apiVersion"] = review.Request.DesiredAPIVersion
		review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Raw: must(json.Marshal(object))})
	}
	review.Request = nil
	reply.Header().Set("Content-Type", "application/json")
	must(0, json.NewEncoder(reply).Encode(review))
}

func comesBeforeWebhookGoes(w *world) {
	webhook := httptest.NewTLSServer(http.HandlerFunc(renaming))
	defer webhook.Close()
	converted := func(config apiextensionsv1.WebhookClientConfig) *testcrd.CRD {
		return withWebhook(w.crd("Widget", testcrd.Version("v1beta1", "old"), testcrd.Version("v1", "now")), config)
	}
	w.publish("v1.0.0", converted(apiextensionsv1.WebhookClientConfig{Service: &apiextensionsv1.ServiceReference{Namespace: "none", Name: "none"}}))
	w.publish("v2.0.0", w.simple("Widget", "now"))
	w.apply("version: v1.0.0")
	w.create("v1beta1", "a", "spec: {old: x}")

	if _, err := w.try("version: v2.0.0"); !errors.Is(err, cluster.ErrWebhook) {
		w.Errorf("with the webhook down: %v", err)
	}
	want(w, "writes with the webhook down", w.writes.Load(), "0")

	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw})
	config := must(json.Marshal(apiextensionsv1.WebhookClientConfig{URL: &webhook.URL, CABundle: ca}))
	w.kubectl("", "patch", "crd", w.name("Widget"), "--type=json", `-p=[{"op":"replace","path":"/spec/conversion/webhook/clientConfig","value":`+string(config)+`}]`)
	w.server.Await(w, "x", "get", "widgets.v1."+w.group, "a", "-o=jsonpath={.spec.now}")
	w.drain = 2 * time.Second // A busy server goes on storing the old version for a moment.
	want(w, "findings", findingsOf(w.apply("version: v2.0.0")), "[]")
	want(w, "etcd", w.stored(), `[a v1 {"now":"x"} v1]`)
}
