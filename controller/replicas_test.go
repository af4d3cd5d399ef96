package controller_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crdpm/crdpm/controller"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
)

// replicaDrain, if set, makes the test binary a replica of the controller with that drain.
const replicaDrain = "CRDPM_TEST_REPLICA_DRAIN"

// loneMetrics, if set, is where that replica serves metrics. It then takes no Lease, which its successor would have to wait out.
const loneMetrics = "CRDPM_TEST_LONE_METRICS"

func TestMain(m *testing.M) {
	drain, err := time.ParseDuration(os.Getenv(replicaDrain))
	if err != nil {
		os.Exit(m.Run())
	}
	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil))
	log.SetLogger(logger)
	config := must(clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG")))
	opts := controller.Options{Logger: logger, Drain: &drain, MetricsAddress: os.Getenv(loneMetrics), LeaderElection: os.Getenv(loneMetrics) == ""}
	fmt.Fprintln(os.Stderr, controller.Run(context.Background(), config, opts))
	os.Exit(1)
}

// startReplica runs the controller in a process of its own, until the test ends.
func (s *site) startReplica(tb testing.TB, drain time.Duration) *os.Process {
	var output strings.Builder
	cmd := exec.CommandContext(tb.Context(), testenv.Tether(tb, must(os.Executable())))
	cmd.Env = append(os.Environ(), "KUBECONFIG="+s.account.Kubeconfig, replicaDrain+"="+drain.String())
	cmd.Stderr = &output
	if err := cmd.Start(); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := cmd.Wait(); tb.Failed() {
			tb.Logf("a replica ended with %v, after:\n%s", err, output.String()[max(0, output.Len()-4096):])
		}
	})
	return cmd.Process
}

func TestReplicas(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newSite(t))
	w.publish("v1.0.0", testcrd.New(w.group, "Widget", testcrd.Version("v1beta1", "size", "shape", "colour")))
	w.publish("v1.1.0", testcrd.New(w.group, "Widget", testcrd.Version("v1beta1", "size", "shape")))
	w.publish("v2.0.0", w.widgets("size"))
	const fence = "{.status.version} fenced={.status.crds[0].fenced}."

	leader := w.server.startReplica(t, time.Hour)
	w.extend("version: v1.0.0")
	w.awaitExtension("v1.0.0 Ready=True Installed")
	w.kubectl("apiVersion: "+w.group+"/v1beta1\nkind: Widget\nmetadata: {name: a}\nspec: {size: s}", "create", "-f-")
	w.server.startReplica(t, 3*time.Second)

	t.Log("An upgrade that is suspended in its drain is called off.")
	w.extend("version: v1.1.0")
	w.awaitStatus(`v1.0.0 fenced=[".spec.colour"]`, fence)
	w.extend("version: v1.1.0, suspend: true")
	w.awaitExtension("v1.0.0 Ready=True Suspended")
	w.awaitStatus("v1.0.0 fenced=.", fence)

	t.Log("The leader is killed in mid-upgrade.")
	w.extend("version: v1.1.0")
	w.awaitStatus(`v1.0.0 fenced=[".spec.colour"]`, fence)
	if err := leader.Kill(); err != nil {
		t.Fatal(err)
	}
	w.awaitExtension("v1.1.0 Ready=True Installed")
	w.awaitStatus("v1.1.0 fenced=.", fence)

	t.Log("The API server restarts in mid-upgrade.")
	w.extend("version: v2.0.0")
	w.awaitStatus(`v1.1.0 fenced=[".spec.shape"]`, fence)
	w.server.Restart(t)
	// A long outage costs the leader its Lease and its life, and a kubelet would start another.
	w.server.startReplica(t, time.Second)
	w.require("default", "minVersion: v2.0.0")
	w.awaitRequirement("default", "Ready=True Satisfied")
	w.awaitStatus(`True Migrated ["v1"] fenced=.`, migrated+" {.status.crds[0].storedVersions} fenced={.status.crds[0].fenced}.")
	if stored := w.server.Stored(t, w.group, "widgets")["a"]; stored.GetAPIVersion() != w.group+"/v1" || fmt.Sprint(stored.Object["spec"]) != "map[size:s]" {
		t.Errorf("etcd holds %v", stored)
	}
}
