package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"

	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/store/backup"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// An inspection looks at the objects of a live CRD, for what a target would do to them.
type inspection struct {
	*scan.Scan
	live, target *liveCRD
	// accepted are the paths at and below which the owner accepts losses.
	accepted []fieldpath.Path
	// move is nil where objects stay as they are.
	move *move
}

func newInspection(live, target *liveCRD, accept []acceptance, ratcheting scan.Ratcheting) (*inspection, error) {
	s, err := scan.New(live.definition, target.definition, ratcheting)
	return &inspection{Scan: s, live: live, target: target, accepted: acceptedFor(target, accept)}, err
}

// newInspection returns that of an Update, starting from the CRD as the cluster has it.
func (s *Step) newInspection(live *liveCRD, ratcheting scan.Ratcheting) (*inspection, error) {
	if s.move == nil {
		return newInspection(live, s.target, s.export.accept, ratcheting)
	}
	return s.move.inspection(live, s.target, s.export.accept, ratcheting)
}

func acceptedFor(target *liveCRD, accept []acceptance) (paths []fieldpath.Path) {
	for _, a := range accept {
		if a.crd == target.Name && (a.version.IsZero() || a.version == target.marks.Version) {
			paths = append(paths, a.path)
		}
	}
	return paths
}

// An acceptance is an entry of spec.accept.
type acceptance struct {
	crd     string
	path    fieldpath.Path
	version release.Version
}

// isLoss reports whether a hit blocks, unless it is accepted.
func isLoss(hit scan.Hit) bool {
	return hit.Type == v1alpha1.FindingPruned || hit.Type == v1alpha1.FindingMistyped || hit.Type == v1alpha1.FindingUnwritable
}

func (in *inspection) accepts(hit scan.Hit) bool {
	return isLoss(hit) && slices.ContainsFunc(in.accepted, func(p fieldpath.Path) bool { return p.Covers(hit.Path) })
}

func (in *inspection) blocks(hit scan.Hit) bool {
	return hit.Type == v1alpha1.FindingUnconvertible || isLoss(hit) && !in.accepts(hit)
}

func (in *inspection) backsUp(hit scan.Hit) bool {
	return hit.Type == scan.Converted || in.accepts(hit)
}

func (in *inspection) mayBackUp() bool { return len(in.accepted) > 0 || in.move != nil }

// inspect lists every object. It hands those that need a backup to keep, if that is not nil.
func (e *Engine) inspect(ctx context.Context, in *inspection, keep func(schema.Object) error) (*scan.Tally, error) {
	all := &scan.Tally{}
	for _, view := range in.Views {
		var tally scan.Tally
		err := e.eachPageOf(ctx, in, view, func(p *page) error {
			if p.first {
				tally = scan.Tally{}
			}
			checked, err := checkPage(ctx, view, p.Items)
			for _, c := range checked {
				tally.Add(c.object, c.hits)
				if keep != nil && slices.ContainsFunc(c.hits, in.backsUp) {
					if err := keep(c.object); err != nil {
						return err
					}
				}
			}
			reportProgress(ctx, Progress{Task: Scan, CRD: in.live.Name, Done: tally.Objects, Total: p.total(tally.Objects)})
			return err
		})
		if err != nil {
			return nil, err
		}
		reportProgress(ctx, Progress{Task: Scan, CRD: in.live.Name, Done: tally.Objects, Total: tally.Objects, Finished: true})
		all.Merge(&tally)
	}
	return all, nil
}

func (e *Engine) eachPageOf(ctx context.Context, in *inspection, view *scan.View, visit func(*page) error) error {
	if in.live.bridge != nil {
		return e.eachOriginal(ctx, in.live, visit)
	}
	objects := e.collection(in.live.definition, view.Version)
	objects.export = in.target.marks.export // The live CRD may be about to be adopted.
	return objects.eachPage(ctx, acceptObjects, visit)
}

type checkedObject struct {
	object schema.Object
	hits   []scan.Hit
}

func checkPage(ctx context.Context, view *scan.View, items []json.RawMessage) ([]checkedObject, error) {
	cores := runtime.GOMAXPROCS(0)
	shares, err := parallel.Map(ctx, cores, slices.Collect(slices.Chunk(items, len(items)/cores+1)),
		func(ctx context.Context, share []json.RawMessage) (_ []checkedObject, err error) {
			checked := make([]checkedObject, len(share))
			for i, item := range share {
				c := &checked[i]
				if c.object, c.hits, err = view.Check(ctx, item); err != nil {
					return nil, err
				}
				if len(c.hits) == 0 {
					c.object = nil
				}
			}
			return checked, nil
		})
	return slices.Concat(shares...), err
}

// A blockedError is findings that came too late for the plan.
type blockedError struct{ findings []v1alpha1.Finding }

func (b *blockedError) Error() string { return "objects changed meanwhile: " + b.findings[0].Message }

// Is makes it a stale plan: a new one finds the same objects, and says so.
func (b *blockedError) Is(target error) bool { return target == ErrStale }

// look is inspect for a plan that is under way: it fails if anything blocks.
func (e *Engine) look(ctx context.Context, in *inspection, keep func(schema.Object) error) (*scan.Tally, error) {
	tally, err := e.inspect(ctx, in, keep)
	if err != nil {
		return nil, err
	}
	if findings := in.findings(tally); slices.ContainsFunc(findings, isBlocking) {
		return nil, &blockedError{findings}
	}
	return tally, nil
}

// secure is the last look at the objects before they lose or change anything. It
// fails unless every loss is accepted, and returns once those objects are in a backup.
func (e *Engine) secure(ctx context.Context, in *inspection) (location string, err error) {
	look := func(keep func(schema.Object) error) error {
		_, err := e.look(ctx, in, keep)
		return err
	}
	if !in.mayBackUp() {
		return "", look(nil)
	}
	header := backup.Header{
		Export: in.target.marks.export,
		CRD:    in.live.Name,
		From:   cmp.Or(in.live.marks.ID, in.target.marks.ID),
		To:     in.target.marks.ID,
		Paths:  in.accepted,
	}
	if in.live.bridge != nil {
		// Until a try succeeds, each starts from the same revision.
		header.Series = fmt.Sprint(in.live.UID, " ", in.live.marks.revision)
	}
	return e.backups.Save(ctx, header, look)
}
