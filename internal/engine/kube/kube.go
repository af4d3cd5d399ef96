// Package kube is the only part of the engine that speaks to an API server.
// Whoever holds only a [Reader] cannot change the cluster.
package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/crdpm/crdpm/internal/admission/policy"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/store/cache"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

// A Reader looks at a cluster, tries writes as dry runs, and waits for what was written to take effect.
type Reader interface {
	Version(context.Context) (release.Version, error)
	CRDs(ctx context.Context, wanted func(name, export string) bool) (live.View, error)
	Recall(watched []metav1.PartialObjectMetadata, wanted func(name, export string) bool) (_ live.View, ok bool)
	CRDMetadata(context.Context) ([]*metav1.PartialObjectMetadata, error)
	CRD(ctx context.Context, name string) (*live.CRD, error)
	ServesGroup(ctx context.Context, group string) (bool, error)
	EachCRD(ctx context.Context, visit func(*live.Definition)) error
	Reread(context.Context, *live.CRD) (*live.CRD, error)
	Remember([]*live.CRD)
	Declared(context.Context) ([]v1alpha1.CrdExtension, []v1alpha1.APIRequirement, error)
	NamespaceLabels(context.Context) (map[string]map[string]string, error)

	Object(ctx context.Context, c Collection, obj *Object) (*Object, error)
	EachPage(ctx context.Context, c Collection, visit func(*Page) error) error
	EachMetadata(ctx context.Context, c Collection, visit func(*Object) error) error
	EachHeader(ctx context.Context, c Collection, visit func(before int, page []Header)) error
	Fetch(context.Context, Collection, Header) error
	WebhookFault(context.Context, *live.CRD) string
	Scan(ctx context.Context, c Collection, s *scan.Scan, visit func(schema.Object, []scan.Hit) error) (*scan.Tally, error)

	Servers(context.Context) (*Servers, error)
	Revision(context.Context, Collection) (string, error)
	WatchMetadata(ctx context.Context, c Collection, since string) (watch.Interface, error)
	HelmReleases(context.Context) ([]live.HelmRelease, error)
	HelmRecord(context.Context, live.HelmRelease) (live.HelmRecord, error)

	HasPolicies(context.Context) (bool, error)
	Policies(ctx context.Context, export string) ([]policy.Object, error)
	Policy(context.Context, policy.Object) (*policy.Object, error)
	Guard(context.Context) (GuardState, error)

	TryApply(ctx context.Context, current, target *live.CRD) (*live.Definition, error)
	TryPatch(ctx context.Context, name string, ops ...jsonpatch.Operation) (*live.Definition, error)
	TryMark(ctx context.Context, target *live.CRD) error
	KeepsOwners(context.Context, *live.CRD) bool
	TryUnmark(context.Context, *live.CRD) error
	TryPolicy(context.Context, policy.Object) (*policy.Object, error)

	AwaitServed(context.Context, ...*live.CRD) ([]*live.CRD, error)
	AwaitFence(context.Context, *live.CRD) error
	AwaitDoor(context.Context, *live.CRD) error
	AwaitLifted(ctx context.Context, was *live.CRD)
	AwaitRestart(context.Context) error
}

// A Writer changes a cluster. Each write of a CRD or an object is on condition that
// this still is what was checked. It cannot delete either.
type Writer interface {
	Reader

	Apply(ctx context.Context, checked, target *live.CRD) (*live.CRD, error)
	Mark(ctx context.Context, checked, target *live.CRD) (*live.CRD, error)
	Patch(ctx context.Context, checked *live.CRD, ops ...jsonpatch.Operation) (*live.CRD, error)
	SetStoredVersions(ctx context.Context, checked *live.CRD, versions []string) (*live.CRD, error)
	SetHeartbeat(ctx context.Context, bridge *live.CRD, value string) error
	Unmark(ctx context.Context, name string) error

	PatchObject(ctx context.Context, c Collection, obj *Object, patch ObjectPatch) (*Object, error)

	ApplyPolicy(context.Context, policy.Object) error
	RemovePolicy(context.Context, policy.Object) error
	UnmarkPolicy(context.Context, policy.Object) error
}

const (
	// CRDsAtOnce bounds the CRDs that are read, checked or written side by side.
	CRDsAtOnce = 4
	// MaxConflicts bounds how often a write is repeated because of another.
	MaxConflicts = 10
	// MaxStoredSize is etcd's default limit on a request, less room for the key, the status and the field managers.
	MaxStoredSize = 3<<19 - 8<<10

	reachTimeout   = 8 * time.Second
	listTimeout    = 15 * time.Second
	requestTimeout = 90 * time.Second
)

// A Client is the Reader and the Writer of one cluster. It is safe for concurrent use.
type Client struct {
	host      string
	config    *rest.Config
	core      corev1client.CoreV1Interface
	crds      apiextensionsclient.CustomResourceDefinitionInterface
	dynamic   dynamic.Interface
	metadata  metadata.Interface
	discovery *discovery.DiscoveryClient
	cache     *cache.Cache
	// seen holds a *sighting for each CRD, by name, since they are large.
	seen  sync.Map
	lists *batcher[[]metav1.PartialObjectMetadata]
}

// New returns a Client, and contacts nothing yet. The cache, which may be nil, spares later Clients the CRDs that have not changed.
func New(config *rest.Config, crdCache *cache.Cache) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // The engine bounds its own requests, and the server has priority and fairness.
	config.WarningHandler = rest.NoWarnings{}
	config.Timeout = cmp.Or(config.Timeout, requestTimeout)
	transport, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	k := &Client{host: config.Host, config: rest.CopyConfig(config), cache: crdCache, lists: newBatcher[[]metav1.PartialObjectMetadata]()}
	if host, err := url.Parse(config.Host); err == nil {
		k.host = host.Redacted()
	}
	if k.dynamic, err = dynamic.NewForConfigAndClient(config, transport); err != nil {
		return nil, err
	}
	if k.metadata, err = metadata.NewForConfigAndClient(config, transport); err != nil {
		return nil, err
	}
	if k.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(config, transport); err != nil {
		return nil, err
	}
	if k.core, err = corev1client.NewForConfigAndClient(config, transport); err != nil {
		return nil, err
	}
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.ContentType = runtime.ContentTypeJSON
	extensions, err := apiextensionsclient.NewForConfigAndClient(config, transport)
	if err != nil {
		return nil, err
	}
	k.crds = extensions.CustomResourceDefinitions()
	return k, nil
}

// Secrets returns those of a namespace, for credentials and backups. It is nil for no namespace.
func (k *Client) Secrets(namespace string) corev1client.SecretInterface {
	if namespace == "" {
		return nil
	}
	return k.core.Secrets(namespace)
}

// Version returns the API server's. It tells within seconds if that does not answer.
func (k *Client) Version(ctx context.Context) (none release.Version, _ error) {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	info, err := k.discovery.ServerVersionWithContext(ctx)
	failure, unreachable := errors.AsType[*url.Error](err)
	_, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return none, context.Canceled
	case apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err):
		return none, fmt.Errorf("the cluster at %s refuses the credentials: %w", k.host, err)
	case errors.Is(err, context.DeadlineExceeded):
		return none, fmt.Errorf("cannot reach the cluster at %s: no answer within %s", k.host, reachTimeout)
	case unreachable:
		return none, fmt.Errorf("cannot reach the cluster at %s: %w", k.host, failure.Err)
	case answered:
		return none, fmt.Errorf("cannot reach the cluster at %s: %w", k.host, err)
	case err == nil:
		if v, err := release.ParseKubernetes(info.GitVersion); err == nil {
			return v, nil
		}
	}
	return none, fmt.Errorf("the server at %s does not answer as a cluster does: it tells no version", k.host)
}
