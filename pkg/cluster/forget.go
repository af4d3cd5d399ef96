package cluster

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A controller's engine runs for months, while CRDs and exports come and go. So it holds
// no more than the cluster has now. Whatever it forgets too early is only read again.

// forgetCRDs drops those that are gone or have changed, given all CRDs of the cluster.
func (e *Engine) forgetCRDs(all []metav1.PartialObjectMetadata) {
	versions := map[string]string{}
	for i := range all {
		versions[all[i].Name] = all[i].ResourceVersion
	}
	for name, seen := range e.seen.Range {
		if live := seen.(*liveCRD); versions[live.Name] != live.ResourceVersion {
			e.seen.CompareAndDelete(name, seen)
		}
	}
}

// forgetExports drops what is held for those that have no CrdExtension, their credentials included.
func (e *Engine) forgetExports(objects Objects) {
	for _, held := range []*sync.Map{&e.sources.clients, &e.gateSites, &e.censuses} {
		for export := range held.Range {
			if objects.Extension(export.(string)) == nil {
				held.Delete(export)
			}
		}
	}
}
