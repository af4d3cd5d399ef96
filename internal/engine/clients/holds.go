package clients

import (
	"bytes"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/manifest"
)

// HelmHolds tells, by the records of their releases, what Helm still does to some CRDs. It leaves out those of which it cannot tell.
func (f *Finder) HelmHolds(ctx context.Context, crds []*live.CRD) map[string]live.HelmHold {
	byRelease := map[helmRelease][]string{}
	for _, c := range crds {
		if r, ok := releaseOf(c); ok {
			byRelease[r] = append(byRelease[r], c.Name)
		}
	}
	holds := map[string]live.HelmHold{}
	for r, names := range byRelease {
		text, found, err := f.manifestOf(ctx, r)
		if err != nil || !found && r.home != "" { // Flux can be told to keep the record anywhere.
			continue
		}
		objects, err := manifest.Parse(r.String(), text)
		for _, name := range names {
			if !bytes.Contains(text, []byte(name)) {
				holds[name] = live.HelmLetGo
			} else if err == nil {
				holds[name] = holdOn(name, objects)
			}
		}
	}
	return holds
}

func holdOn(name string, objects []manifest.Object) live.HelmHold {
	i := slices.IndexFunc(objects, func(o manifest.Object) bool { return o.Kind == "CustomResourceDefinition" && o.Name == name })
	if i < 0 {
		return live.HelmLetGo
	}
	var charted metav1.PartialObjectMetadata
	if objects[i].DecodeKnown(&charted) == nil && charted.Annotations["helm.sh/resource-policy"] == "keep" {
		return live.HelmWrites
	}
	return live.HelmDeletes
}
