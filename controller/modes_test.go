package controller_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/crdpm/crdpm/controller"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
)

func (w *world) crd(path string) string {
	w.Helper()
	return w.awaitCRD("", path)
}

func observesThenAdopts(w *world) {
	w.publish("v1.0.0", w.widgets())
	w.publish("v1.1.0", w.widgets("size"))
	w.extend("mode: Observe")
	w.require("default", "resources: [{kind: Widget, fields: [.spec.size]}]")
	w.awaitExtension("Ready=False Stalled=True NotInstalled")

	// The interval is long, so only a watch can bring these changes in.
	w.kubectl(testcrd.Manifest(w, w.widgets()), "apply", "-f-")
	w.awaitExtension("v1.0.0 Ready=True Observed")
	w.awaitRequirement("default", "Ready=False Stalled=True Unsatisfiable")
	w.kubectl(testcrd.Manifest(w, w.widgets("size")), "apply", "-f-")
	w.awaitExtension("v1.1.0 Ready=True Observed")
	w.awaitRequirement("default", "Ready=True Satisfied")

	w.extend("")
	w.awaitExtension("Ready=False Stalled=True Held")
	if managers := w.kubectl("", "get", "crd", "widgets."+w.group, "--show-managed-fields", "-o=jsonpath={..manager}"); strings.Contains(managers, "crdpm") {
		w.Errorf("the CRD was written to, by %s", managers)
	}
	w.extend("adopt: true")
	w.awaitExtension("v1.1.0 Ready=True Installed")
	if owner := w.crd(`{.metadata.labels.crdpm\.dev/export}`); owner != w.export {
		w.Errorf("the CRD belongs to %q", owner)
	}
}

func waitsForApproval(w *world) {
	w.publish("v1.0.0", w.widgets())
	w.publish("v1.1.0", w.widgets("size"))
	w.extend("mode: Manual")
	w.require("default", "")
	w.awaitRequirement("default", "Ready=False Reconciling=True Waiting: waiting for the cluster's owner to approve")
	w.awaitExtension("Ready=False Stalled=True AwaitingApproval")
	approval := "mode: Manual, approvedPlan: " + fmt.Sprintf("%q", w.awaitStatus("", "{.status.plan.id}"))

	w.extend(approval)
	w.awaitExtension("v1.0.0 Ready=True Installed")
	w.awaitStatus("plan=.", "plan={.status.plan}.")

	// The approval was for that plan alone.
	w.require(w.export, "minVersion: v1.1.0")
	w.awaitExtension("v1.0.0 Ready=False Stalled=True AwaitingApproval")
	w.awaitStatus("v1.1.0 standard sha256:", "{.status.plan.version} {.status.plan.channel} {.status.plan.digest}")
	w.awaitRequirement("default", "Ready=True Satisfied")
}

func suspends(w *world) {
	w.publish("v1.0.0", w.widgets())
	w.publish("v1.1.0", w.widgets("size"))
	w.extend("version: v1.0.0")
	w.awaitExtension("v1.0.0 Ready=True Installed")
	w.extend("suspend: true")
	w.require("default", "minVersion: v1.1.0")
	w.awaitRequirement("default", "Ready=False Stalled=True Unsatisfiable")
	w.awaitExtension("v1.0.0 Ready=True Suspended")
	w.extend("")
	w.awaitRequirement("default", "Ready=True Satisfied")
}

// givesWay has a rival replace the CRD, marks and all, whenever the controller has written it.
func givesWay(w *world) {
	w.publish("v1.0.0", w.widgets())
	w.publish("v1.1.0", w.widgets("size"))
	w.extend("version: v1.1.0, adopt: true, guard: false")
	w.awaitExtension("v1.1.0 Ready=True Installed")
	for range 5 {
		w.awaitCRD("size", "{.spec}")
		// Like any controller, the rival tries again after a conflict.
		for attempt := 0; ; attempt++ {
			if out, err := w.server.Kubectl(w, testcrd.Manifest(w, w.widgets()), "replace", "-f-"); err == nil {
				break
			} else if attempt == 5 {
				w.Fatal(out)
			}
		}
	}
	w.awaitExtension("Ready=False Stalled=True Contested")
	w.awaitExtension("set mode: Observe")
	if spec := w.crd("{.spec}"); strings.Contains(spec, "size") {
		w.Errorf("the controller fights on: %s", spec)
	}
	w.extend("version: v1.1.0, adopt: true")
	w.awaitExtension("v1.1.0 Ready=True Installed")
}

// passesStuckExports has far more exports wait for a registry than take turns at once.
func passesStuckExports(w *world) {
	const stuck = 20
	var waiting atomic.Int32
	endless := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, _ *http.Request) {
		waiting.Add(1)
		for ; w.Context().Err() == nil; time.Sleep(500 * time.Millisecond) {
			fmt.Fprintf(reply, "%4096s", "") // That is enough to count as progress.
			reply.(http.Flusher).Flush()
		}
	}))
	w.Cleanup(endless.Close)
	var extensions string
	for i := range stuck {
		extensions += fmt.Sprintf("---\napiVersion: crdpm.dev/v1alpha1\nkind: CrdExtension\nmetadata: {name: stuck%d, labels: {stuck: 'yes'}}\n"+
			"spec: {source: 'oci://%s/stuck%[1]d'}\n", i, endless.Listener.Addr())
	}
	w.kubectl(extensions, "create", "-f-")
	// Each is asked once as a newcomer, and once by its own run.
	for deadline := time.Now().Add(testenv.Patience); waiting.Load() < 2*stuck; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("only %d requests are under way", waiting.Load())
		}
	}

	w.publish("v1.0.0", w.widgets())
	w.extend("")
	w.require("default", "")
	w.awaitRequirement("default", "Ready=True Satisfied")
	if told := w.kubectl("", "get", "crdextensions", "-l", "stuck", "-o=jsonpath={..conditions}"); told != "" {
		w.Errorf("the others were not stuck: %s", told)
	}
	w.kubectl("", "delete", "crdextensions", "-l", "stuck", "--wait=false")
}

func TestGuardOff(t *testing.T) {
	t.Parallel()
	server := testenv.KubeAPIServer(t, testenv.WithoutPolicies)
	if _, err := (controller.Deployment{GuardOnly: true}).Install(t.Context(), server.Config); err == nil || !strings.Contains(err.Error(), "1.30") {
		t.Errorf("installing only the guard gives %v", err)
	}
	if done := must(controller.Deployment{}.Install(t.Context(), server.Config)); done.Guard || !strings.Contains(done.GuardMessage, "the guard is off") {
		t.Errorf("the installation does not say that the guard is off: %+v", done)
	}
	w := newWorld(t, &site{Cluster: server, account: server.As(t, controller.DefaultNamespace, "crdpm")})
	w.server.startReplica(t, 0)
	w.publish("v1.0.0", w.widgets())
	w.extend("version: v1.0.0")
	w.awaitStatus("True False GuardOff", `{.status.conditions[0].status} {range .status.conditions[?(@.type=="Guarded")]}{.status} {.reason}{end}`)
}
