// Package clients finds who uses the API versions of CRDs, whether or not they have
// a requirement: open watches, Helm releases, and those who apply manifests. It only reads.
package clients

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// A Finder looks at one cluster. It is safe for concurrent use.
type Finder struct {
	Cluster kube.Reader

	// identified holds an identity for each lone watch that was told from kube-controller-manager's.
	identified sync.Map
}

// A subject is one served version of a live CRD, and what is found out about it.
type subject struct {
	*plan.Use
	crd    *live.CRD
	export string
	// hasty is set where nothing depends on the answer, so that it is not worth a wait.
	hasty bool
}

func newSubject(c *live.CRD, version, export string) *subject {
	use := &plan.Use{CRD: c.Name, APIVersion: version, Deprecated: c.Version(version).Deprecated, Applied: map[string]plan.Objects{}}
	return &subject{Use: use, crd: c, export: export}
}

// A Look examines steps against one sighting of a cluster, and asks about each version only once.
type Look struct {
	*Finder
	// Live has the CRDs as they are now.
	Live live.View

	known map[lookKey]*subject
	// gap says which API servers were not asked.
	gap string
}

type lookKey struct {
	crd, version string
	hasty        bool
}

// Findings returns those about the clients of the versions that steps stop serving. If
// there is no such version, it asks the cluster nothing. An error means that it cannot tell.
func (l *Look) Findings(ctx context.Context, steps []plan.Step) (findings []plan.Finding, _ error) {
	if err := l.ask(ctx, steps); err != nil {
		return nil, err
	}
	gap := l.gap
	for _, s := range steps {
		for _, key := range l.keys(s) {
			findings = append(findings, s.FindingsOf(l.known[key].Use)...)
			if gap != "" && !key.hasty {
				findings, gap = append(findings, s.Subject().Warn(v1alpha1.FindingNotAsked, "%s", gap)), ""
			}
		}
	}
	return findings, nil
}

// keys leaves out what only an earlier hop will serve: nobody can have come to use that.
func (l *Look) keys(s plan.Step) (keys []lookKey) {
	for _, version := range s.Unserves() {
		if now := l.Live[s.CRD]; now != nil && slices.Contains(now.Summary().Served(), version) {
			keys = append(keys, lookKey{s.CRD, version, s.AcceptsUnserving(version)})
		}
	}
	return keys
}

func (l *Look) ask(ctx context.Context, steps []plan.Step) error {
	var (
		fresh    = map[lookKey]*subject{}
		subjects []*subject
		entries  []string
	)
	for _, s := range steps {
		for _, key := range l.keys(s) {
			if l.known[key] == nil {
				fresh[key] = newSubject(l.Live[s.CRD], key.version, s.Export)
				fresh[key].hasty, subjects = key.hasty, append(subjects, fresh[key])
				if !key.hasty {
					entries = append(entries, s.AcceptEntry(key.version))
				}
			}
		}
	}
	if subjects == nil {
		return nil
	}
	// What is accepted is told where it can be seen, and needs no right.
	if err := l.findAppliers(ctx, subjects, ""); err != nil && entries != nil {
		return err
	}
	gap, err := l.findWatchers(ctx, subjects)
	if err != nil && entries != nil {
		return unseen(subjects[0].export, entries, err)
	}
	maps.Copy(fresh, l.known)
	l.known, l.gap = fresh, cmp.Or(gap, l.gap)
	return nil
}

// unseen is the error where the metrics cannot be read. That is never taken for "nobody watches".
func unseen(export string, entries []string, err error) error {
	err = fmt.Errorf("cannot tell whether a client watches an API version that would stop being served: %w", err)
	if export != "" {
		err = fmt.Errorf("%w. To go on without knowing, put `accept: [%s]` into the CrdExtension's spec", err, strings.Join(entries, ", "))
	}
	if kube.LacksRights(err) {
		return kube.LacksMetrics(export, err)
	}
	return err
}

// Glance returns who uses each served version of some CRDs, and waits for nothing. It fails nothing: its Gaps say what it could not see.
func (f *Finder) Glance(ctx context.Context, crds []*live.CRD) plan.Clients {
	clients, subjects := plan.Clients{Uses: []plan.Use{}}, hastySubjects(crds)
	if subjects == nil {
		return clients
	}
	if gap, err := f.findWatchers(ctx, subjects); err != nil {
		clients.Gaps = append(clients.Gaps, fmt.Sprintf("Cannot tell who watches: %v.", err))
	} else if gap != "" {
		clients.Gaps = append(clients.Gaps, gap)
	}
	if err := f.findAppliers(ctx, subjects, helmLabel); err != nil {
		clients.Gaps = append(clients.Gaps, fmt.Sprintf("Cannot tell which Helm releases have objects: %v.", err))
	}
	for _, s := range subjects {
		if s.Blocks() {
			clients.Uses = append(clients.Uses, *s.Use)
		}
	}
	return clients
}
