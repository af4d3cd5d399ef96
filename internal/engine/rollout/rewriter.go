package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"reflect"
	"slices"
	"sync"

	"gomodules.xyz/jsonpatch/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/convert/bridge"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/progress"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/store/backup"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// maxShapes bounds the memory for shapes. Beyond it, objects only take a dry run more.
const maxShapes = 10_000

// A rewriter writes objects again as they are, which stores them in the storage version.
type rewriter struct {
	objects
	// all is unset where only objects with outdated metadata need it.
	all bool
	// storage is set where it drops fields that the objects are read with.
	storage *schema.Version
	// trying is set while each write is only a dry run.
	trying bool

	mu        sync.Mutex
	rewritten int
	// passed holds the shapes of the objects that admission has let through whole.
	passed map[uint64]bool
	// harmed are objects as they were before a write that lost something, though its dry run did not.
	harmed []*kube.Object
}

var errHarmed = errors.New("a mutating admission webhook or policy has dropped fields")

// unreleased stands in a backup for the release of a CRD that crdpm does not manage.
var unreleased = release.ID{Version: release.NewVersion(0, 0, 0), Channel: release.Standard}

func newRewriter(of objects, all bool) (w *rewriter, err error) {
	w = &rewriter{objects: of, all: all, passed: map[uint64]bool{}}
	if c := of.CRD; of.Version != c.Storage().Name && c.Webhook() == nil {
		w.storage, err = schema.Compile(c.Definition, c.Storage().Name)
	}
	return w, err
}

// rewriteAll returns how many objects it wrote, and says which are left as they were, if any.
func (w *rewriter) rewriteAll(ctx context.Context, backups backup.Store) (rewritten int, complaint string, err error) {
	c := w.CRD
	left, err := w.each(ctx, progress.Migrate, true, w.rewrite)
	if w.harmed != nil {
		id := cmp.Or(c.Marks.ID, unreleased)
		header := backup.Header{Export: w.Export, CRD: c.Name, From: id, To: id}
		location, failure := backups.Save(context.WithoutCancel(ctx), header, func(add func(schema.Object) error) (err error) {
			for _, obj := range w.harmed {
				err = errors.Join(err, add(obj.Object))
			}
			return err
		})
		if failure != nil {
			return 0, "", errors.Join(err, failure)
		}
		return 0, "", fmt.Errorf("migrating %s: %w; mend that, and restore the backup %s with `crdpm restore --overwrite --yes %s`, "+
			"which also undoes any later edit of its objects", c.Name, errHarmed, location, text.ShellWord(location))
	}
	if left != nil {
		complaint = w.complain(left)
	}
	return w.rewritten, complaint, err
}

func (w *rewriter) complain(left *stuck) string {
	return fmt.Sprintf("%s of %s cannot be rewritten: %s. Mend that, or edit or delete them.", left.objects(), w.CRD.Name, left)
}

// rewrite writes an object if it must, or if its metadata needs repair.
func (w *rewriter) rewrite(ctx context.Context, obj *kube.Object) error {
	repairs, err := w.repairs(obj)
	if err != nil || !w.all && repairs == nil {
		return err
	}
	err = w.touch(ctx, obj, kube.ObjectPatch{Ops: repairs})
	if subresources := w.CRD.Version(w.Version).Subresources; w.all && subresources != nil && subresources.Status != nil &&
		concernsObject(err) && !apierrors.IsConflict(err) && w.touch(ctx, obj, kube.ObjectPatch{Ops: repairs, Status: true}) == nil {
		err = nil // A write of the status stores the whole object too, and is checked less.
	}
	// After a conflict, somebody else's write has stored the object anew.
	if err != nil && (!apierrors.IsConflict(err) || repairs != nil) {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.rewritten++
	return nil
}

// repairs mend an object's managedFields, and remove what a conversion has left on it.
func (w *rewriter) repairs(obj *kube.Object) (ops []jsonpatch.Operation, _ error) {
	entries, outdated, err := w.CRD.RepairManagers(obj.GetManagedFields(), w.Version)
	if outdated {
		ops = append(ops, kube.Set("/metadata/managedFields", entries))
	}
	annotations := obj.GetAnnotations()
	delete(annotations, live.ConvertedAnnotation)
	delete(annotations, bridge.UndoAnnotation)
	if !maps.Equal(annotations, obj.GetAnnotations()) {
		ops = append(ops, kube.Set("/metadata/annotations", annotations))
	}
	if _, shows := obj.Object[bridge.Field]; shows {
		ops = append(ops, unset("/"+bridge.Field)...)
	}
	return ops, err
}

// touch writes an object, unless admission would drop a field of it. A dry run tells, and one for each shape of object will do.
func (w *rewriter) touch(ctx context.Context, obj *kube.Object, patch kube.ObjectPatch) error {
	sent := obj.DeepCopy()
	bridge.Strip(sent)
	if w.storage != nil {
		_ = w.storage.Prune(sent.Object) // That loss is accepted, and backed up.
	}
	write := func(patch kube.ObjectPatch) error {
		answer, err := w.cluster.PatchObject(ctx, w.Collection, obj, patch)
		if err != nil {
			return err
		} else if altered := convert.Altered(sent.Object, answer.Object, nil); altered != nil {
			return &alteredError{altered}
		} else if dropped := droppedMetadata(sent, answer); dropped != nil {
			return &alteredError{dropped}
		} else if w.trying && len(sent.GetManagedFields()) > 0 && len(answer.GetManagedFields()) == 0 {
			return errDisowned // An upgrade has told that as Mistyped, and the owner has accepted it.
		}
		return nil
	}
	shape := shapeOf(schema.Content(sent.Object), maphash.String(shapeSeed, fmt.Sprint(patch.Status, obj.GetNamespace(), obj.GetLabels())))
	w.mu.Lock()
	passed := w.passed[shape]
	w.mu.Unlock()
	if !passed && !w.trying {
		if err := write(kube.ObjectPatch{Ops: patch.Ops, Status: patch.Status, DryRun: true}); err != nil {
			return err
		}
	}
	patch.DryRun = w.trying
	err := write(patch)
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, altered := errors.AsType[*alteredError](err); altered && !w.trying {
		w.harmed = append(w.harmed, obj)
		return errHarmed
	}
	if err == nil && len(w.passed) < maxShapes {
		w.passed[shape] = true
	}
	return err
}

// droppedMetadata returns where the answer to a write lacks a label, an annotation, a finalizer or an owner, or nil.
func droppedMetadata(sent, answer *kube.Object) fieldpath.Path {
	at := func(names ...string) fieldpath.Path {
		path := fieldpath.Path{fieldpath.Field("metadata")}
		for _, name := range names {
			path = path.Child(fieldpath.Field(name))
		}
		return path
	}
	for _, key := range slices.Sorted(maps.Keys(sent.GetLabels())) {
		if _, kept := answer.GetLabels()[key]; !kept {
			return at("labels", key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(sent.GetAnnotations())) {
		if _, kept := answer.GetAnnotations()[key]; !kept && key != live.ConvertedAnnotation {
			return at("annotations", key)
		}
	}
	switch {
	case len(answer.GetFinalizers()) < len(sent.GetFinalizers()):
		return at("finalizers")
	case len(answer.GetOwnerReferences()) < len(sent.GetOwnerReferences()):
		return at("ownerReferences")
	}
	return nil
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
