package cluster_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The run dies after its backup, while the bridge is still Holding. Another installer then writes the new versions.
func TestBreachWhileHolding(t *testing.T) {
	onOneServer(t, map[string]func(*world){"keeps the backup": func(w *world) {
		next := w.crd("Widget", withStatus("v1", "hostname: {type: string}"))
		w.publish("v1.0.0", w.crd("Widget", withStatus("v1", "host: {type: string}")))
		w.publish("v2.0.0", next)
		w.apply("version: v1.0.0")
		w.create("v1", "a", "spec: {host: precious}")
		w.create("v1", "b", "spec: {host: z}")
		upgrade := strings.Replace(w.converting("v2.0.0", "{from: .spec.host, to: .spec.hostname}"), "v1alpha1", "v1", 1)
		var killed atomic.Bool
		w.intercept = func(r *http.Request) error {
			if killed.Load() || w.backupCount() > 0 {
				killed.Store(true)
				return errors.New("killed")
			}
			return nil
		}
		_, err := w.try(upgrade)
		w.wantText(fmt.Sprint(err), "killed")
		w.intercept = nil
		w.wantText(w.live("Widget").Annotations["crdpm.dev/bridge"], "Holding")
		w.wantText(w.backedUp(), "precious")
		w.kubectl("", "patch", "crd", next.Name, "--type=merge", "-p", `{"spec":{"versions":`+string(must(json.Marshal(next.Spec.Versions)))+`}}`)
		w.server.Await(w, "labeled", "label", "--dry-run=server", next.Name, "a", "a=b")
		must(0, w.label("v1", "a", metav1.PatchOptions{}))

		_, err = w.try(upgrade)
		w.wantText(fmt.Sprint(err), "default/a")
		w.wantText(w.backedUp(), "precious")
	}})
}
