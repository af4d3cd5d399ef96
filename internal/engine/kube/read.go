package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

var crdResource = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")

// A sighting is a CRD as it was last read.
type sighting struct {
	*live.CRD
	// cached is set once the cache has its spec and its status.
	cached atomic.Bool
	at     time.Time
}

// CRDs reads those for which wanted holds, given their name and export. Of all others it sees only the metadata.
func (k *Client) CRDs(ctx context.Context, wanted func(name, export string) bool) (live.View, error) {
	all, err := k.CRDMetadata(ctx)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(m *metav1.PartialObjectMetadata) bool { return !wanted(m.Name, m.Labels[live.ExportLabel]) })
	crds, err := parallel.Map(ctx, CRDsAtOnce, all, func(ctx context.Context, m *metav1.PartialObjectMetadata) (*live.CRD, error) {
		if seen := k.sighting(m.Name); seen != nil && seen.ResourceVersion == m.ResourceVersion && seen.Established() {
			return seen.CRD, nil
		}
		if def := k.fromCache(&m.ObjectMeta); def != nil {
			return k.see(def, true)
		}
		return k.settledCRD(ctx, m.Name)
	})
	crds = slices.DeleteFunc(crds, func(c *live.CRD) bool { return c == nil })
	k.Remember(crds)
	view := live.View{}
	for _, c := range crds {
		view[c.Name] = c
	}
	return view, err
}

// CRDMetadata returns that of all, which nobody may change. An API server may decode every schema for it, so runs share their lists.
func (k *Client) CRDMetadata(ctx context.Context) (all []*metav1.PartialObjectMetadata, _ error) {
	// There may be a list under way to wait out.
	ctx, cancel := context.WithTimeout(ctx, 2*listTimeout)
	defer cancel()
	list, err := k.lists.do(ctx, func() ([]metav1.PartialObjectMetadata, error) {
		start := time.Now()
		list, err := k.listMetadata(ctx, crdResource, "")
		if err == nil {
			k.forgetAllBut(list, start)
		}
		return list, err
	})
	if err != nil {
		return nil, fmt.Errorf("listing the CRDs of the cluster at %s: %w", k.host, err)
	}
	for i := range list {
		all = append(all, &list[i])
	}
	return all, nil
}

// ServesGroup reports whether discovery has an API group, as it does once a CRD of that is established.
func (k *Client) ServesGroup(ctx context.Context, group string) (bool, error) {
	err := k.discovery.RESTClient().Get().AbsPath("/apis", group).Do(ctx).Error() // The client's own call reads all groups.
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return true, err
}

// settledCRD gives the API server a moment for one that another run has just written.
func (k *Client) settledCRD(ctx context.Context, name string) (c *live.CRD, err error) {
	err = Retry(ctx, listTimeout, func() (bool, error) {
		c, err = k.CRD(ctx, name)
		return c != nil && !c.Foreign() && errors.Is(c.Trouble(), live.ErrNotEstablished), err
	})
	return c, err
}

// CRD returns one as it is now, or nil if there is none.
func (k *Client) CRD(ctx context.Context, name string) (*live.CRD, error) {
	def, err := k.crds.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading CRD %s: %w", name, err)
	}
	return k.see(def, false)
}

// Reread returns a CRD as it is now. That is [live.ErrStale] if somebody else has changed it.
func (k *Client) Reread(ctx context.Context, known *live.CRD) (*live.CRD, error) {
	now, err := k.CRD(ctx, known.Name)
	if err == nil && !live.Unchanged(known, now) {
		err = live.Stale(known.Name)
	}
	return now, err
}

func (k *Client) see(def *live.Definition, cached bool) (*live.CRD, error) {
	marks, err := live.ReadMarks(&def.ObjectMeta)
	if err != nil {
		return nil, err
	}
	seen := &sighting{CRD: live.New(def, marks), at: time.Now()}
	seen.cached.Store(cached)
	k.seen.Store(def.Name, seen)
	return seen.CRD, nil
}

func (k *Client) sighting(name string) *sighting {
	stored, _ := k.seen.Load(name)
	seen, _ := stored.(*sighting)
	return seen
}

// forgetAllBut drops the CRDs that are gone or have changed, since a controller runs for months.
// It keeps those that were seen after the list was asked for, which may be newer than that.
func (k *Client) forgetAllBut(all []metav1.PartialObjectMetadata, listed time.Time) {
	versions := map[string]string{}
	for i := range all {
		versions[all[i].Name] = all[i].ResourceVersion
	}
	for name, stored := range k.seen.Range {
		if seen := stored.(*sighting); versions[seen.Name] != seen.ResourceVersion && seen.at.Before(listed) {
			k.seen.CompareAndDelete(name, stored)
		}
	}
}

func (k *Client) listMetadata(ctx context.Context, of runtimeschema.GroupVersionResource, selector string) ([]metav1.PartialObjectMetadata, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	list, err := k.metadata.Resource(of).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// NamespaceLabels returns those of each namespace. An embedded server has none.
func (k *Client) NamespaceLabels(ctx context.Context) (map[string]map[string]string, error) {
	namespaces, err := k.listMetadata(ctx, corev1.SchemeGroupVersion.WithResource("namespaces"), "")
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	byName := map[string]map[string]string{}
	for _, namespace := range namespaces {
		byName[namespace.Name] = namespace.Labels
	}
	return byName, nil
}

// Declared returns the objects of crdpm's own kinds. There are none where those are not installed.
func (k *Client) Declared(ctx context.Context) ([]v1alpha1.CrdExtension, []v1alpha1.APIRequirement, error) {
	var (
		extensions   v1alpha1.CrdExtensionList
		requirements v1alpha1.APIRequirementList
	)
	err := k.listInto(ctx, "crdextensions", &extensions)
	if err == nil {
		err = k.listInto(ctx, "apirequirements", &requirements)
	}
	return extensions.Items, requirements.Items, err
}

func (k *Client) listInto(ctx context.Context, resource string, into runtime.Object) error {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	list, err := k.dynamic.Resource(v1alpha1.GroupVersion.WithResource(resource)).List(ctx, metav1.ListOptions{})
	if err := decode(list, err, into); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("listing the cluster's %s: %w", resource, err)
	}
	return nil
}

// decode gives an answer of the dynamic client its type, unless that has failed.
func decode(answer runtime.Unstructured, err error, into runtime.Object) error {
	if err != nil {
		return err
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(answer.UnstructuredContent(), into)
}
