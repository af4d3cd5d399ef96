package clients

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/progress"
	"github.com/crdpm/crdpm/internal/text"
)

const (
	// window is the time between two samples, and so the longest pause between a client's watches that is sure to be bridged.
	window = 2 * time.Second
	// restless is the number of windows in a row with a new watch that only a client explains.
	// A watcher of everything starts over once or twice, after a CRD has changed.
	restless = 4
	// settling is how long kube-controller-manager takes to notice a version, and a client to find a server that is back.
	settling = 35 * time.Second
	// patience ends a look. What is still in doubt then counts as a client.
	patience = settling + bookmarkWait
)

// baseline is watched by each watcher of everything, and by hardly anybody else.
var baseline = corev1.SchemeGroupVersion.WithResource("podtemplates")

// findWatchers samples the metrics until each subject is decided. It returns a sentence if some API server was not asked.
func (f *Finder) findWatchers(ctx context.Context, subjects []*subject) (gap string, _ error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	servers, err := f.Cluster.Servers(ctx)
	if err != nil {
		return "", err
	}
	defer servers.Close()

	var open []*vigil
	for _, s := range subjects {
		open = append(open, &vigil{subject: s, finder: f})
	}
	for start, told := time.Now(), false; ; {
		sample, err := servers.Sample(ctx)
		if err != nil {
			return "", err
		}
		waited := time.Since(start)
		// A probe watches the preferred version, where it must not be taken for a client.
		mayProbe := !slices.ContainsFunc(open, (*vigil).isPreferred)
		open = slices.DeleteFunc(open, func(v *vigil) bool { return v.decide(ctx, sample, mayProbe, waited > patience) })
		if told = told || waited > 2*window && len(open) > 0; told {
			progress.Tell(ctx, progress.Report{Task: progress.Watchers, Done: int(waited / time.Second), Finished: len(open) == 0})
		}
		if len(open) == 0 {
			return gapOf(servers), nil
		}
		if err := kube.Sleep(ctx, window); err != nil {
			return "", err
		}
	}
}

func gapOf(servers *kube.Servers) string {
	const so = "so a client that watches through another is not seen"
	switch {
	case servers.Unasked > 0:
		return fmt.Sprintf("%d of %s could not be asked, %s. Use an address that leads to them all, or run the controller.",
			servers.Unasked, text.Count(servers.Total, "API server"), so)
	case servers.Uncounted != nil:
		return fmt.Sprintf("The API servers cannot be counted, and only %d was asked, %s. Counting takes the right to list the Leases of kube-system.", servers.Total, so)
	}
	return ""
}

// A vigil follows the watches on one version from sample to sample.
type vigil struct {
	*subject
	finder *Finder

	// last is nil before the first sample.
	last *kube.Watches
	// restarts counts the windows in a row in which a watch began.
	restarts int
	probe    *probe
}

func (v *vigil) isPreferred() bool { return v.APIVersion == v.crd.Preferred() }

// decide takes in a sample, and reports whether the subject now has its answer.
func (v *vigil) decide(ctx context.Context, sample *kube.Sample, mayProbe, overdue bool) bool {
	now, last, everything := sample.Of(v.crd, v.APIVersion), v.last, sample.Watches[baseline]
	preferred := v.isPreferred()
	v.last, v.Watches = &now, now.Open()
	if preferred { // Watchers of everything follow discovery, which leads them there.
		v.Watches -= min(now.Cluster, everything.Cluster) + min(now.Namespace, everything.Namespace)
	}
	// kube-controller-manager never ends a watch, so it keeps one on each version that was preferred in its time.
	lone := !preferred && now.Open() == 1 && now.Cluster == 1 && everything.Cluster > 0 && v.crd.Generation > 1
	if last != nil && now.Ended+now.Open() > last.Ended+last.Open() {
		v.restarts++
	} else {
		v.restarts = 0
	}

	switch {
	case v.hasty:
		v.Uncertain = lone
		return true
	case v.Watches > 0 && !lone, v.restarts >= restless, overdue:
		v.Watches = max(v.Watches, 1)
		return true
	case sample.Started.After(v.crd.CreationTimestamp.Add(time.Second)) && time.Since(sample.Started) < settling && v.Watches == 0:
		return false // Clients are still coming back.
	case now.Open()+now.Ended == 0:
		return true // Nobody has ever watched it.
	case last == nil || now.Ended != last.Ended || now.Open() != last.Open():
		v.probe = nil
		return false // Somebody may be between two watches.
	case lone:
		return mayProbe && v.identify(ctx, now)
	default:
		// The watch that stands for kube-controller-manager's may be a client's, until that has had time to come.
		return !preferred || now.Cluster == 0 || time.Since(v.crd.LastWritten().Time) > settling
	}
}
