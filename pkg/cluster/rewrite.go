package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/crdpm/crdpm/internal/crd"
	"github.com/crdpm/crdpm/internal/text"
)

const (
	// rewritesAtOnce is about where an API server's rate of writes stops rising.
	rewritesAtOnce = 8
	maxStuckNamed  = 5

	acceptOneMetadata = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
)

// A rewriter writes objects again as they are, which stores them in the storage
// version. It patches, so it can neither undo an edit nor bring back an object
// that was deleted meanwhile.
type rewriter struct {
	collection
	// all is unset where only objects with outdated managedFields need it.
	all bool

	mu        sync.Mutex
	rewritten int
	// stuck counts the objects that the server will not write, and names the first.
	stuck      int
	stuckNames []string
	stuckCause error
}

// each has a pool of workers write every object.
func (r *rewriter) each(ctx context.Context, task Task, accept string, write func(context.Context, []byte) error) error {
	group, ctx := errgroup.WithContext(ctx)
	queue := make(chan json.RawMessage)
	for range rewritesAtOnce {
		group.Go(func() error {
			for item := range queue {
				if err := write(ctx, item); err != nil {
					return err
				}
			}
			return nil
		})
	}
	seen := 0
	group.Go(func() error {
		defer close(queue)
		return r.eachPage(ctx, accept, func(p *page) error {
			if p.first {
				seen = 0
			}
			total := p.total(seen + len(p.Items))
			for _, item := range p.Items {
				select {
				case queue <- item:
				case <-ctx.Done():
					return ctx.Err()
				}
				seen++
				if seen%100 == 0 {
					reportProgress(ctx, Progress{Task: task, CRD: r.def.Name, Done: seen, Total: total})
				}
			}
			return nil
		})
	})
	if err := group.Wait(); err != nil {
		return err
	}
	reportProgress(ctx, Progress{Task: task, CRD: r.def.Name, Done: seen, Total: seen, Finished: true})
	return nil
}

func (r *rewriter) rewrite(ctx context.Context, item []byte) (err error) {
	var object metav1.PartialObjectMetadata
	for conflicts := 0; err == nil; conflicts++ {
		object = metav1.PartialObjectMetadata{}
		if err := json.Unmarshal(item, &object); err != nil {
			return err
		}
		// After a conflict, somebody else's write has stored the object anew.
		if err = r.touch(ctx, &object, r.all && conflicts == 0); !apierrors.IsConflict(err) || conflicts == maxConflicts {
			break
		}
		item, err = patiently(ctx, r.one(r.Get(), &object))
	}
	return r.note(&object, err)
}

// note returns the error of a write, unless it concerns just that object.
func (r *rewriter) note(object *metav1.PartialObjectMetadata, err error) error {
	switch {
	case err == nil || isGone(err, object.Name):
		return nil
	case isRefusal(err) || apierrors.IsConflict(err):
		r.mu.Lock()
		defer r.mu.Unlock()
		r.stuck++
		if len(r.stuckNames) < maxStuckNamed {
			r.stuckNames = append(r.stuckNames, path.Join(object.Namespace, object.Name))
			r.stuckCause = err
		}
		return nil
	default:
		return r.blame("migrating", err)
	}
}

// isGone tells a deleted object from a version that is no longer served.
func isGone(err error, name string) bool {
	status, ok := err.(apierrors.APIStatus)
	return ok && apierrors.IsNotFound(err) && status.Status().Details != nil && status.Status().Details.Name == name &&
		len(status.Status().Details.Causes) == 0
}

func (r *rewriter) one(request *rest.Request, object *metav1.PartialObjectMetadata) *rest.Request {
	return r.at(request).NamespaceIfScoped(object.Namespace, object.Namespace != "").Name(object.Name).SetHeader("Accept", acceptOneMetadata)
}

// touch writes an object if it must, or if its managedFields need repair.
func (r *rewriter) touch(ctx context.Context, object *metav1.PartialObjectMetadata, must bool) error {
	patch := []byte("{}")
	entries, outdated, err := r.repaired(object.ManagedFields)
	repair := metadataPatch{ResourceVersion: object.ResourceVersion, ManagedFields: entries}
	if object.Annotations[convertedAnnotation] != "" && r.def.Annotations[bridgeAnnotation] == "" {
		repair.Annotations, outdated = map[string]*string{convertedAnnotation: nil}, true
	}
	if err == nil && outdated {
		patch, err = repair.encode()
	}
	if err != nil || !must && !outdated {
		return err
	}
	request := func(body []byte) *rest.Request {
		return r.one(r.Patch(types.MergePatchType), object).Param("fieldManager", fieldManager).Body(body)
	}
	_, err = patiently(ctx, request(patch))
	if subresources := crd.Version(&r.def.Spec, r.version).Subresources; isRefusal(err) && must && subresources != nil &&
		subresources.Status != nil {
		// A write of the status stores the whole object too, and is checked less.
		if _, viaStatus := patiently(ctx, request([]byte("{}")).SubResource("status")); viaStatus == nil {
			err = nil
		}
	}
	if err == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.rewritten++
	}
	return err
}

// repaired moves the entries that name a version which is no longer served to
// the one being written through. One that names a version that is gone would make
// every server-side apply of the object fail.
func (r *rewriter) repaired(entries []metav1.ManagedFieldsEntry) (result []metav1.ManagedFieldsEntry, outdated bool, err error) {
	for _, entry := range entries {
		entry, inherited := bequeathed(entry)
		outdated = outdated || inherited
		written, _ := schema.ParseGroupVersion(entry.APIVersion)
		if v := crd.Version(&r.def.Spec, written.Version); v == nil || !v.Served {
			entry.APIVersion, outdated = r.def.Spec.Group+"/"+r.version, true
		}
		// The server tells entries apart by just these, and would drop one of two that agree.
		i := slices.IndexFunc(result, func(other metav1.ManagedFieldsEntry) bool {
			return other.Manager == entry.Manager && other.Operation == entry.Operation && other.Subresource == entry.Subresource &&
				(other.APIVersion == entry.APIVersion || entry.Operation == metav1.ManagedFieldsOperationApply)
		})
		if i < 0 {
			result = append(result, entry)
		} else if err := mergeFields(&result[i], &entry); err != nil {
			return nil, false, err
		}
	}
	return result, outdated, nil
}

// complaint says which objects are left as they were, or is empty.
func (r *rewriter) complaint() string {
	if r.stuck == 0 {
		return ""
	}
	slices.Sort(r.stuckNames)
	return fmt.Sprintf("%s of %s cannot be rewritten: %s. Edit or delete them. The API server says: %s",
		text.Count(r.stuck, "object"), r.def.Name, text.ListOf(r.stuckNames, r.stuck), text.Clip(r.stuckCause.Error(), maxMessage))
}
