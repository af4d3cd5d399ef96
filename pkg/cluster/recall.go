package cluster

import (
	"encoding/json"
	"fmt"

	"github.com/opencontainers/go-digest"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/store/cache"
)

// The keys under which the cache keeps live CRDs. They are part of its format.
const (
	sightingPrefix = "uid/"  // + a CRD's uid: a sighting
	specPrefix     = "spec/" // + its digest: a spec in protobuf, which clusters share
)

// A sighting is what a list of metadata does not tell of a CRD.
type sighting struct {
	Stamp  digest.Digest                                  `json:"stamp"`
	Spec   digest.Digest                                  `json:"spec"`
	Status apiextensionsv1.CustomResourceDefinitionStatus `json:"status"`
}

// stampOf changes with a CRD's spec or status, and not with its labels or
// annotations. A write of the status leaves the generation alone, but shows in managedFields.
func stampOf(meta *metav1.ObjectMeta) digest.Digest {
	stamp := fmt.Appendln(nil, meta.Generation)
	if len(meta.ManagedFields) == 0 {
		stamp = fmt.Appendln(stamp, meta.ResourceVersion)
	}
	for _, entry := range meta.ManagedFields {
		if entry.Subresource != "" || ownsOfSpec(&entry, "versions") {
			data, _ := entry.Marshal() // It was decoded.
			stamp = append(stamp, data...)
		}
	}
	return digest.FromBytes(stamp)
}

// recall returns the CRD that has this metadata, or nil unless an earlier run saw it just so.
func (e *Engine) recall(meta *metav1.ObjectMeta) (def *definition) {
	e.cache.Read(cache.LiveCRDs, func(get func(string) []byte) {
		var seen sighting
		if json.Unmarshal(get(sightingPrefix+string(meta.UID)), &seen) != nil || seen.Stamp != stampOf(meta) {
			return
		}
		found := &definition{ObjectMeta: *meta, Status: seen.Status}
		if spec := get(specPrefix + seen.Spec.String()); spec != nil && found.Spec.Unmarshal(spec) == nil {
			def = found
		}
	})
	return def
}

// remember keeps for later runs those CRDs whose status nobody is about to change.
func (e *Engine) remember(crds []*liveCRD) {
	if e.cache == nil {
		return
	}
	entries := map[string][]byte{}
	for _, live := range crds {
		if live == nil || live.trouble() != nil || len(live.Status.StoredVersions) != 1 || live.cached.Swap(true) {
			continue
		}
		spec, err := live.stored.Spec.Marshal()
		if err != nil {
			continue
		}
		seen := sighting{stampOf(&live.ObjectMeta), digest.FromBytes(spec), live.Status}
		if data, err := json.Marshal(seen); err == nil {
			entries[sightingPrefix+string(live.UID)] = data
			entries[specPrefix+seen.Spec.String()] = spec
		}
	}
	e.cache.Put(cache.LiveCRDs, entries)
}
