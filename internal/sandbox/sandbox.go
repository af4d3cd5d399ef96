// Package sandbox runs a Kubernetes API server and an OCI registry inside the
// process, on loopback.
//
// The API server is the part of kube-apiserver that serves CRDs and custom
// objects, so it validates, defaults, prunes and stores them as a cluster does.
// It has no other kind: no Secrets, Events, Leases, RBAC or admission policies.
// Every namespace exists.
package sandbox

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	_ "github.com/crdpm/crdpm/internal/sandbox/quietetcd" // the one logger that klog does not reach
)

// Options configure a Cluster. The zero value gives an empty cluster on a free
// port that leaves nothing behind.
type Options struct {
	// Dir keeps the cluster's objects from one run to the next.
	// Empty means a temporary folder, removed by Stop.
	Dir string
	// Kubeconfig is where the kubeconfig is written, and removed by Stop.
	// Empty means a file in Dir.
	Kubeconfig string
	// Context is the name of the kubeconfig's context. Empty means "crdpm-sandbox".
	Context string
	// Port is the API server's port. Zero means a free one.
	Port int
}

// A Cluster is a running API server with its etcd. Several can run in one process.
type Cluster struct {
	// Config has every right and no client-side rate limit.
	Config *rest.Config
	// Kubeconfig is the absolute path of a file that holds the same credentials.
	Kubeconfig string
	// EtcdEndpoint is the URL of etcd's unix socket. Keys are laid out as
	// kube-apiserver lays them out, below /registry.
	EtcdEndpoint string

	stops []func() error // in the order of starting
}

// StartCluster returns once the API server is ready.
//
// The server's libraries log through klog, which cannot be configured per
// server, so StartCluster silences it for the process, fatal errors aside.
func StartCluster(opts Options) (*Cluster, error) {
	silenceKlog()
	c := &Cluster{}
	if err := c.start(opts); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *Cluster) start(opts Options) error {
	// The socket never goes into opts.Dir: its path must fit in about 100
	// bytes, and this folder's mode is all that guards etcd.
	private, err := os.MkdirTemp("", "crdpm-sandbox-")
	if err != nil {
		return err
	}
	c.onStop(func() error { return os.RemoveAll(private) })

	durable := opts.Dir != ""
	if !durable {
		opts.Dir = private
	}
	if opts.Kubeconfig == "" {
		opts.Kubeconfig = filepath.Join(opts.Dir, "kubeconfig")
	}
	if c.Kubeconfig, err = filepath.Abs(opts.Kubeconfig); err != nil {
		return err
	}
	if err := checkReplaceable(c.Kubeconfig); err != nil {
		return err
	}

	etcd, err := startEtcd(opts.Dir, filepath.Join(private, "etcd.sock"), durable)
	if err != nil {
		return fmt.Errorf("starting etcd: %w", err)
	}
	c.onStop(etcd.stop)
	c.EtcdEndpoint = etcd.endpoint

	server, err := startAPIServer(opts.Port, etcd.endpoint)
	if err != nil {
		return fmt.Errorf("starting the API server: %w", err)
	}
	c.onStop(server.stop)
	c.Config = server.config

	if err := writeKubeconfig(c.Kubeconfig, cmp.Or(opts.Context, contextName), c.Config); err != nil {
		return fmt.Errorf("writing the kubeconfig: %w", err)
	}
	c.onStop(func() error { return os.RemoveAll(c.Kubeconfig) })
	return nil
}

func (c *Cluster) onStop(stop func() error) { c.stops = append(c.stops, stop) }

// Stop ends open watches, waits for other requests, and stops the servers.
// A second call does nothing.
func (c *Cluster) Stop() error {
	var errs []error
	for _, stop := range slices.Backward(c.stops) {
		errs = append(errs, stop())
	}
	c.stops = nil
	return errors.Join(errs...)
}

const loopback = "127.0.0.1"

func listen(port int) (net.Listener, error) {
	return net.Listen("tcp", net.JoinHostPort(loopback, strconv.Itoa(port)))
}

// silenceKlog avoids klog.SetLogger, which is unsafe while other goroutines log.
var silenceKlog = sync.OnceFunc(func() {
	var flags flag.FlagSet
	klog.InitFlags(&flags)
	_ = flags.Set("stderrthreshold", "FATAL") // a valid value of a flag that exists
	klog.SetOutput(io.Discard)
	klog.LogToStderr(false)
})
