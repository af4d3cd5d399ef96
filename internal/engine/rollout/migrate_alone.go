package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gomodules.xyz/jsonpatch/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/admission/guard"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/engine/progress"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/diff"
)

// A migration that stands alone follows no upgrade that has checked it, and is
// of a CRD that may be anybody's. So it tries every object before it writes one.

// A Manner is how far a migration goes.
type Manner int

const (
	// AfterUpgrade rewrites each object that it can.
	AfterUpgrade Manner = iota
	// Alone rewrites no object of a CRD unless a dry run has passed them all, and leaves no trace.
	Alone
	// DryRun ends after that dry run.
	DryRun
)

// rehearse returns how many objects need a write, or what is in the way.
func (w *rewriter) rehearse(ctx context.Context) (due int, complaint string, err error) {
	if complaint, err = w.hiddenLoss(ctx); complaint != "" || err != nil {
		return 0, complaint, err
	}
	left, err := w.tryAll(ctx)
	if err != nil {
		return 0, "", err
	} else if left != nil {
		return 0, w.complain(left), nil
	}
	// What a conversion webhook drops shows only through the version that has it.
	for _, version := range w.CRD.Status.StoredVersions {
		if v := w.CRD.Version(version); w.CRD.Webhook() == nil || version == w.Version || v == nil || !v.Served {
			continue
		}
		old := &rewriter{objects: w.objects, all: true, passed: map[uint64]bool{}}
		old.Version = version
		if left, err = old.tryAll(ctx); err != nil {
			return 0, "", err
		} else if left == nil {
			continue
		}
		if altered, ok := errors.AsType[*alteredError](left.cause); ok {
			left.cause = fmt.Errorf("the conversion webhook drops or changes %s of %s", altered.path, version)
		}
		return 0, w.complain(left), nil
	}
	due, w.rewritten = w.rewritten, 0
	return due, "", nil
}

func (w *rewriter) tryAll(ctx context.Context) (*stuck, error) {
	w.trying = true
	defer func() { w.trying = false }()
	return w.each(ctx, progress.Rehearse, true, w.rewrite)
}

// hiddenLoss complains of fields that objects may have in etcd, and that no served version shows. An upgrade by crdpm has looked while one did.
func (w *rewriter) hiddenLoss(ctx context.Context) (complaint string, _ error) {
	c := w.CRD
	if c.Webhook() != nil || c.Spec.PreserveUnknownFields || !c.VersionedByOthers() {
		return "", nil
	}
	for i := range c.Spec.Versions {
		v := &c.Spec.Versions[i]
		if v.Served || v.Storage || !slices.Contains(c.Status.StoredVersions, v.Name) {
			continue
		}
		var paths []string
		for _, change := range diff.CompareVersions(v, c.Storage()) {
			if change.Severity != diff.Safe && change.Type.AltersData() && change.Type != diff.DefaultChanged && change.Path != "" {
				paths = append(paths, change.Path)
			}
		}
		if paths == nil {
			continue
		}
		serve := fmt.Sprintf(`kubectl patch crd %s --type=json -p '[{"op":"test","path":"/spec/versions/%d/name","value":%q},`+
			`{"op":"replace","path":"/spec/versions/%[2]d/served","value":true}]'`, c.Name, i, v.Name)
		err := w.cluster.EachHeader(ctx, w.Collection, func(_ int, page []kube.Header) {
			if len(page) > 0 {
				complaint = fmt.Sprintf("objects of %s that are stored as %s would lose %s, if they have it. That cannot be seen while %[2]s is not served. "+
					"Serve it for the migration: `%[4]s`", c.Name, v.Name, text.List(paths, 3), serve)
			}
		})
		return complaint, err
	}
	return "", nil
}

// lossOf tells a finding without its advice, which is for a CrdExtension.
func lossOf(f plan.Finding) string {
	return fmt.Sprintf("%s: %s. Edit them, or give the storage version a place for it.", f.Harm, text.ListOf(f.Objects, f.Count))
}

// forget removes the field manager that trimming storedVersions has given another installer's CRD.
// That takes the right to patch the CRD itself, without which the migration is done all the same.
func (o *Rollout) forget(ctx context.Context, c *live.CRD) (*live.CRD, error) {
	i := slices.IndexFunc(c.ManagedFields, func(e metav1.ManagedFieldsEntry) bool {
		return e.Manager == guard.FieldManager && e.Subresource == "status"
	})
	if i < 0 || !c.Foreign() {
		return c, nil
	}
	entry := fmt.Sprint("/metadata/managedFields/", i)
	now, err := o.Cluster.Patch(ctx, c, jsonpatch.NewOperation("test", entry+"/manager", guard.FieldManager), jsonpatch.NewOperation("remove", entry, nil))
	if kube.LacksRights(err) {
		return c, nil
	}
	return now, err
}
