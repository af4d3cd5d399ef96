// Package audit lists the CRDs of a cluster, whoever installed them, and finds
// their risks. It only gets and lists. Each risk is a file, named risk_*.go.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/crdpm/crdpm/internal/engine/clients"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
)

// A subject is one CRD, and what is found out about it.
type subject struct {
	// CRD lacks its schemas and kubectl's copy of them, which are nearly all of its size.
	*live.CRD
	row Row
	api string
	// converting is set under a bridge, and alike where all versions have one schema, which names all their fields.
	converting, alike bool

	// orphaned counts the objects whose managedFields name one of the versions that are gone.
	orphaned int
	gone     []string
	// fault is why the conversion webhook does not answer. Untried is set where it could not be made to.
	fault   string
	untried bool
}

// Cluster audits one. It fails only if the CRDs cannot be listed: the report says what else could not be seen.
func Cluster(ctx context.Context, finder *clients.Finder) (*Report, error) {
	var subjects []*subject
	if err := finder.Cluster.EachCRD(ctx, func(def *live.Definition) { subjects = append(subjects, newSubject(def)) }); err != nil {
		return nil, err
	}
	nameAPIs(subjects)

	var (
		looks      sync.WaitGroup
		gaps       []string
		uninstalls []Risk
	)
	looks.Go(func() { gaps = findWatched(ctx, finder, subjects) })
	looks.Go(func() { uninstalls = uninstallDeletes(ctx, finder, subjects) })
	takeCensus(ctx, finder.Cluster, subjects)
	looks.Wait()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	risks := slices.Concat(webhookDown(subjects), uninstalls, stale(subjects), mixedReleases(subjects), twoInstallers(subjects))
	return newReport(subjects, risks, append(gaps, untriedWebhooks(subjects)...)), nil
}

func newSubject(def *live.Definition) *subject {
	marks, err := live.ReadMarks(&def.ObjectMeta)
	if err != nil {
		marks = live.Marks{Export: marks.Export} // It is crdpm's still, and of no known release.
	}
	whole := live.New(def, marks)
	s := &subject{converting: whole.Converting(), alike: whole.Webhook() != nil && hasOneSchema(whole)}
	outline := *whole.Definition
	outline.Spec.Versions = slices.Clone(outline.Spec.Versions)
	for i := range outline.Spec.Versions {
		outline.Spec.Versions[i].Schema = nil
	}
	delete(outline.Annotations, corev1.LastAppliedConfigAnnotation)
	s.CRD = live.New(&outline, marks)

	s.row = Row{
		CRD: s.Name, Installer: "crdpm", Release: cmp.Or(marks.Version, s.StatedRelease().Version),
		Served: append([]string{}, s.Summary().Served()...), Stored: append([]string{}, def.Status.StoredVersions...),
	}
	if s.Foreign() {
		s.row.Installer = s.Installer().Name
	}
	return s
}

// nameAPIs names each CRD's API as its export, or else as its group. A foreign CRD counts as part of
// an export that has CRDs of its group, if those tell their release in the same way as it does.
func nameAPIs(subjects []*subject) {
	type kin struct{ group, series string }
	exports := map[kin]string{}
	for _, s := range subjects {
		if k := (kin{s.Spec.Group, s.StatedRelease().Series}); k.series != "" {
			exports[k] = cmp.Or(exports[k], s.Marks.Export)
		}
	}
	for _, s := range subjects {
		s.api = cmp.Or(s.Marks.Export, exports[kin{s.Spec.Group, s.StatedRelease().Series}], s.Spec.Group)
	}
}

// findWatched fills that in, and returns what it could not see.
func findWatched(ctx context.Context, finder *clients.Finder, subjects []*subject) (gaps []string) {
	if len(subjects) == 0 {
		return nil
	}
	var (
		crds []*live.CRD
		rows = map[string]*Row{}
	)
	for _, s := range subjects {
		crds, rows[s.Name] = append(crds, s.CRD), &s.row
	}
	seen, err := finder.Watched(ctx, crds)
	if kube.LacksRights(err) {
		return []string{"Cannot tell which versions are watched: that takes the right to get /metrics."}
	} else if err != nil {
		return []string{fmt.Sprintf("Cannot tell which versions are watched: %v.", err)}
	}
	for _, row := range rows {
		row.Watched = []string{}
	}
	for _, use := range seen.Uses {
		if row := rows[use.CRD]; use.Uncertain {
			row.MaybeWatched = append(row.MaybeWatched, use.APIVersion)
		} else {
			row.Watched = append(row.Watched, use.APIVersion)
		}
	}
	return seen.Gaps
}
