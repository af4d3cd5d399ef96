package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/crdpm/crdpm/internal/engine/live"
)

// busyTimeout is how long one request is repeated while the server says that it is busy,
// as it does for some seconds after a CRD with many objects has changed.
const busyTimeout = 2 * time.Minute

// An Object is a custom object.
type Object = unstructured.Unstructured

// A Collection is the custom objects of a CRD, through one API version.
type Collection struct {
	CRD     *live.CRD
	Version string
	// Export is the one that needs the right to them.
	Export string
	// Selector, if set, is a label selector that pages go by.
	Selector string
}

// ObjectsOf returns those of a CRD that is managed already.
func ObjectsOf(c *live.CRD, version string) Collection {
	return Collection{CRD: c, Version: version, Export: c.Marks.Export}
}

// Door returns the objects under a bridge, as the run that owns it reads and writes them.
func Door(bridge *live.CRD) Collection { return ObjectsOf(bridge, bridge.Bridge.Door) }

func (c Collection) resource() runtimeschema.GroupVersionResource {
	return runtimeschema.GroupVersionResource{Group: c.CRD.Spec.Group, Version: c.Version, Resource: c.CRD.Spec.Names.Plural}
}

// IsGone reports whether a request failed because its object has been deleted.
func (c Collection) IsGone(err error) bool { return missing(err) == c.resource().GroupResource() }

// Explain says of an error, which may be nil, which objects it is about and what kind of failure it is.
func (c Collection) Explain(doing string, err error) error {
	switch name := c.CRD.Name; {
	case err == nil || errors.Is(err, live.ErrStale):
		return err
	case isConversionDown(err):
		return fmt.Errorf("%s %s: %w: %w", doing, name, ErrWebhook, err)
	case LacksRights(err):
		return fmt.Errorf("%s %s: %w", doing, name, &RightsError{Export: c.Export, Group: c.CRD.Spec.Group, err: err})
	case apierrors.IsNotFound(err):
		return fmt.Errorf("%s %s as %s: the CRD %w", doing, name, c.Version, live.ErrStale)
	default:
		return fmt.Errorf("%s %s as %s: %w", doing, name, c.Version, err)
	}
}

// persist makes a request that is harmless to repeat. It waits for a server that is
// busy, and for one that does not have a door yet, unless that has been replaced.
func (k *Client) persist(ctx context.Context, c Collection, request func() error) error {
	return Retry(ctx, busyTimeout, func() (bool, error) {
		err := request()
		if b := c.CRD.Bridge; b != nil && b.Door == c.Version && apierrors.IsNotFound(err) && missing(err).Resource == "" {
			_, replaced := k.Reread(ctx, c.CRD)
			return replaced == nil, cmp.Or(replaced, err)
		}
		return isBusy(err) && !isConversionDown(err) && !IsDenial(err), err
	})
}

// Object returns one as it is now.
func (k *Client) Object(ctx context.Context, c Collection, obj *Object) (now *Object, err error) {
	err = k.persist(ctx, c, func() error {
		now, err = k.dynamic.Resource(c.resource()).Namespace(obj.GetNamespace()).Get(ctx, obj.GetName(), metav1.GetOptions{})
		return err
	})
	return now, err
}

// Revision returns the resourceVersion that a list of the objects has now.
func (k *Client) Revision(ctx context.Context, c Collection) (string, error) {
	list, err := k.metadata.Resource(c.resource()).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return "", err
	}
	return list.ResourceVersion, nil
}

// WatchMetadata tells each change of the objects after a revision, until the context ends.
func (k *Client) WatchMetadata(ctx context.Context, c Collection, since string) (watch.Interface, error) {
	return k.metadata.Resource(c.resource()).Watch(ctx, metav1.ListOptions{ResourceVersion: since})
}

// An ObjectPatch changes one object.
type ObjectPatch struct {
	Ops []jsonpatch.Operation
	// Status sends it to the status subresource.
	Status bool
	DryRun bool
}

// PatchObject returns the server's answer. The patch is on condition that the object is as
// it was read, so it can neither undo an edit, nor bring back what was deleted meanwhile.
func (k *Client) PatchObject(ctx context.Context, c Collection, obj *Object, patch ObjectPatch) (answer *Object, err error) {
	var subresource []string
	if patch.Status {
		subresource = []string{"status"}
	}
	options := patchOptions()
	if patch.DryRun {
		options = patchOptions(metav1.DryRunAll)
	}
	objects := k.dynamic.Resource(c.resource()).Namespace(obj.GetNamespace())
	err = k.persist(ctx, c, func() error {
		answer, err = send(ctx, objects.Patch, obj.GetName(), types.JSONPatchType, ifUnchanged(obj, patch.Ops), options, subresource...)
		return err
	})
	return answer, err
}
