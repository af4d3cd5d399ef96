package testenv

import (
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crdpm/crdpm/internal/sandbox"
)

// A Cluster is an API server with no nodes and no controllers.
type Cluster struct {
	// Config has every right and no client-side rate limit.
	Config *rest.Config
	// Kubeconfig is the path of a file that holds the same credentials.
	Kubeconfig string

	etcdEndpoint string
	// server is nil for the embedded one.
	server *envtest.APIServer
}

var quietEnvtest = sync.OnceFunc(func() { log.SetLogger(logr.FromSlogHandler(slog.DiscardHandler)) })

// An Option changes how kube-apiserver is run.
type Option func(*envtest.APIServer)

// WithoutPolicies turns admission policies off, as on a server before 1.30.
func WithoutPolicies(server *envtest.APIServer) {
	const group = "admissionregistration.k8s.io/v1"
	server.Configure().
		Append("runtime-config", group+"/validatingadmissionpolicies=false", group+"/validatingadmissionpolicybindings=false").
		Set("disable-admission-plugins", "ServiceAccount", "ValidatingAdmissionPolicy")
}

// EnforcingOwners lets only those who may delete an object change its ownerReferences, as on OpenShift.
func EnforcingOwners(server *envtest.APIServer) {
	server.Configure().Append("enable-admission-plugins", "OwnerReferencesPermissionEnforcement")
}

// KubeAPIServer starts the kube-apiserver and etcd in KUBEBUILDER_ASSETS.
func KubeAPIServer(tb testing.TB, options ...Option) *Cluster {
	tb.Helper()
	quietEnvtest()
	dir := tb.TempDir()
	output := newServerLog(tb)
	etcd := &envtest.Etcd{Path: Tether(tb, asset(tb, "etcd")), Out: output, Err: output}
	server := &envtest.APIServer{Path: Tether(tb, asset(tb, "kube-apiserver")), Out: output, Err: output}
	server.CertDir = tb.TempDir() // so that credentials outlast a restart
	server.Configure().
		// By default the server advertises the machine's outward address, and fails without one.
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		// By default an open watch holds up the shutdown for a minute.
		Set("shutdown-watch-termination-grace-period", "1s")
	for _, option := range options {
		option(server)
	}

	env := &envtest.Environment{
		ControlPlane:             envtest.ControlPlane{APIServer: server, Etcd: etcd},
		UseExistingCluster:       new(false), // whatever USE_EXISTING_CLUSTER says
		ControlPlaneStartTimeout: startTimeout,
		ControlPlaneStopTimeout:  time.Minute,
	}
	stopWith(tb, "kube-apiserver", env.Stop)
	config, err := env.Start()
	if err != nil {
		tb.Fatalf("starting kube-apiserver: %v\n%s", err, output.tail())
	}
	config.QPS = -1

	kubeconfig := filepath.Join(dir, "kubeconfig")
	if err := os.WriteFile(kubeconfig, env.KubeConfig, 0o600); err != nil {
		tb.Fatal(err)
	}
	return &Cluster{Config: config, Kubeconfig: kubeconfig, etcdEndpoint: etcd.URL.String(), server: server}
}

// Restart stops kube-apiserver, and starts it again at the same address and on the same etcd.
func (c *Cluster) Restart(tb testing.TB) {
	tb.Helper()
	if err := c.server.Stop(); err != nil {
		tb.Fatalf("stopping kube-apiserver: %v", err)
	}
	if err := c.server.Start(); err != nil {
		tb.Fatalf("starting kube-apiserver again: %v", err)
	}
}

// Embedded starts the sandbox's API server in this process. It needs nothing
// installed and starts quickly, but serves only CRDs and custom objects.
func Embedded(tb testing.TB) *Cluster {
	tb.Helper()
	c, err := sandbox.StartCluster(sandbox.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	stopWith(tb, "the embedded API server", c.Stop)
	return &Cluster{Config: c.Config, Kubeconfig: c.Kubeconfig, etcdEndpoint: c.EtcdEndpoint}
}

// EtcdEndpoint returns where etcd's client can read what is stored, without TLS.
// A custom object is JSON, at /registry/GROUP/PLURAL/[NAMESPACE/]NAME.
func (c *Cluster) EtcdEndpoint() string { return c.etcdEndpoint }

// Kubectl runs the kubectl in KUBEBUILDER_ASSETS against the cluster, and returns
// its stdout and stderr together. Each run discovers the cluster's APIs anew.
func (c *Cluster) Kubectl(tb testing.TB, stdin string, args ...string) (string, error) {
	tb.Helper()
	if len(args) > 0 && args[0] == "apply" {
		// Or else each change of a custom object has the server merge the schemas of all CRDs,
		// and kubectl download them, only to send a plain merge patch after all.
		args = append([]string{"apply", "--openapi-patch=false"}, args[1:]...)
	}
	for start := time.Now(); ; {
		cmd := exec.Command(Tether(tb, asset(tb, "kubectl")), args...)
		cmd.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig, "KUBECACHEDIR="+tb.TempDir(), "KUBERC=off",
			"GOGC=off", "GOMEMLIMIT=512MiB") // Collecting garbage is a quarter of a short run.
		cmd.Stdin = strings.NewReader(stdin)
		out, err := cmd.CombinedOutput()
		// `kubectl wait` gives up on a CRD that is too new to have conditions.
		if err == nil || !strings.Contains(string(out), ".status.conditions accessor error") || time.Since(start) > Patience {
			return string(out), err
		}
	}
}
