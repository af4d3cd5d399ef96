package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/jsonpatch"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/scan/fence"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

const (
	// liftTimeout is how long a run that is ending still tries to lift its fences.
	liftTimeout = 20 * time.Second
	// liftedTimeout is how long it then waits to see that they are gone.
	liftedTimeout = 5 * time.Second

	acceptTable = "application/json;as=Table;g=meta.k8s.io;v=v1"
)

// raiseFence makes a CRD refuse new uses of the paths, and returns once it does.
// It adds to a fence that is there, so that two runs do not keep undoing each other.
func (e *Engine) raiseFence(ctx context.Context, live *liveCRD, paths []fieldpath.Path) (*liveCRD, error) {
	versions, err := e.withFence(ctx, live, paths)
	if err != nil {
		return nil, err
	}
	if !equality.Semantic.DeepEqual(versions, live.stored.Spec.Versions) {
		if live, err = e.patch(ctx, live, jsonpatch.Set("/spec/versions", versions)); err != nil {
			return nil, fmt.Errorf("raising a fence: %w", err)
		}
	}
	err = await(ctx, servedTimeout, func() (bool, error) {
		if shown, err := e.showsSeal(ctx, live); shown || err != nil {
			return shown, err
		}
		_, err := e.reread(ctx, live)
		return false, err
	})
	if errors.Is(err, errWaitedInVain) {
		return nil, fmt.Errorf("%w for the fence on CRD %s to take effect", err, live.Name)
	}
	return live, err
}

// showsSeal reports whether the API server handles objects by the fenced schema.
func (e *Engine) showsSeal(ctx context.Context, live *liveCRD) (bool, error) {
	versions := live.stored.Spec.Versions
	v := &versions[max(slices.IndexFunc(versions, func(v apiVersion) bool { return v.Served }), 0)]
	c := e.collection(live.definition, v.Name)
	data, err := patiently(ctx, c.at(c.Get()).SetHeader("Accept", acceptTable).Param("limit", "1").Param("includeObject", "None"))
	var table metav1.Table
	if err == nil {
		err = json.Unmarshal(data, &table)
	}
	if err != nil {
		return false, c.blame("listing", err)
	}
	return slices.ContainsFunc(table.ColumnDefinitions, func(c metav1.TableColumnDefinition) bool {
		return c.Description == fence.Seal(v)
	}), nil
}

// awaitLifted gives the API server a moment to stop enforcing a fence or a bridge
// that has been written over, so that a write which follows the run is not refused.
func (e *Engine) awaitLifted(ctx context.Context, was *liveCRD) {
	if was == nil || was.fenced == nil && was.bridge == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, liftedTimeout)
	defer cancel()
	_ = await(ctx, liftedTimeout, func() (bool, error) { // It stops by itself, whether or not that is seen.
		if was.bridge != nil {
			return false, e.collection(was.stored, was.bridge.Door).knock(ctx)
		}
		shown, err := e.showsSeal(ctx, was)
		return !shown, err
	})
}

// liftFences takes any fence off the named CRDs, as they are now.
func (e *Engine) liftFences(ctx context.Context, names []string) error {
	errs, err := parallel.Map(ctx, crdsAtOnce, names, func(ctx context.Context, name string) (failure, _ error) {
		for range maxConflicts {
			live, err := e.read(ctx, name)
			if err == nil && live != nil && live.fenced != nil {
				if _, err = e.patch(ctx, live, jsonpatch.Set("/spec/versions", live.Spec.Versions)); err == nil {
					e.awaitLifted(ctx, live)
				}
			}
			failure = err
			if !errors.Is(err, ErrStale) {
				break
			}
		}
		if failure != nil {
			return fmt.Errorf("CRD %s may still be fenced, until the next run: %w", name, failure), nil
		}
		return nil, nil
	})
	return errors.Join(append(errs, err)...)
}

// abandon lifts the fences of a run that ends with an error, even if that is because it was cancelled.
func (e *Engine) abandon(ctx context.Context, cause error, fenceable func(crd, export string) bool, fenced bool) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), liftTimeout)
	defer cancel()
	live, err := e.observe(ctx, fenceable)
	if err != nil && fenced {
		return fmt.Errorf("%w; a CRD may still be fenced, until the next run", cause)
	} else if err != nil {
		return cause
	}
	if err := e.liftFences(ctx, live.fenced()); err != nil {
		return fmt.Errorf("%v; and %w", cause, err) //nolint:errorlint // The fence is now what matters.
	}
	return cause
}

// fenced returns the names of the CRDs that have a fence, sorted.
func (v view) fenced() (names []string) {
	for name, live := range v {
		if live.fenced != nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
