package kube

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/engine/live"
)

// maxTrail is how long a sighting that an [Index] does not bear out is taken to be the newer of the two.
const maxTrail = 10 * time.Minute

// An Index has the metadata of all CRDs from a watch. It spares a controller a list for each plan, for
// which an API server may decode every schema. It trails the cluster, which a [Client] makes up for:
//
//   - It reads a CRD itself if it has written or seen that otherwise than the Index has it, or with a fence or a bridge.
//   - A dry run finds out whether the Index was right about the CRD, before anything is written.
//
// Any other change is missed only until the watch tells of it, which has the controller plan again.
type Index func(context.Context) ([]metav1.PartialObjectMetadata, error)

// indexed returns what the index has. A CRD that is to be read anew has no resourceVersion, and may come twice, with either export.
func (k *Client) indexed(ctx context.Context) ([]metav1.PartialObjectMetadata, error) {
	all, err := k.index(ctx)
	if err != nil {
		return nil, err
	}
	k.forgetAllBut(all, time.Now().Add(-maxTrail))
	all, position := slices.Clone(all), map[string]int{}
	for i := range all {
		position[all[i].Name] = i
	}
	for _, stored := range k.seen.Range {
		seen := stored.(*sighting)
		i, listed := position[seen.Name]
		if listed && all[i].ResourceVersion == seen.ResourceVersion && seen.Fenced == nil && seen.Bridge == nil {
			continue
		} else if listed {
			all[i].ResourceVersion = ""
		}
		own := metav1.ObjectMeta{Name: seen.Name, Labels: map[string]string{live.ExportLabel: seen.Marks.Export}}
		all = append(all, metav1.PartialObjectMetadata{ObjectMeta: own})
	}
	return all, nil
}

// doubt has the next look read a CRD, whatever the index says.
func (k *Client) doubt(name, export string) {
	if k.index != nil {
		unknown := live.New(&live.Definition{ObjectMeta: metav1.ObjectMeta{Name: name}}, live.Marks{Export: export})
		k.seen.Store(name, &sighting{CRD: unknown, at: time.Now()})
	}
}

// tried compares the answer to a dry run with the CRD that it was planned from, which is nil for a new one.
func (k *Client) tried(ctx context.Context, current, target *live.CRD, answer *live.Definition, failure error) error {
	switch {
	case k.index == nil:
	case failure != nil:
		k.doubt(target.Name, target.Marks.Export)
	case current != nil && answer.ResourceVersion != current.ResourceVersion:
		_, failure = k.Reread(ctx, current)
	}
	return failure
}
