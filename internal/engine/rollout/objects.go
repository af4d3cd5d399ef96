package rollout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/engine/progress"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

const (
	// writesAtOnce is about where an API server's rate of writes stops rising.
	writesAtOnce  = 8
	maxStuckNamed = 5
)

var (
	errTooLarge = errors.New("it is too large")
	errDisowned = errors.New("a write would erase its managedFields, as one does where a value is not of the type that the schema gives")
	errEnough   = errors.New("no further object is tried")
)

// An alteredError is a write that the API server took, but not as it was sent.
type alteredError struct{ path fieldpath.Path }

func (e *alteredError) Error() string {
	return fmt.Sprintf("a mutating admission webhook or policy drops or changes %s", e.path)
}

// objects are a collection that is written.
type objects struct {
	cluster kube.Writer
	kube.Collection
}

type objectWrite func(context.Context, *kube.Object) error

// each has a pool of workers write every object. It returns those that the server
// will not write, if any. Unless it is to go on, it stops at the first.
func (o objects) each(ctx context.Context, task progress.Task, goOn bool, write objectWrite) (*stuck, error) {
	var left stuck
	group, listing := errgroup.WithContext(ctx)
	queue := make(chan json.RawMessage)
	for range writesAtOnce {
		group.Go(func() error {
			for item := range queue {
				obj := &kube.Object{}
				if err := obj.UnmarshalJSON(item); err != nil {
					return err
				}
				// One worker's failure does not cut off another's write, which would leave that in doubt.
				switch err := o.insist(ctx, obj, write); {
				case err == nil || o.IsGone(err):
				case !concernsObject(err):
					return o.Explain("writing", err)
				default:
					if left.add(obj, err); !goOn || kube.IsAdmissionDown(err) || errors.Is(err, errUndoDropped) {
						return errEnough
					}
				}
			}
			return nil
		})
	}
	seen := 0
	group.Go(func() error {
		defer close(queue)
		return o.cluster.EachPage(listing, o.Collection, func(p *kube.Page) error {
			seen = p.Before
			for _, item := range p.Items {
				select {
				case queue <- item:
				case <-listing.Done():
					return listing.Err()
				}
				if seen++; seen%100 == 0 {
					progress.Tell(ctx, progress.Report{Task: task, CRD: o.CRD.Name, Done: seen, Total: p.Total()})
				}
			}
			return nil
		})
	})
	if err := group.Wait(); err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	progress.Tell(ctx, progress.Report{Task: task, CRD: o.CRD.Name, Done: seen, Total: seen, Finished: true})
	if left.count == 0 {
		return nil, nil
	}
	return &left, nil
}

// insist reads an object again where its write conflicts.
func (o objects) insist(ctx context.Context, obj *kube.Object, write objectWrite) error {
	for conflicts := 0; ; conflicts++ {
		err := write(ctx, obj)
		if !apierrors.IsConflict(err) || conflicts == kube.MaxConflicts {
			return err
		}
		if obj, err = o.cluster.Object(ctx, o.Collection, obj); err != nil {
			return err
		}
	}
}

// concernsObject tells what is in the way of one object from what stops all work.
func concernsObject(err error) bool {
	_, altered := errors.AsType[*alteredError](err)
	return altered || errors.Is(err, errTooLarge) || errors.Is(err, errDisowned) || errors.Is(err, errUndoDropped) || apierrors.IsConflict(err) ||
		kube.IsRefusal(err) || kube.IsDenial(err) || kube.IsAdmissionDown(err) || kube.LacksNamespace(err) || kube.IsTooLarge(err)
}

// stuck counts the objects that the server will not write, and names the first.
type stuck struct {
	mu    sync.Mutex
	count int
	names []string
	// cause is that of the first name.
	cause error
}

func (s *stuck) add(obj *kube.Object, err error) {
	if kube.LacksNamespace(err) {
		err = fmt.Errorf("its namespace %s is gone, so that no write reaches it until that is created again", obj.GetNamespace())
	}
	name := schema.NameOf(obj.Object)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count++
	i, _ := slices.BinarySearch(s.names, name)
	s.names = slices.Insert(s.names, i, name)[:min(len(s.names)+1, maxStuckNamed)]
	if i == 0 && !errors.Is(s.cause, errUndoDropped) || errors.Is(err, errUndoDropped) {
		s.cause = err
	}
}

func (s *stuck) objects() string { return text.Count(s.count, "object") }

func (s *stuck) String() string {
	return fmt.Sprintf("%s (%s)", text.ListOf(s.names, s.count), text.Clip(s.cause.Error(), plan.MaxMessage))
}
