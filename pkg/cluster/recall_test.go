package cluster_test

import (
	"net/http"
	"path"
	"sync/atomic"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testcrd"
)

func TestRecall(t *testing.T) {
	onOneServer(t, map[string]func(*world){
		"reads no spec that it has seen":   readsNoKnownSpec,
		"sees a changed spec":              seesChangedSpec,
		"sees a changed status":            seesChangedStatus,
		"sees a CRD that was created anew": seesRecreation,
	})
}

// warmedUp installs a CRD, and returns a count of the times that later runs download it.
func warmedUp(w *world) *atomic.Int32 {
	w.cacheDir = w.TempDir()
	w.publish("v1.0.0", w.crd("Widget", testcrd.Version("v1beta1", "size"), testcrd.Version("v1", "size")))
	w.apply("version: v1.0.0")
	w.apply("version: v1.0.0")
	reads := new(atomic.Int32)
	w.answer = func(r *http.Request) *http.Response {
		if path.Base(r.URL.Path) == w.name("Widget") {
			reads.Add(1)
		}
		return nil
	}
	return reads
}

func readsNoKnownSpec(w *world) {
	reads := warmedUp(w)
	w.kubectl("", "label", "crd", w.name("Widget"), "team=a")
	want(w, "pending", w.apply("version: v1.0.0").Pending(), "false")
	want(w, "requests for the CRD", reads.Load(), "0")
}

func seesChangedSpec(w *world) {
	warmedUp(w)
	w.kubectl("", "patch", "crd", w.name("Widget"), "--type=json", `-p=[{"op": "replace", "path": "/spec/versions/0/served", "value": false}]`)
	want(w, "steps", stepsOf(w.apply("version: v1.0.0")), "[Update widgets v1.0.0]")
}

func seesChangedStatus(w *world) {
	warmedUp(w)
	w.kubectl("", "patch", "crd", w.name("Widget"), "--subresource=status", "--type=merge", `-p={"status": {"storedVersions": ["v1beta1", "v1"]}}`)
	want(w, "migrations", len(w.apply("version: v1.0.0").Migrations), "1")
}

func seesRecreation(w *world) {
	warmedUp(w)
	other := w.crd("Widget", testcrd.Version("v1beta1", "size"), testcrd.Version("v1"))
	other.Labels, other.Annotations = w.live("Widget").Labels, w.live("Widget").Annotations
	w.kubectl("", "delete", "crd", w.name("Widget"))
	w.byHand(other)
	want(w, "steps", stepsOf(w.apply("version: v1.0.0")), "[Update widgets v1.0.0]")
}
