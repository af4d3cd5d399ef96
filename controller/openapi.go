package controller

import (
	"context"
	"fmt"
	"net"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/internal/catalog/site"
	"github.com/crdpm/crdpm/internal/scan/fence"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
)

const (
	// openAPIMemory leaves most of the pod's memory to the controller's own work.
	openAPIMemory = 48 << 20
	maxSummaries  = 4096
)

// A schemaServer serves the schemas of what is installed, on every replica. It goes
// by the live CRDs, and reads none before somebody asks.
type schemaServer struct {
	listener net.Listener
	logger   logr.Logger
	// cached has only the metadata of CRDs.
	cached, direct client.Reader
	// summaries are by the uid and generation of their CRD.
	summaries *lru.Cache
}

func addSchemaServer(ctx context.Context, mgr manager.Manager, address string) error {
	listener, err := site.Listen(ctx, address)
	if err != nil {
		return fmt.Errorf("serving OpenAPI: %w", err)
	}
	mgr.GetLogger().Info("Serving OpenAPI", "address", listener.Addr().String())
	return mgr.Add(&schemaServer{listener, mgr.GetLogger(), mgr.GetClient(), mgr.GetAPIReader(), lru.New(maxSummaries)})
}

func (*schemaServer) NeedLeaderElection() bool { return false }

func (s *schemaServer) Start(ctx context.Context) error {
	warn := func(err error) { s.logger.Error(err, "Serving OpenAPI") }
	return site.New(site.Options{Catalog: s.catalog, Together: true, Memory: openAPIMemory, Warn: warn}).Serve(ctx, s.listener)
}

func (s *schemaServer) catalog(ctx context.Context) (catalog.Catalog, error) {
	var extensions v1alpha1.CrdExtensionList
	if err := s.cached.List(ctx, &extensions); err != nil {
		return nil, err
	}
	var entries []*catalog.Entry
	for _, extension := range extensions.Items {
		id, err := release.ParseID(extension.Status.Version + "/" + extension.Status.Channel)
		if err != nil {
			continue // No release is known to be installed.
		}
		e := &catalog.Entry{Export: extension.Name, Candidate: release.Candidate{ID: id}}
		for _, installed := range extension.Status.CRDs {
			if summary, err := s.summary(ctx, installed.Name); err == nil {
				e.CRDs = append(e.CRDs, summary)
			} else if client.IgnoreNotFound(err) != nil {
				return nil, err
			}
		}
		e.Load = func(ctx context.Context) ([]bundle.CRD, error) { return s.load(ctx, e.CRDs) }
		entries = append(entries, e)
	}
	return catalog.New(entries...)
}

func (s *schemaServer) summary(ctx context.Context, name string) (release.CRD, error) {
	meta := &metav1.PartialObjectMetadata{}
	meta.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	if err := s.cached.Get(ctx, client.ObjectKey{Name: name}, meta); err != nil {
		return release.CRD{}, err
	}
	if known, ok := s.summaries.Get(fmt.Sprint(meta.UID, meta.Generation)); ok {
		return known.(release.CRD), nil
	}
	def, err := s.read(ctx, name)
	if err != nil {
		return release.CRD{}, err
	}
	summary := crd.Summarize(def)
	s.summaries.Add(fmt.Sprint(def.UID, def.Generation), summary)
	return summary, nil
}

// load fails for a CRD that has changed since its summary, under whose hash the result would be kept.
func (s *schemaServer) load(ctx context.Context, summaries []release.CRD) (crds []bundle.CRD, _ error) {
	for _, summary := range summaries {
		def, err := s.read(ctx, summary.Name)
		if err != nil {
			return nil, err
		}
		if crd.Hash(def.Spec) != summary.SpecHash {
			return nil, fmt.Errorf("CRD %s has just changed", def.Name)
		}
		crds = append(crds, bundle.CRD{CustomResourceDefinition: def})
	}
	return crds, nil
}

func (s *schemaServer) read(ctx context.Context, name string) (*definition, error) {
	def := &definition{}
	err := s.direct.Get(ctx, client.ObjectKey{Name: name}, def)
	def.Annotations, def.ManagedFields = nil, nil
	def.Spec.Versions, _ = fence.Lift(def.Spec.Versions)
	return def, err
}
