package clients

import (
	"cmp"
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
	// window is the time between two samples.
	window = 2500 * time.Millisecond
	// calm is the number of windows in a row in which no watch may begin or end. It bridges a client's pause between two.
	calm = 2
	// restless is the number of windows with a new watch that only a client explains.
	// A watcher of everything starts over once or twice, after a CRD has changed.
	restless = 4
	// settling is how long kube-controller-manager takes to notice a version, and a client to find a server that is back.
	settling = 35 * time.Second
	// patience ends a look. What is still in doubt then counts as a client.
	patience = settling + bookmarkWait + 2*calm*window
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
		open = append(open, &vigil{subject: s, finder: f, servers: servers})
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
		if told = told || waited > 2*calm*window && len(open) > 0; told {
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
	finder  *Finder
	servers *kube.Servers

	// last is nil before the first sample.
	last *kube.Watches
	// restarts counts the windows in which a watch began, and still those since one last began or ended.
	restarts, still int
	probe           *probe
}

func (v *vigil) isPreferred() bool { return v.APIVersion == v.crd.Preferred() }

// decide takes in a sample, and reports whether the subject now has its answer.
func (v *vigil) decide(ctx context.Context, sample *kube.Sample, mayProbe, overdue bool) bool {
	now, everything := sample.Of(v.crd, v.APIVersion), sample.Watches[baseline]
	v.follow(now)
	v.Watches, v.Uncertain = now.Open(), false
	switch {
	case v.isPreferred(): // Watchers of everything follow discovery, which leads them here.
		v.Watches -= min(now.Cluster, everything.Cluster) + min(now.Namespace, everything.Namespace)
	case now.Cluster == 0 || everything.Cluster == 0 || v.crd.Generation == 1:
	// kube-controller-manager ends no watch, so it keeps one on each version that was preferred in its time.
	case v.displacedUnderManager(sample):
		v.Watches--
	default:
		v.Uncertain = v.Watches == 1
	}

	switch {
	case v.hasty:
		return true
	case overdue:
		v.Watches = max(v.Watches, 1)
		return true
	case v.isPreferred() && everything.Cluster > 0 && now.Open()+now.Ended > 0 && time.Since(v.crd.LastWritten().Time) < settling:
		return false // The baseline holds only once kube-controller-manager has had time to come.
	case v.Watches > 0 && !v.Uncertain, v.restarts >= restless:
		v.Watches, v.Uncertain = max(v.Watches, 1), false
		return true
	case sample.Started.After(v.crd.CreationTimestamp.Add(time.Second)) && time.Since(sample.Started) < settling:
		return false // A server has just come back, and its clients may not have.
	case now.Open()+now.Ended == 0:
		return true // Nobody has ever watched it.
	case v.still < calm:
		return false // Somebody may be between two watches.
	default:
		return !v.Uncertain || mayProbe && v.identify(ctx, now)
	}
}

// follow notes what has happened since the last sample.
func (v *vigil) follow(now kube.Watches) {
	switch last := v.last; {
	case last == nil:
	case now.Ended == last.Ended && now.Open() == last.Open():
		v.still++
	case now.Ended+now.Open() > last.Ended+last.Open():
		v.restarts++
		fallthrough
	default:
		v.still, v.probe = 0, nil
	}
	v.last = &now
}

// displacedUnderManager reports whether the version is known to have been preferred while today's
// kube-controller-manager ran. One that holds no election is taken to have started with the API server.
func (v *vigil) displacedUnderManager(sample *kube.Sample) bool {
	at, displaced := v.crd.Displaced()[v.APIVersion]
	return displaced && v.servers.Uncounted == nil && at.After(cmp.Or(v.servers.ManagerSince, sample.Started))
}
