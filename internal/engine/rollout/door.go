package rollout

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-openapi/jsonpointer"
	"gomodules.xyz/jsonpatch/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/convert/bridge"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// A door gives the objects under a bridge another form.
type door struct {
	objects
	forms *bridge.Forms
	// moved are the paths at which admission may change nothing.
	moved []fieldpath.Path
	// patience is how long a webhook may go on failing for one object.
	patience time.Duration
}

func (o *Rollout) door(c *live.CRD, patience time.Duration) (door, error) {
	forms, err := c.Bridge.Forms()
	return door{objects: objects{o.Cluster, kube.Door(c)}, forms: forms, patience: patience}, err
}

// errUndoDropped is a write that the door refused, since it had lost its old form on the way.
var errUndoDropped = errors.New("a mutating admission webhook drops the fields that it does not know")

// put makes want of an object, on condition that this is as it was read, and returns the server's answer.
func (d door) put(ctx context.Context, obj, want *kube.Object) (*kube.Object, error) {
	return d.send(ctx, obj, want, kube.ObjectPatch{Ops: changes(obj, want)})
}

// try is put as a dry run.
func (d door) try(ctx context.Context, obj, want *kube.Object) error {
	_, err := d.send(ctx, obj, want, kube.ObjectPatch{Ops: changes(obj, want), DryRun: true})
	return err
}

func changes(obj, want *kube.Object) []jsonpatch.Operation {
	ops := []jsonpatch.Operation{
		kube.Set("/metadata/annotations", want.GetAnnotations()),
		kube.Set("/metadata/managedFields", kube.Replacing(want.GetManagedFields())),
	}
	for key, value := range schema.Content(want.Object) {
		if value == nil || !reflect.DeepEqual(value, obj.Object[key]) {
			ops = append(ops, kube.Set("/"+jsonpointer.Escape(key), value))
		}
	}
	for key := range schema.Content(obj.Object) {
		if _, stays := want.Object[key]; !stays {
			ops = append(ops, unset("/"+jsonpointer.Escape(key))...)
		}
	}
	return ops
}

// unset removes a value. Where that is gone already, the server is to tell a conflict, and not a bad patch.
func unset(at string) []jsonpatch.Operation {
	return []jsonpatch.Operation{kube.Set(at, ""), jsonpatch.NewOperation("remove", at, nil)}
}

func (d door) send(ctx context.Context, obj, want *kube.Object, patch kube.ObjectPatch) (*kube.Object, error) {
	answer, err := d.cluster.PatchObject(ctx, d.Collection, obj, patch)
	if kube.IsAdmissionDown(err) {
		err = kube.Retry(ctx, d.patience, func() (bool, error) {
			answer, err = d.cluster.PatchObject(ctx, d.Collection, obj, patch)
			return kube.IsAdmissionDown(err), err
		})
	}
	if apierrors.IsInvalid(err) && strings.Contains(err.Error(), bridge.Field+": Required") {
		return nil, errUndoDropped
	} else if err != nil {
		return nil, err
	}
	want, undos := want.DeepCopy(), bridge.Undos(want)
	bridge.Strip(want)
	altered := convert.Altered(want.Object, answer.Object, d.moved)
	if altered == nil && d.forms.Stage != bridge.Retreating && !slices.Equal(undos, bridge.Undos(answer)) {
		altered = fieldpath.Path{fieldpath.Field("metadata"), fieldpath.Field("annotations"), fieldpath.Field(bridge.UndoAnnotation)}
	}
	if altered != nil {
		return nil, &alteredError{altered}
	}
	return answer, nil
}

func sizeOf(obj *kube.Object) int {
	data, _ := obj.MarshalJSON() // It came from JSON.
	return len(data)
}
