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
		_, holds := f.HoldsOf(ctx, r, live.Names(crdsOf[r]))
		maps.Copy(all, holds)
	}
	return all
}

// HoldsOf is HelmHolds for one release, of whose chart it also tells the name. The holds are nil if the record cannot be read.
func (f *Finder) HoldsOf(ctx context.Context, r live.HelmRelease, crds []string) (chart string, _ map[string]live.HelmHold) {
	record, err := f.Cluster.HelmRecord(ctx, r)
	if err != nil || record.Chart == "" && r.Home != "" { // Flux can be told to keep the record anywhere.
		return "", nil
	}
	return record.Chart, record.Holds(crds)
}
