package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// Background runs a program against the cluster until the test ends, or until stop is called. Its output is shown if the test fails.
func (c *Cluster) Background(tb testing.TB, program string, args ...string) (stop func()) {
	tb.Helper()
	output := newServerLog(tb)
	cmd := exec.Command(Tether(tb, program), args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"KUBECONFIG=" + c.Kubeconfig, "PATH=" + os.Getenv("PATH")}, output.File, output.File
	if err := cmd.Start(); err != nil {
		tb.Fatal(err)
	}
	stop = sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // It may have ended by itself.
		_ = cmd.Wait()
	})
	tb.Cleanup(func() {
		if stop(); tb.Failed() {
			tb.Logf("%s said:\n%s", program, output.tail())
		}
	})
	return stop
}

// ControllerManager runs kube-controller-manager's garbage collector, and returns once that watches everything.
func (c *Cluster) ControllerManager(tb testing.TB) {
	tb.Helper()
	c.Background(tb, asset(tb, "kube-controller-manager"),
		"--kubeconfig="+c.Kubeconfig, "--controllers=garbagecollector", "--leader-elect=false", "--secure-port=0", "--kube-api-qps=200")
	c.AwaitWatches(tb, "", "podtemplates", "v1", 1)
}

// AwaitWatches waits until the API server counts so many watches on all objects of a resource.
func (c *Cluster) AwaitWatches(tb testing.TB, group, resource, version string, n int) {
	tb.Helper()
	c.Await(tb, fmt.Sprintf("group=%q,resource=%q,scope=\"cluster\",subresource=\"\",verb=\"WATCH\",version=%q} %d\n", group, resource, version, n),
		"get", "--raw=/metrics")
}

// Peer starts a second kube-apiserver on the same etcd, which takes the same credentials.
func (c *Cluster) Peer(tb testing.TB) *rest.Config {
	tb.Helper()
	output := newServerLog(tb)
	peer := &envtest.APIServer{Path: c.server.Path, EtcdURL: c.server.EtcdURL, CertDir: c.server.CertDir, Out: output, Err: output, StartTimeout: startTimeout}
	peer.Authn, peer.CA = c.server.Authn, c.server.CA
	peer.Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none").Set("shutdown-watch-termination-grace-period", "1s")
	stopWith(tb, "the second kube-apiserver", peer.Stop)
	if err := peer.Start(); err != nil {
		tb.Fatalf("starting a second kube-apiserver: %v\n%s", err, output.tail())
	}
	// A server's Lease is named after its host, which these two share.
	c.MustKubectl(tb, fmt.Sprintf(`---
{apiVersion: coordination.k8s.io/v1, kind: Lease, spec: {renewTime: %q, leaseDurationSeconds: 3600},
		metadata: {name: apiserver-peer, namespace: kube-system, labels: {apiserver.kubernetes.io/identity: kube-apiserver}}}`,
		time.Now().Add(30*time.Second).UTC().Format(metav1.RFC3339Micro)), "create", "-f", "-")
	config := rest.CopyConfig(c.Config)
	config.Host = "https://" + peer.HostPort()
	return config
}
