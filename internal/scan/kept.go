package scan

import (
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

var keptPath = fieldpath.Path{".metadata", ".annotations", fieldpath.Field(convert.KeptAnnotation)}

// A keptCheck checks that the controller's webhook can keep what the storage
// version will have no place for, and that it finds nothing kept by hand.
type keptCheck struct {
	hub     *convert.Hub
	storage string
	// unguarded is the live CRD, if it is new to the webhook.
	unguarded *apiextensionsv1.CustomResourceDefinition
}

// keptView returns nil unless objects are about to meet that webhook, or to be stored anew through it.
func keptView(live, target *apiextensionsv1.CustomResourceDefinition) (*View, error) {
	k, converting := &keptCheck{storage: crd.Storage(&target.Spec)}, target
	if base, dropped := Base(live, target); dropped {
		k.storage, converting = base, live
	}
	through := crd.Version(&live.Spec, crd.Storage(&live.Spec))
	settled := through.Name == k.storage && !slices.ContainsFunc(live.Status.StoredVersions, func(v string) bool { return v != k.storage })
	if !convert.ServesOld(converting) || convert.ServesOld(live) && settled {
		return nil, nil
	}
	if !convert.ServesOld(live) {
		k.unguarded = live
	}
	if !through.Served {
		served := newSide(live).served()
		if len(served) == 0 {
			return nil, ErrUnreadable
		}
		through = served[0]
	}
	var err error
	if k.hub, err = convert.NewHub(converting, k.storage); err != nil {
		return nil, err
	}
	return &View{Version: through.Name, keptCheck: k}, nil
}

func (k *keptCheck) find(obj schema.Object) []Hit {
	if version := k.handMade(obj); version != "" {
		return []Hit{{
			Type: v1alpha1.FindingUnconvertible, Path: keptPath,
			Detail: fmt.Sprintf("that annotation would set fields of %q, and no conversion vouches for it: remove it", version),
		}}
	}
	if bulk, overflows := k.hub.Overflow(obj); overflows {
		return []Hit{{
			Type: v1alpha1.FindingUnconvertible, Path: bulk,
			Detail: fmt.Sprintf("what %s has no place for does not fit into the 256 KiB of annotations", k.storage),
		}}
	}
	return nil
}

// handMade returns a version for which an object has values that no webhook is known to have kept, or "".
// One that was there earlier leaves only those of the versions that stopped being served with it.
func (k *keptCheck) handMade(obj schema.Object) string {
	if k.unguarded == nil {
		return ""
	}
	for _, name := range convert.KeptVersions(obj) {
		if v := crd.Version(&k.unguarded.Spec, name); v == nil || v.Served || name == k.storage {
			return name
		}
	}
	return ""
}
