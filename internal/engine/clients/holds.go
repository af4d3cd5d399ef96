package clients

import (
	"context"
	"errors"
	"maps"

	"github.com/crdpm/crdpm/internal/engine/live"
)

// HelmHolds tells, by the records of their releases, what Helm still does to some CRDs. It leaves out those of which it cannot tell.
func (f *Finder) HelmHolds(ctx context.Context, crds []*live.CRD) map[string]live.HelmHold {
	all := map[string]live.HelmHold{}
	releases, crdsOf := live.ByHelmRelease(crds)
	for _, r := range releases {
		_, holds, _ := f.HoldsOf(ctx, r, live.Names(crdsOf[r]))
		maps.Copy(all, holds)
	}
	return all
}

// HoldsOf is HelmHolds for one release, of whose chart it also tells the name.
func (f *Finder) HoldsOf(ctx context.Context, r live.HelmRelease, crds []string) (chart string, _ map[string]live.HelmHold, _ error) {
	record, err := f.Cluster.HelmRecord(ctx, r)
	if err != nil {
		return "", nil, err
	} else if record.Manifest == nil && r.Home != "" {
		return "", nil, errors.New("Flux can be told to keep the record anywhere") //nolint:staticcheck // It starts with a name.
	}
	holds, err := record.Holds(crds)
	return record.Chart, holds, err
}
