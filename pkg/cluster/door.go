package cluster

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/convert/bridge"
	"github.com/crdpm/crdpm/internal/jsonpatch"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// door returns the objects under a bridge, as the run that owns it reads and writes them.
func (e *Engine) door(live *liveCRD) collection {
	c := e.collection(live.stored, live.bridge.Door)
	c.stillServed = func(ctx context.Context) error {
		_, err := e.reread(ctx, live)
		return err
	}
	return c
}

// knock fails unless the version is served.
func (c collection) knock(ctx context.Context) error {
	if _, err := c.do(ctx, c.at(c.Get()).SetHeader("Accept", acceptMetadata).Param("limit", "1")); err != nil {
		return c.blame("listing", err)
	}
	return nil
}

// eachOriginal is eachPage under a bridge, with the objects as the old CRD served them. Only the door
// is sure to show them: through any other version, a run that has slept could meet the next CRD.
func (e *Engine) eachOriginal(ctx context.Context, live *liveCRD, visit func(*page) error) error {
	door, err := e.doorway(live, 0)
	if err != nil {
		return err
	}
	return door.eachPage(ctx, acceptObjects, func(p *page) error {
		for i, item := range p.Items {
			obj := &object{}
			err := obj.UnmarshalJSON(item)
			if err == nil {
				obj, _, err = door.Original(obj)
			}
			if err == nil {
				p.Items[i], err = obj.MarshalJSON()
			}
			if err != nil {
				return err
			}
		}
		return visit(p)
	})
}

// A doorway gives objects another form, through a door.
type doorway struct {
	collection
	*bridge.Forms
	// moved are the paths at which admission may change nothing.
	moved []fieldpath.Path
	// patience is how long a webhook may fail on one object.
	patience time.Duration
}

func (e *Engine) doorway(live *liveCRD, patience time.Duration) (doorway, error) {
	forms, err := live.bridge.Forms()
	return doorway{collection: e.door(live), Forms: forms, patience: patience}, err
}

// An alteredError is a write that the API server took, but not as it was sent.
type alteredError struct{ path fieldpath.Path }

func (e *alteredError) Error() string {
	return fmt.Sprintf("a mutating admission webhook or policy drops or changes %s", e.path)
}

// errFieldDropped is a write that the door refused, since it had lost its old form on the way.
var errFieldDropped = errors.New("a mutating admission webhook drops the fields that it does not know")

// put makes want of an object, on condition that this is as it was read, and returns the server's answer.
func (d doorway) put(ctx context.Context, obj, want *object, dryRun ...string) (answer *object, err error) {
	// An empty list would leave the entries as they are.
	entries := want.GetManagedFields()
	if len(entries) == 0 {
		entries = []metav1.ManagedFieldsEntry{{}}
	}
	ops := []jsonpatch.Op{
		jsonpatch.Set("/metadata/annotations", want.GetAnnotations()),
		jsonpatch.Set("/metadata/managedFields", entries),
	}
	for key, value := range schema.Content(want.Object) {
		if !reflect.DeepEqual(value, obj.Object[key]) || value == nil {
			ops = append(ops, jsonpatch.Set(jsonpatch.Key(key), value))
		}
	}
	for key := range schema.Content(obj.Object) {
		if _, stays := want.Object[key]; !stays {
			// Where the key is gone already, the server is to tell a conflict, and not a bad patch.
			ops = append(ops, jsonpatch.Set(jsonpatch.Key(key), ""), jsonpatch.Unset(jsonpatch.Key(key)))
		}
	}
	waited := await(ctx, d.patience, func() (bool, error) {
		answer, err = d.patch(ctx, obj, "", ops, dryRun...)
		return !isAdmissionDown(err), nil
	})
	switch {
	case waited != nil && !errors.Is(waited, errWaitedInVain):
		return nil, waited
	case apierrors.IsInvalid(err) && strings.Contains(err.Error(), bridge.Field+": Required"):
		return nil, errFieldDropped
	case err != nil:
		return nil, err
	}
	return answer, d.compare(want, answer)
}

func (d doorway) compare(want, answer *object) error {
	want, undos := want.DeepCopy(), bridge.Undos(want)
	bridge.Strip(want)
	if path := convert.Altered(want.Object, answer.Object, d.moved); path != nil {
		return &alteredError{path}
	}
	if d.Stage != bridge.Retreating && !slices.Equal(undos, bridge.Undos(answer)) {
		return &alteredError{fieldpath.Path{fieldpath.Field("metadata"), fieldpath.Field("annotations"), fieldpath.Field(bridge.UndoAnnotation)}}
	}
	return nil
}
