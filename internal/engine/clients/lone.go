package clients

import (
	"context"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/crdpm/crdpm/internal/engine/kube"
)

// A lone watch on a version that was once preferred is kube-controller-manager's or a client's, and
// no label of the metrics says whose. What it is sent does: the garbage collector asks for metadata
// alone, in protobuf, and the API server counts the bytes of each event.

const (
	// bookmarkWait outlasts the minute after which a server sends an event to a watch that has had none.
	bookmarkWait = 70 * time.Second
	// identityLasts is how long a watch that stays alone is taken to be the same.
	identityLasts = 10 * time.Minute
)

type identityKey struct {
	crd     types.UID
	version string
}

type identity struct {
	owner
	at time.Time
	// events is how many the version had been sent by then.
	events int
}

// An owner is whose a lone watch has proved to be.
type owner int

const (
	undecided owner = iota
	client
	collector
	// unknown is the owner of a watch that is sent nothing. It counts as a client.
	unknown
)

// identify is decide for a lone watch. It is a client's unless it proves to be the garbage collector's.
func (v *vigil) identify(ctx context.Context, now kube.Watches) (decided bool) {
	key := identityKey{v.crd.UID, v.APIVersion}
	stored, _ := v.finder.identified.Load(key)
	known, _ := stored.(identity)
	if time.Since(known.at) > identityLasts || known.owner == unknown && now.Events != known.events {
		if v.probe == nil {
			v.probe = v.startProbe(ctx)
			return false
		}
		if known = (identity{v.probe.weigh(ctx, now), time.Now(), now.Events}); known.owner == undecided {
			return false
		}
		v.finder.identified.Store(key, known)
	}
	if v.Uncertain = known.owner == unknown; known.owner == collector {
		v.Watches = 0
	}
	return true
}

// A probe learns what the garbage collector is sent, by asking for the same.
type probe struct {
	started time.Time
	// first is the first sample since then.
	first    *kube.Watches
	bookmark watch.Event

	mu     sync.Mutex
	events []sizes
}

// startProbe cannot fail: without the right to watch, it still knows a bookmark.
func (v *vigil) startProbe(ctx context.Context) *probe {
	// The list also moves the version's cache on, without which it sends no bookmark.
	revision, _ := v.finder.Cluster.Revision(ctx, kube.ObjectsOf(v.crd, v.APIVersion))
	p := &probe{started: time.Now()}
	p.bookmark = watch.Event{Type: watch.Bookmark, Object: &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{ResourceVersion: revision}}}
	// Through another version, the same events come, and are counted apart.
	if stream, err := v.finder.Cluster.WatchMetadata(ctx, kube.ObjectsOf(v.crd, v.crd.Preferred()), revision); err == nil {
		go func() {
			for event := range stream.ResultChan() {
				p.mu.Lock()
				p.events = append(p.events, sizesOf(event))
				p.mu.Unlock()
			}
		}()
	}
	return p
}

// weigh tells the owner of the watch, once that has been sent anything or has waited in vain.
func (p *probe) weigh(ctx context.Context, now kube.Watches) (is owner) {
	if p.first == nil {
		p.first = &now
	}
	count, bytes := now.Events-p.first.Events, now.Bytes-p.first.Bytes
	switch {
	case count == 0 && time.Since(p.started) > bookmarkWait:
		return unknown
	case count == 0:
		return undecided
	}
	_ = kube.Retry(ctx, window, func() (again bool, _ error) { // The probe's own events may still be on their way.
		p.mu.Lock()
		defer p.mu.Unlock()
		if is = client; explains(p.events, count, bytes, sizes{}) || explains(p.events, count-1, bytes, sizesOf(p.bookmark)) {
			is = collector
		}
		return is == client, nil
	})
	return is
}

// sizes are those of one event. Servers up to 1.34 count its object, and later ones all of it.
type sizes [2]int

func sizesOf(event watch.Event) sizes {
	m, ok := event.Object.(*metav1.PartialObjectMetadata)
	if !ok {
		return sizes{}
	}
	const magic = len("k8s\x00")
	envelope := runtime.Unknown{
		TypeMeta: runtime.TypeMeta{APIVersion: metav1.SchemeGroupVersion.String(), Kind: "PartialObjectMetadata"}, Raw: make([]byte, m.Size()),
	}
	whole := metav1.WatchEvent{Type: string(event.Type), Object: runtime.RawExtension{Raw: make([]byte, magic+envelope.Size())}}
	return sizes{len(whole.Object.Raw), whole.Size()}
}

// explains reports whether some count events in a row, and one more, come to just so many bytes.
func explains(events []sizes, count, bytes int, sum sizes) bool {
	if count < 0 || count > len(events) {
		return false
	}
	add := func(event sizes, sign int) { sum = sizes{sum[0] + sign*event[0], sum[1] + sign*event[1]} }
	for _, event := range events[:count] {
		add(event, 1)
	}
	for i := count; i < len(events) && !slices.Contains(sum[:], bytes); i++ {
		add(events[i], 1)
		add(events[i-count], -1)
	}
	return slices.Contains(sum[:], bytes)
}
