// Package mirror keeps what an API server has of one kind, by listing and watching.
// Unlike an informer, it tells when it cannot vouch for its copy, and it logs nothing.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// Patience is how long a server may take to answer.
	Patience = 15 * time.Second

	firstRetry, lastRetry = 100 * time.Millisecond, 20 * time.Second
)

var (
	// ErrUnheard is the state of a mirror that is about to list, and whose last list has not failed.
	ErrUnheard = errors.New("not heard from yet")
	// ErrSilent is that of one whose server hangs.
	ErrSilent = fmt.Errorf("no answer within %s", Patience)
)

// A Mirror holds a T for each object O, by name. Its methods are safe for concurrent use.
type Mirror[O client.Object, T any] struct {
	Client client.WithWatch
	// List is an empty list of the kind.
	List    client.ObjectList
	Options []client.ListOption
	// Renew is about how long a watch is trusted. A server that hangs sends nothing, just like one on which nothing happens.
	Renew time.Duration
	// Keep returns what is needed of an object.
	Keep func(O) T
	// Changed is called with the name of an object that has changed, or with "" if any may have.
	Changed func(name string)

	mu    sync.Mutex
	items map[string]T
	// versions are the resourceVersions of the items.
	versions map[string]string
	heard    bool
	failure  error
}

// Get returns the zero T if there is no such object. With an error, it is what was last known.
func (m *Mirror[O, T]) Get(name string) (T, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.items[name], m.state()
}

// All is Get for every object.
func (m *Mirror[O, T]) All() (map[string]T, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.items), m.state()
}

func (m *Mirror[O, T]) state() error {
	if m.failure == nil && !m.heard {
		return ErrUnheard
	}
	return m.failure
}

// Run keeps the mirror until ctx ends.
func (m *Mirror[O, T]) Run(ctx context.Context) {
	for pause := firstRetry; ctx.Err() == nil; {
		start := time.Now()
		err := m.follow(ctx)
		if time.Since(start) > lastRetry {
			pause = firstRetry
		}
		if err == nil || ctx.Err() != nil {
			continue
		}
		m.mu.Lock()
		if m.heard, m.failure = false, err; errors.Is(err, ErrUnheard) {
			m.failure = nil
		}
		m.mu.Unlock()
		m.Changed("")
		select {
		case <-time.After(wait.Jitter(pause, 0.25)):
			pause = min(2*pause, lastRetry)
		case <-ctx.Done():
		}
	}
}

// follow lists, and watches until it is time to list again. If the watch ends before that, it returns ErrUnheard.
func (m *Mirror[O, T]) follow(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	impatience := time.AfterFunc(Patience, func() { cancel(ErrSilent) })
	var changes watch.Interface
	list := m.List.DeepCopyObject().(client.ObjectList)
	err := m.Client.List(ctx, list, m.Options...)
	if err == nil {
		since := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}}
		changes, err = m.Client.Watch(ctx, m.List, append([]client.ListOption{since}, m.Options...)...)
	}
	if err == nil {
		defer changes.Stop()
	}
	if !impatience.Stop() {
		return ErrSilent
	} else if err != nil {
		return err
	} else if err := m.replace(list); err != nil {
		return err
	}

	for renew := time.After(wait.Jitter(m.Renew, 0.25)); ; {
		select {
		case <-renew:
			return nil
		case change := <-changes.ResultChan():
			object, ok := change.Object.(O)
			if !ok {
				return ErrUnheard
			}
			m.update(object, change.Type == watch.Deleted)
		}
	}
}

func (m *Mirror[O, T]) replace(list client.ObjectList) error {
	items, versions := map[string]T{}, map[string]string{}
	if err := meta.EachListItem(list, func(item runtime.Object) error {
		object := item.(O)
		items[object.GetName()], versions[object.GetName()] = m.Keep(object), object.GetResourceVersion()
		return nil
	}); err != nil {
		return err
	}
	m.mu.Lock()
	news := m.state() != nil || !maps.Equal(m.versions, versions)
	m.items, m.versions, m.heard, m.failure = items, versions, true, nil
	m.mu.Unlock()
	if news {
		m.Changed("")
	}
	return nil
}

func (m *Mirror[O, T]) update(object O, deleted bool) {
	name, kept := object.GetName(), m.Keep(object)
	m.mu.Lock()
	if m.items[name], m.versions[name] = kept, object.GetResourceVersion(); deleted {
		delete(m.items, name)
		delete(m.versions, name)
	}
	m.mu.Unlock()
	m.Changed(name)
}
