package clients

import (
	"context"
	"maps"

	"github.com/crdpm/crdpm/internal/engine/live"
)

// HelmHolds tells, by the records of their releases, what Helm still does to some CRDs. It leaves out those of which it cannot tell.
func (f *Finder) HelmHolds(ctx context.Context, crds []*live.CRD) map[string]live.HelmHold {
	all := map[string]live.HelmHold{}
	releases, crdsOf := live.ByHelmRelease(crds)
	for _, r := range releases {
		maps.Copy(all, f.HoldsOf(ctx, r, live.Names(crdsOf[r])))
	}
	return all
}

// HoldsOf is HelmHolds for one release. It returns nil if the record cannot be read.
func (f *Finder) HoldsOf(ctx context.Context, r live.HelmRelease, crds []string) map[string]live.HelmHold {
	if record, ok := f.RecordOf(ctx, r); ok {
		return record.Holds(crds)
	}
	return nil
}

// RecordOf reports false if the record cannot be read, or may be elsewhere.
func (f *Finder) RecordOf(ctx context.Context, r live.HelmRelease) (record live.HelmRecord, ok bool) {
	if r.Namespace == "" {
		return record, false
	}
	record, err := f.Cluster.HelmRecord(ctx, r)
	return record, err == nil && (record.Chart != "" || r.Home == "") // Flux can be told to keep the record anywhere.
}
