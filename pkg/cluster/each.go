package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/crdpm/crdpm/internal/jsonpatch"
	"github.com/crdpm/crdpm/internal/text"
)

const (
	// writesAtOnce is about where an API server's rate of writes stops rising.
	writesAtOnce  = 8
	maxStuckNamed = 5
)

type object = unstructured.Unstructured

var (
	errTooLarge = errors.New("it is too large")
	errEnough   = errors.New("no further object is tried")
)

// each has a pool of workers write every object, and reads one again where its
// write conflicts. It returns the objects that the server will not write, if any.
// Unless it is to go on, it stops at the first.
func (c collection) each(ctx context.Context, task Task, goOn bool, write func(context.Context, *object) error) (*stuck, error) {
	var left stuck
	group, listing := errgroup.WithContext(ctx)
	queue := make(chan json.RawMessage)
	for range writesAtOnce {
		group.Go(func() error {
			for item := range queue {
				// One worker's failure does not cut off another's write, which would leave that in doubt.
				obj, err := c.persist(ctx, item, write)
				switch {
				case err == nil || c.isGone(err):
				case !concernsObject(err):
					return c.blame("writing", err)
				default:
					if left.add(obj, err); !goOn || isAdmissionDown(err) || errors.Is(err, errFieldDropped) {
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
		return c.eachPage(listing, acceptObjects, func(p *page) error {
			if p.first {
				seen = 0
			}
			total := p.total(seen + len(p.Items))
			for _, item := range p.Items {
				select {
				case queue <- item:
				case <-listing.Done():
					return listing.Err()
				}
				if seen++; seen%100 == 0 {
					reportProgress(ctx, Progress{Task: task, CRD: c.def.Name, Done: seen, Total: total})
				}
			}
			return nil
		})
	})
	if err := group.Wait(); err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	reportProgress(ctx, Progress{Task: task, CRD: c.def.Name, Done: seen, Total: seen, Finished: true})
	if left.count == 0 {
		return nil, nil
	}
	return &left, nil
}

func (c collection) persist(ctx context.Context, item []byte, write func(context.Context, *object) error) (*object, error) {
	for conflicts := 0; ; conflicts++ {
		obj := &object{}
		err := obj.UnmarshalJSON(item)
		if err == nil {
			err = write(ctx, obj)
		}
		if !apierrors.IsConflict(err) || conflicts == maxConflicts {
			return obj, err
		}
		if item, err = c.do(ctx, c.one(c.Get(), obj)); err != nil {
			return obj, err
		}
	}
}

func (c collection) one(request *rest.Request, obj *object) *rest.Request {
	return c.at(request).NamespaceIfScoped(obj.GetNamespace(), obj.GetNamespace() != "").Name(obj.GetName()).SetHeader("Accept", acceptObjects)
}

// patch changes an object on condition that it is as it was read, and returns the server's answer.
// So it can neither undo an edit, nor bring back an object that was deleted meanwhile.
func (c collection) patch(ctx context.Context, obj *object, subresource string, ops []jsonpatch.Op, dryRun ...string) (*object, error) {
	body, err := jsonpatch.Marshal(append(slices.Clip(ops), jsonpatch.Set("/metadata/resourceVersion", obj.GetResourceVersion()))...)
	if err != nil {
		return nil, err
	}
	request := c.one(c.Patch(types.JSONPatchType), obj).SubResource(strings.Fields(subresource)...).Param("fieldManager", fieldManager).Body(body)
	for _, stage := range dryRun {
		request.Param("dryRun", stage)
	}
	data, err := c.do(ctx, request)
	if err != nil {
		return nil, err
	}
	answer := &object{}
	return answer, answer.UnmarshalJSON(data)
}

// notFound returns the resource of which the server says that it has no such
// object. That is "" for any other error, and where the whole API version is missing.
func notFound(err error) (group, resource string) {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) &&
		status.ErrStatus.Details != nil {
		return status.ErrStatus.Details.Group, status.ErrStatus.Details.Kind
	}
	return "", ""
}

func (c collection) isGone(err error) bool {
	group, resource := notFound(err)
	return group == c.def.Spec.Group && resource == c.def.Spec.Names.Plural
}

func lacksNamespace(err error) bool {
	group, resource := notFound(err)
	return group == "" && resource == "namespaces"
}

func isAdmissionDown(err error) bool {
	return err != nil && strings.Contains(err.Error(), "failed calling webhook")
}

// concernsObject tells what is in the way of one object from what stops all work.
func concernsObject(err error) bool {
	_, altered := errors.AsType[*alteredError](err)
	return altered || isRefusal(err) || isDenial(err) || isAdmissionDown(err) || lacksNamespace(err) || apierrors.IsConflict(err) ||
		apierrors.IsRequestEntityTooLargeError(err) || errors.Is(err, errTooLarge) || errors.Is(err, errFieldDropped)
}

// isDenial allows for a webhook's choice of any status code.
func isDenial(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "denied the request") || strings.Contains(err.Error(), "denied request"))
}

// stuck counts the objects that the server will not write, and names the first.
type stuck struct {
	mu    sync.Mutex
	count int
	names []string
	// cause is that of the first name.
	cause error
}

func (s *stuck) add(obj *object, err error) {
	if lacksNamespace(err) {
		err = fmt.Errorf("its namespace %s is gone, so that no write reaches it until that is created again", obj.GetNamespace())
	}
	name := path.Join(obj.GetNamespace(), obj.GetName())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count++
	i, _ := slices.BinarySearch(s.names, name)
	s.names = slices.Insert(s.names, i, name)[:min(len(s.names)+1, maxStuckNamed)]
	if i == 0 && !errors.Is(s.cause, errFieldDropped) || errors.Is(err, errFieldDropped) {
		s.cause = err
	}
}

func (s *stuck) objects() string { return text.Count(s.count, "object") }

func (s *stuck) String() string {
	return fmt.Sprintf("%s (%s)", text.ListOf(s.names, s.count), text.Clip(s.cause.Error(), maxMessage))
}
