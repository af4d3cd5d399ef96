package kube

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/engine/live"
)

// Recall is [Client.CRDs] with no request, given the metadata of all CRDs as a watch has it. It reports
// false unless the watch has just the wanted CRDs that the client read last. Both may trail the cluster.
func (k *Client) Recall(watched []metav1.PartialObjectMetadata, wanted func(name, export string) bool) (_ live.View, ok bool) {
	view := live.View{}
	for _, stored := range k.seen.Range {
		if seen := stored.(*sighting); wanted(seen.Name, seen.Marks.Export) {
			view[seen.Name] = seen.CRD
		}
	}
	agreed := 0
	for i := range watched {
		switch m, c := &watched[i], view[watched[i].Name]; {
		case c != nil && c.ResourceVersion == m.ResourceVersion && c.Established():
			agreed++
		case wanted(m.Name, m.Labels[live.ExportLabel]):
			return nil, false
		}
	}
	return view, agreed == len(view)
}
