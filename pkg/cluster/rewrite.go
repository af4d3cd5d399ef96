package cluster

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"reflect"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/convert/bridge"
	"github.com/crdpm/crdpm/internal/jsonpatch"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/internal/store/backup"
)

// maxShapes bounds the memory for shapes. Beyond it, objects only take a dry run more.
const maxShapes = 10_000

// A rewriter writes objects again as they are, which stores them in the storage version.
type rewriter struct {
	collection
	// all is unset where only objects with outdated metadata need it.
	all bool
	// storage is set where it drops fields that the objects are read with.
	storage *schema.Version

	mu        sync.Mutex
	rewritten int
	// passed holds the shapes of the objects that admission has let through whole.
	passed map[uint64]bool
	// harmed are objects as they were before a write that lost something, though its dry run did not.
	harmed []*object
}

var errHarmed = errors.New("a mutating admission webhook or policy has dropped fields")

// rewriteAll returns how many objects it wrote, and says which are left as they were, if any.
func (e *Engine) rewriteAll(ctx context.Context, live *liveCRD, through string, all bool) (rewritten int, complaint string, err error) {
	r := &rewriter{collection: e.collection(live.definition, through), all: all, passed: map[uint64]bool{}}
	if through != live.storage() && crd.Webhook(&live.Spec) == nil {
		if r.storage, err = schema.Compile(live.definition, live.storage()); err != nil {
			return 0, "", err
		}
	}
	stuck, err := r.each(ctx, Migrate, true, r.rewrite)
	if r.harmed != nil {
		header := backup.Header{Export: live.marks.export, CRD: live.Name, From: live.marks.ID, To: live.marks.ID}
		location, failure := e.backups.Save(context.WithoutCancel(ctx), header, func(add func(schema.Object) error) (err error) {
			for _, obj := range r.harmed {
				err = errors.Join(err, add(obj.Object))
			}
			return err
		})
		if failure != nil {
			return 0, "", errors.Join(err, failure)
		}
		return 0, "", fmt.Errorf("migrating %s: %w; mend that, and restore the backup %s", live.Name, errHarmed, location)
	}
	if stuck != nil {
		complaint = fmt.Sprintf("%s of %s cannot be rewritten: %s. Mend that, or edit or delete them.", stuck.objects(), live.Name, stuck)
	}
	return r.rewritten, complaint, err
}

// rewrite writes an object if it must, or if its metadata needs repair.
func (r *rewriter) rewrite(ctx context.Context, obj *object) error {
	repairs, err := r.repairs(obj)
	if err != nil || !r.all && repairs == nil {
		return err
	}
	err = r.touch(ctx, obj, "", repairs)
	if subresources := crd.Version(&r.def.Spec, r.version).Subresources; r.all && subresources != nil && subresources.Status != nil &&
		err != nil && concernsObject(err) && !apierrors.IsConflict(err) && r.touch(ctx, obj, "status", repairs) == nil {
		err = nil // A write of the status stores the whole object too, and is checked less.
	}
	// After a conflict, somebody else's write has stored the object anew.
	if err != nil && (!apierrors.IsConflict(err) || repairs != nil) {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rewritten++
	return nil
}

// repairs mend an object's managedFields, and remove what a conversion has left on it.
func (r *rewriter) repairs(obj *object) (ops []jsonpatch.Op, _ error) {
	entries, outdated, err := repaired(obj.GetManagedFields(), r.def, r.version)
	if outdated {
		ops = append(ops, jsonpatch.Set("/metadata/managedFields", entries))
	}
	annotations := obj.GetAnnotations()
	delete(annotations, convertedAnnotation)
	delete(annotations, bridge.UndoAnnotation)
	if !maps.Equal(annotations, obj.GetAnnotations()) {
		ops = append(ops, jsonpatch.Set("/metadata/annotations", annotations))
	}
	if _, shows := obj.Object[bridge.Field]; shows {
		ops = append(ops, jsonpatch.Set(jsonpatch.Key(bridge.Field), ""), jsonpatch.Unset(jsonpatch.Key(bridge.Field)))
	}
	return ops, err
}

// touch writes an object, unless admission would drop a field of it. A dry run
// tells, and one for each shape of object will do.
func (r *rewriter) touch(ctx context.Context, obj *object, subresource string, ops []jsonpatch.Op) error {
	sent := obj.DeepCopy()
	bridge.Strip(sent)
	if r.storage != nil {
		_ = r.storage.Prune(sent.Object) // That loss is accepted, and backed up.
	}
	write := func(dryRun ...string) error {
		answer, err := r.patch(ctx, obj, subresource, ops, dryRun...)
		if err != nil {
			return err
		}
		if path := convert.Altered(sent.Object, answer.Object, nil); path != nil {
			return &alteredError{path}
		}
		return nil
	}
	shape := shapeOf(schema.Content(sent.Object), maphash.String(shapeSeed, fmt.Sprint(subresource, " ", obj.GetNamespace(), obj.GetLabels())))
	r.mu.Lock()
	passed := r.passed[shape]
	r.mu.Unlock()
	if !passed {
		if err := write(metav1.DryRunAll); err != nil {
			return err
		}
	}
	err := write()
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, altered := errors.AsType[*alteredError](err); altered {
		r.harmed = append(r.harmed, obj)
		return errHarmed
	}
	if err == nil && len(r.passed) < maxShapes {
		r.passed[shape] = true
	}
	return err
}

var shapeSeed = maphash.MakeSeed()

// shapeOf hashes which fields within a value are set, whatever to.
func shapeOf(value any, at uint64) (shape uint64) {
	switch value := value.(type) {
	case schema.Object:
		for key, field := range value {
			shape += shapeOf(field, maphash.Comparable(shapeSeed, [2]uint64{at, maphash.String(shapeSeed, key)}))
		}
	case []any:
		for _, item := range value {
			shape += shapeOf(item, at)
		}
	default:
		if value != nil && !reflect.ValueOf(value).IsZero() {
			shape = at
		}
	}
	return shape
}
