package cluster

import (
	"context"
	"errors"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/parallel"
)

var crdResource = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")

// observe reads the CRDs for which wanted holds, given their name and export.
// Of all others it sees only the metadata.
func (e *Engine) observe(ctx context.Context, wanted func(name, export string) bool) (view, error) {
	listCtx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	list, err := e.metadata.Resource(crdResource).List(listCtx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing the CRDs of the cluster at %s: %w", e.host, err)
	}
	e.forgetCRDs(list.Items)
	var relevant []*metav1.ObjectMeta
	for i := range list.Items {
		meta := &list.Items[i].ObjectMeta
		if wanted(meta.Name, meta.Labels[ExportLabel]) {
			relevant = append(relevant, meta)
		}
	}
	crds, err := parallel.Map(ctx, crdsAtOnce, relevant, func(ctx context.Context, meta *metav1.ObjectMeta) (*liveCRD, error) {
		seen, _ := e.seen.Load(meta.Name)
		if live, ok := seen.(*liveCRD); ok && live.ResourceVersion == meta.ResourceVersion && live.established() {
			return live, nil
		}
		if def := e.recall(meta); def != nil {
			return e.see(def, true)
		}
		return e.readSettled(ctx, meta.Name)
	})
	e.remember(crds)
	v := view{}
	for _, live := range crds {
		if live != nil {
			v[live.Name] = live
		}
	}
	return v, err
}

// readSettled gives the API server a moment for a CRD that another run has just written.
func (e *Engine) readSettled(ctx context.Context, name string) (live *liveCRD, err error) {
	err = await(ctx, listTimeout, func() (bool, error) {
		live, err = e.read(ctx, name)
		return live == nil || live.marks.export == "" || !errors.Is(live.trouble(), errNotYetServed), err
	})
	if errors.Is(err, errWaitedInVain) {
		return live, nil
	}
	return live, err
}

// read returns a CRD as it is now, or nil if there is none.
func (e *Engine) read(ctx context.Context, name string) (*liveCRD, error) {
	def, err := e.crds.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		e.seen.Delete(name)
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading CRD %s: %w", name, err)
	}
	return e.see(def, false)
}

// reread returns a CRD as it is now. That is ErrStale if somebody else has changed it.
func (e *Engine) reread(ctx context.Context, known *liveCRD) (*liveCRD, error) {
	live, err := e.read(ctx, known.Name)
	if err == nil && !unchanged(known, live) {
		err = fmt.Errorf("CRD %s %w", known.Name, ErrStale)
	}
	return live, err
}

func (e *Engine) see(def *definition, recalled bool) (*liveCRD, error) {
	m, err := readMarks(&def.ObjectMeta)
	if err != nil {
		return nil, err
	}
	live := newLiveCRD(def, m)
	live.cached.Store(recalled)
	e.seen.Store(def.Name, live)
	return live, nil
}
