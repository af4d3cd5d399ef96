// Package cluster is the engine that brings a cluster's CRDs to the releases
// that the solver selects. The CLI and the controller share it.
//
// It decides, then acts: [Engine.Plan] observes and checks without changing
// anything, and [Engine.Sync] carries plans out. All that it knows of earlier
// runs is marked on the CRDs, so any run carries on from any other. It never
// deletes a CRD or a custom object.
package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/crdpm/crdpm/internal/admission/guard"
	"github.com/crdpm/crdpm/internal/store/backup"
	"github.com/crdpm/crdpm/internal/store/cache"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

const (
	// fieldManager is the name under which the engine writes.
	fieldManager = guard.FieldManager
	// crdsAtOnce bounds the CRDs that are read, checked or written side by side.
	crdsAtOnce = 4

	reachTimeout   = 8 * time.Second
	listTimeout    = 15 * time.Second
	requestTimeout = 90 * time.Second
)

// Options configure an Engine. The zero value works.
type Options struct {
	// Registry reads the sources.
	Registry *registry.Client
	// SecretNamespace holds the Secrets that spec.registry names. If it is
	// empty they are not read, and the access of Registry stands in for them.
	SecretNamespace string
	// Webhook is nil outside the controller, where no old version can be kept served.
	Webhook Webhook
	// Drain is how long a request that began before a change of a CRD may still
	// write. Nil means DefaultDrain.
	Drain *time.Duration
	// Backups go into Secrets of BackupNamespace if that is set, and else into
	// BackupDir, which is DefaultBackupDir if it is empty.
	BackupNamespace, BackupDir string
	// CacheDir keeps the CRDs that were read, so that a later Engine reads only
	// those that have changed. It may be that of Registry. Empty, nothing is kept.
	CacheDir string
}

const (
	// DefaultDrain outlasts the 34 s after which an API server ends every write.
	DefaultDrain = 35 * time.Second
	// DefaultBackupDir is relative to the current folder.
	DefaultBackupDir = "crdpm-backups"
)

// An Engine works on one cluster. It is safe for concurrent use.
type Engine struct {
	host      string
	crds      apiextensionsclient.CustomResourceDefinitionInterface
	metadata  metadata.Interface
	discovery *discovery.DiscoveryClient
	sources   sources
	backups   backup.Store
	webhook   Webhook
	drainTime time.Duration
	cache     *cache.Cache

	// seen holds CRDs by name as they were last read, since they are large.
	seen sync.Map
	// groups holds a mutex for each API group in which CRDs were created.
	groups sync.Map
	// gateSites holds a refinedSites, and censuses a keptCensus, for each export with feature gates.
	gateSites, censuses sync.Map
}

// New returns an Engine for the cluster of config. It does not contact it yet.
func New(config *rest.Config, opts Options) (*Engine, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // The engine bounds its own requests, and the server has priority and fairness.
	config.WarningHandler = rest.NoWarnings{}
	if config.Timeout == 0 {
		config.Timeout = requestTimeout
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}

	e := &Engine{host: config.Host, webhook: opts.Webhook, drainTime: ptr.Deref(opts.Drain, DefaultDrain)}
	e.backups = backup.Dir(cmp.Or(opts.BackupDir, DefaultBackupDir))
	if opts.BackupNamespace != "" {
		if e.backups, err = backup.Secrets(config, opts.BackupNamespace); err != nil {
			return nil, err
		}
	}
	if host, err := url.Parse(config.Host); err == nil {
		e.host = host.Redacted()
	}
	e.sources.base = cmp.Or(opts.Registry, &registry.Client{})
	if opts.SecretNamespace != "" {
		core, err := corev1client.NewForConfigAndClient(config, client)
		if err != nil {
			return nil, err
		}
		e.sources.secrets = core.Secrets(opts.SecretNamespace)
	}
	if opts.CacheDir != "" {
		e.cache = cache.New(opts.CacheDir, e.sources.base.Warn)
	}
	if e.metadata, err = metadata.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	if e.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.ContentType = runtime.ContentTypeJSON
	extensions, err := apiextensionsclient.NewForConfigAndClient(config, client)
	if err != nil {
		return nil, err
	}
	e.crds = extensions.CustomResourceDefinitions()
	return e, nil
}

// Ping tells within seconds whether the cluster answers.
func (e *Engine) Ping(ctx context.Context) error {
	_, err := e.serverVersion(ctx)
	return err
}

func (e *Engine) serverVersion(ctx context.Context) (none release.Version, _ error) {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	data, err := e.discovery.RESTClient().Get().AbsPath("/version").DoRaw(ctx)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	switch {
	case errors.Is(err, context.Canceled):
		return none, err
	case apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err):
		return none, fmt.Errorf("the cluster at %s refuses the credentials: %w", e.host, err)
	case errors.Is(err, context.DeadlineExceeded):
		return none, fmt.Errorf("cannot reach the cluster at %s: no answer within %s", e.host, reachTimeout)
	case err != nil:
		return none, fmt.Errorf("cannot reach the cluster at %s: %w", e.host, err)
	}
	var info struct{ GitVersion string }
	_ = json.Unmarshal(data, &info) // The version is then empty.
	v, err := release.ParseKubernetes(info.GitVersion)
	if err != nil {
		return none, fmt.Errorf("the server at %s does not answer as a cluster does: it tells no version", e.host)
	}
	return v, nil
}
