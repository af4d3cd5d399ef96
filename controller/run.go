// Package controller keeps a cluster's CRDs at the releases that its
// CrdExtensions and APIRequirements call for. It adds to the engine of package
// cluster only when to run, and how the result is told: conditions, Events
// and metrics. As a hub, it rolls releases over other clusters, whose own
// controllers do the work. It also holds the manifests that deploy it.
package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/crdpm/crdpm/internal/admission/guard"
	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/registry"
)

const discoveryTimeout = 10 * time.Second

// Options configure the controller. The zero value works, and opens no listener.
type Options struct {
	Logger logr.Logger
	// HealthAddress is where /healthz and /readyz are served.
	HealthAddress string
	// MetricsAddress is where /metrics is served. One controller of a process can have it.
	MetricsAddress string
	// LeaderElection has replicas take turns, by a Lease in Namespace. Run fails
	// if it cannot renew the Lease in time, and the process must then end.
	LeaderElection bool
	// Drain is that of [cluster.Options].
	Drain *time.Duration
	// Backups go into BackupDir if that is set, and else into Secrets of
	// Namespace, the controller's own, which is DefaultNamespace if it is empty.
	BackupDir, Namespace string
	// Access and Offline are those of [registry.Client]. An export's spec.registry overrides the first.
	Access  registry.Access
	Offline bool
	// CacheDir keeps releases for when their registry is down. If it is empty, a temporary folder does.
	CacheDir string
	// DisableEvents is for API servers that have no Events.
	DisableEvents bool
	// WebhookURL is where API servers reach the conversion webhook, as https://HOST:PORT.
	// Port 0 is any free one. If it is empty, they use the Service of a [Deployment].
	WebhookURL string
	// WebhookAddress is where the webhook listens, if not at the URL's host and port.
	// With neither there is no webhook, and no old version can be kept served.
	WebhookAddress string

	// OpenAPIAddress is where the schemas of what is installed are served. Without a host, that is on loopback.
	OpenAPIAddress string

	// Members stand in for the Secrets of a hub's members, on an API server that has no Secrets.
	Members []corev1.Secret

	// overlap is that of the webhook's certificates, which tests shorten.
	overlap time.Duration
}

// Run runs the controller on the cluster of cfg until ctx ends.
func Run(ctx context.Context, cfg *rest.Config, opts Options) error {
	if opts.Logger.GetSink() == nil {
		opts.Logger = logr.FromSlogHandler(slog.DiscardHandler)
	}
	sources := &registry.Client{
		Access:    opts.Access,
		CacheDir:  opts.CacheDir,
		Offline:   opts.Offline,
		NoFolders: true,
		Warn:      func(message string) { opts.Logger.Info(message) },
	}
	if opts.CacheDir == "" {
		if dir, err := os.MkdirTemp("", "crdpm-cache"); err == nil {
			defer os.RemoveAll(dir)
			sources.CacheDir = dir
		}
	}
	deployment := Deployment{Namespace: opts.Namespace}
	engineOptions := cluster.Options{
		Registry:        sources,
		SecretNamespace: deployment.namespace(),
		Drain:           opts.Drain,
		BackupDir:       opts.BackupDir,
		KeepsReleases:   true,
	}
	if opts.BackupDir == "" {
		engineOptions.BackupNamespace = deployment.namespace()
	}
	var hook *converter
	engineOptions.Webhook = func(ctx context.Context, def *definition) (*apiextensionsv1.WebhookClientConfig, error) {
		return hook.clientConfig(ctx, def)
	}
	engine, err := cluster.New(throttled(cfg), engineOptions)
	if err != nil {
		return err
	}
	if err := engine.Ping(ctx); err != nil {
		return err
	}
	mgr, err := newManager(cfg, opts)
	if err != nil {
		return err
	}
	if err := awaitOwnKinds(ctx, mgr.GetRESTMapper()); err != nil {
		return err
	}
	// It answers before the manager says that it is ready, and for as long as the manager needs it.
	if hook, err = startConverter(ctx, cfg, opts); err != nil {
		return err
	} else if hook != nil {
		defer hook.stop()
		if err := mgr.Add(&keeper{converter: hook, mgr: mgr}); err != nil {
			return err
		}
	}
	if opts.OpenAPIAddress != "" {
		if err := addSchemaServer(ctx, mgr, opts.OpenAPIAddress); err != nil {
			return err
		}
	}
	if err := indexRequirements(ctx, mgr.GetFieldIndexer()); err != nil {
		return err
	}
	r := &reconciler{
		client: mgr.GetClient(), uncached: mgr.GetAPIReader(), engine: engine, deployment: deployment, registryErrors: newRegistryErrors(),
		migrations: newMigrations(engine, deployment), turns: newTurns(), newcomers: newcomers{engine: engine}, guard: guardCheck{engine: engine},
	}
	if !opts.DisableEvents {
		r.events = mgr.GetEventRecorder(name)
	}
	namespaces, err := watchesNamespaces(ctx, cfg)
	if err != nil {
		return err
	}
	if err := r.watch(mgr, namespaces); err != nil {
		return err
	}
	if err := newPreviewer(r).watch(mgr); err != nil {
		return err
	}
	fleets, err := newHub(cfg, r, opts)
	if err != nil {
		return err
	} else if err := mgr.Add(fleets); err != nil {
		return err
	}
	if opts.MetricsAddress != "" {
		c := collector{r, fleets, mgr.Elected()}
		if err := metrics.Registry.Register(c); err != nil {
			return err
		}
		defer metrics.Registry.Unregister(c)
	}
	r.guard.look(logr.NewContext(ctx, mgr.GetLogger()))
	return mgr.Start(ctx)
}

func newManager(cfg *rest.Config, opts Options) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(v1alpha1.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme), corev1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	cfg = rest.CopyConfig(cfg)
	cfg.QPS = -1
	mgr, err := manager.New(cfg, manager.Options{
		Scheme:                 scheme,
		Logger:                 opts.Logger,
		MapperProvider:         newMapper,
		Metrics:                metricsserver.Options{BindAddress: cmp.Or(opts.MetricsAddress, "0")},
		HealthProbeBindAddress: opts.HealthAddress,
		Cache:                  cache.Options{DefaultTransform: slim},
		// A status is written only where it differs from the cached one, which must therefore not trail.
		Client:     client.Options{Cache: &client.CacheOptions{EnableReadYourWritesConsistency: new(true)}},
		Controller: config.Controller{SkipNameValidation: new(true)},

		// Only the reconciler waits to be elected. Whatever is served, every replica serves.
		LeaderElection:                opts.LeaderElection,
		LeaderElectionID:              name,
		LeaderElectionNamespace:       cmp.Or(opts.Namespace, DefaultNamespace),
		LeaderElectionReleaseOnCancel: true,
		// Twice the usual, since many new CRDs keep an API server busy, and a failover is not urgent.
		LeaseDuration: new(30 * time.Second),
		RenewDeadline: new(20 * time.Second),
	})
	if err != nil {
		return nil, err
	}
	return mgr, errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping))
}

// slim drops what is never read from the cache. An annotation of kubectl's holds a whole CRD.
func slim(cached any) (any, error) {
	if object, ok := cached.(client.Object); ok {
		object.SetManagedFields(nil)
		_, served := object.GetAnnotations()[convert.ServedAnnotation]
		kept := map[string]string{}
		if served {
			kept[convert.ServedAnnotation] = ""
		}
		for _, key := range []string{guard.BreakGlass, v1alpha1.RollCallAnnotation} {
			if value, ok := object.GetAnnotations()[key]; ok {
				kept[key] = value
			}
		}
		object.SetAnnotations(kept)
	}
	return cached, nil
}

// watchesNamespaces is false of a server that has little but CRDs.
func watchesNamespaces(ctx context.Context, cfg *rest.Config) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	c, err := discovery.NewDiscoveryClientForConfig(cfg)
	if err != nil {
		return false, err
	}
	var core metav1.APIResourceList
	if err := c.RESTClient().Get().AbsPath("/api/v1").Do(ctx).Into(&core); client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("reading the cluster's discovery: %w", err)
	}
	return slices.ContainsFunc(core.APIResources, func(r metav1.APIResource) bool {
		return r.Name == "namespaces" && slices.Contains(r.Verbs, "watch")
	}), nil
}

// newMapper has a timeout of its own, since discovery takes no context.
func newMapper(cfg *rest.Config, shared *http.Client) (meta.RESTMapper, error) {
	timed := *shared
	timed.Timeout = discoveryTimeout
	return apiutil.NewDynamicRESTMapper(cfg, &timed)
}

// awaitOwnKinds allows for CRDs that were applied just a moment ago.
func awaitOwnKinds(ctx context.Context, mapper meta.RESTMapper) error {
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 10*time.Second, true, func(context.Context) (bool, error) {
		for _, kind := range []string{kinds.CrdExtension, kinds.APIRequirement} {
			if _, err := mapper.RESTMapping(v1alpha1.GroupVersion.WithKind(kind).GroupKind(), v1alpha1.GroupVersion.Version); meta.IsNoMatchError(err) {
				return false, nil
			} else if err != nil {
				return false, fmt.Errorf("reading the cluster's discovery: %w", err)
			}
		}
		return true, nil
	})
	if err == context.DeadlineExceeded { //nolint:errorlint // A wrapped one is a request's, not the poll's.
		return fmt.Errorf("the cluster does not serve %s: run `crdpm install`", v1alpha1.GroupVersion)
	}
	return err
}
