package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	serverdiscovery "k8s.io/apiserver/pkg/endpoints/discovery"

	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/scan/fence"
)

const (
	servedTimeout = time.Minute
	// rereadAfter is how soon another writer is noticed, while a CRD is not served yet.
	rereadAfter = 2 * time.Second
	// liftedTimeout is how long a run waits to see that a fence or a bridge is gone.
	liftedTimeout  = 5 * time.Second
	restartTimeout = 2 * time.Minute
)

var errWaitedInVain = errors.New("waited in vain")

// Retry calls try, quickly at first, while that asks to be called again and patience lasts. It returns try's last error.
func Retry(ctx context.Context, patience time.Duration, try func() (again bool, err error)) (err error) {
	patient, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	delay := wait.Backoff{Duration: 10 * time.Millisecond, Factor: 1.125, Steps: 100, Cap: time.Second}.DelayFunc()
	unfinished := delay.Until(patient, true, true, func(context.Context) (done bool, _ error) {
		var again bool
		again, err = try()
		return !again, nil
	})
	if unfinished != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// Sleep waits, unless the context ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	return wait.PollUntilContextCancel(ctx, d, false, func(context.Context) (bool, error) { return true, nil })
}

// until is Retry for a condition, which has a minute.
func until(ctx context.Context, what string, holds func() (bool, error)) error {
	return Retry(ctx, servedTimeout, func() (bool, error) {
		if ok, err := holds(); ok || err != nil {
			return false, err
		}
		return true, fmt.Errorf("%w for %s", errWaitedInVain, what)
	})
}

// AwaitServed waits until clients can use the CRDs as they were written, and returns them as they then are.
func (k *Client) AwaitServed(ctx context.Context, crds ...*live.CRD) (served []*live.CRD, _ error) {
	for pending := crds; len(pending) > 0; {
		more, rest, err := k.awaitSome(ctx, pending)
		// A server that is getting on with them is given more time.
		if err != nil && (len(more) == 0 || !errors.Is(err, errWaitedInVain)) {
			return nil, err
		}
		served, pending = append(served, more...), rest
	}
	return served, until(ctx, "the API server to list the new kinds", func() (bool, error) { return k.areListed(ctx, crds) })
}

// awaitSome waits for one spell of patience, and tells the CRDs that are served by then from the rest.
func (k *Client) awaitSome(ctx context.Context, written []*live.CRD) (served, rest []*live.CRD, err error) {
	rest = slices.Clone(written)
	troubles, lastRead, looks := map[string]error{}, time.Now(), 0
	err = until(ctx, "the API server to serve CRD", func() (bool, error) {
		due, err := k.discovered(ctx, rest)
		discovered := len(due) > 0
		if err != nil || !discovered && time.Since(lastRead) < rereadAfter {
			return false, err
		} else if !discovered {
			// Reading a CRD slows the server down in the very work that is awaited, so they take turns.
			due, looks = []*live.CRD{rest[looks%len(rest)]}, looks+1
		}
		now, err := parallel.Map(ctx, CRDsAtOnce, due, k.Reread)
		lastRead = time.Now()
		for _, c := range now {
			// Even refused names may pass: another CRD of this hop may be about to give them up.
			if troubles[c.Name] = c.Trouble(); discovered && troubles[c.Name] == nil {
				served, rest = append(served, c), slices.DeleteFunc(rest, func(other *live.CRD) bool { return other.Name == c.Name })
			}
		}
		return len(rest) == 0, err
	})
	if errors.Is(err, errWaitedInVain) {
		trouble := troubles[rest[0].Name]
		if err = fmt.Errorf("%w %s", err, rest[0].Name); len(served) == 0 || !errors.Is(trouble, live.ErrNotEstablished) {
			err = cmp.Or(trouble, err)
		}
	}
	return served, rest, err
}

// discovered returns the CRDs with which discovery agrees on each version. It asks once for each group and version.
func (k *Client) discovered(ctx context.Context, crds []*live.CRD) (agreed []*live.CRD, _ error) {
	lists := map[string]*metav1.APIResourceList{}
	for _, c := range crds {
		agrees := true
		for _, v := range c.Spec.Versions {
			groupVersion := c.Spec.Group + "/" + v.Name
			if _, asked := lists[groupVersion]; !asked {
				list, err := k.discovery.ServerResourcesForGroupVersionWithContext(ctx, groupVersion)
				if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsServiceUnavailable(err) {
					return nil, fmt.Errorf("reading the discovery of %s: %w", groupVersion, err)
				}
				lists[groupVersion] = list
			}
			found := resourceIn(lists[groupVersion], c.Spec.Names.Plural)
			if agrees = v.Served == (found != nil) && (found == nil || found.StorageVersionHash == storageHash(c)); !agrees {
				break
			}
		}
		if agrees {
			agreed = append(agreed, c)
		}
	}
	return agreed, nil
}

// storageHash is how discovery tells that writes have moved to the storage version. It tells none of a version that is not served.
func storageHash(c *live.CRD) string {
	if storage := c.Storage(); storage.Served {
		return serverdiscovery.StorageVersionHash(c.Spec.Group, storage.Name, c.Spec.Names.Kind)
	}
	return ""
}

// areListed reports whether the aggregated discovery, which kubectl reads and which trails the other, has every served version.
func (k *Client) areListed(ctx context.Context, crds []*live.CRD) (bool, error) {
	_, lists, _, err := k.discovery.GroupsAndMaybeResourcesWithContext(ctx)
	if err != nil {
		return false, fmt.Errorf("reading discovery: %w", err)
	}
	// A server with no aggregated discovery gives no lists.
	return lists == nil || !slices.ContainsFunc(crds, func(c *live.CRD) bool {
		return slices.ContainsFunc(c.Spec.Versions, func(v live.APIVersion) bool {
			return v.Served && resourceIn(lists[runtimeschema.GroupVersion{Group: c.Spec.Group, Version: v.Name}], c.Spec.Names.Plural) == nil
		})
	}), nil
}

func resourceIn(list *metav1.APIResourceList, name string) *metav1.APIResource {
	resources := cmp.Or(list, &metav1.APIResourceList{}).APIResources
	if i := slices.IndexFunc(resources, func(r metav1.APIResource) bool { return r.Name == name }); i >= 0 {
		return &resources[i]
	}
	return nil
}

// AwaitFence waits until the API server handles objects by a CRD's fenced schema.
func (k *Client) AwaitFence(ctx context.Context, c *live.CRD) error {
	return until(ctx, "the fence on CRD "+c.Name+" to take effect", func() (bool, error) {
		shown, err := k.showsFence(ctx, c)
		if !shown && err == nil {
			_, err = k.Reread(ctx, c)
		}
		return shown, err
	})
}

// showsFence goes by the printer column that a fence has.
func (k *Client) showsFence(ctx context.Context, c *live.CRD) (bool, error) {
	versions := c.Stored.Spec.Versions
	v := &versions[max(slices.IndexFunc(versions, func(v live.APIVersion) bool { return v.Served }), 0)]
	objects, table := ObjectsOf(c, v.Name), &metav1.Table{}
	data, err := k.fetch(ctx, objects, k.list(objects, asTable, 1).Param("includeObject", "None"))
	if err == nil {
		err = json.Unmarshal(data, table)
	}
	shown := slices.ContainsFunc(table.ColumnDefinitions, func(c metav1.TableColumnDefinition) bool { return c.Description == fence.Seal(v) })
	return shown, objects.Explain("listing", err)
}

// AwaitDoor waits until a bridge's door is served. All versions of a CRD change at once, so the rest is then in force too.
func (k *Client) AwaitDoor(ctx context.Context, bridge *live.CRD) error {
	door := Door(bridge)
	_, err := k.fetch(ctx, door, k.list(door, asMetadata, 1))
	return door.Explain("listing", err)
}

// AwaitLifted gives the API server a moment to stop enforcing a fence or a bridge that
// has been written over, so that a write which follows the run is not refused.
func (k *Client) AwaitLifted(ctx context.Context, was *live.CRD) {
	if was == nil || was.Fenced == nil && was.Bridge == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, liftedTimeout)
	defer cancel()
	_ = Retry(ctx, liftedTimeout, func() (bool, error) { // It stops by itself, whether or not that is seen.
		if was.Bridge == nil {
			return k.showsFence(ctx, was)
		}
		err := k.list(Door(was), asMetadata, 1).Do(ctx).Error()
		return err == nil || isBusy(err), nil
	})
}

// AwaitRestart waits for an API server that has gone away to be ready again.
func (k *Client) AwaitRestart(ctx context.Context) error {
	return Retry(ctx, restartTimeout, func() (bool, error) {
		err := k.discovery.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error() // No client of client-go has this.
		return err != nil, err
	})
}
