package kube

import (
	"encoding/json"

	"github.com/opencontainers/go-digest"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/store/cache"
)

// The keys under which the cache keeps live CRDs. They are part of its format.
const (
	entryPrefix = "uid/"  // + a CRD's uid: a cacheEntry
	specPrefix  = "spec/" // + its digest: a spec in protobuf, which clusters share
)

// A cacheEntry is what a list of metadata does not tell of a CRD.
type cacheEntry struct {
	Stamp  digest.Digest                                  `json:"stamp"`
	Spec   digest.Digest                                  `json:"spec"`
	Status apiextensionsv1.CustomResourceDefinitionStatus `json:"status"`
}

// fromCache returns the CRD that has this metadata, or nil unless an earlier run saw it just so.
func (k *Client) fromCache(m *metav1.ObjectMeta) (def *live.Definition) {
	k.cache.Read(cache.LiveCRDs, func(get func(string) []byte) {
		var entry cacheEntry
		if json.Unmarshal(get(entryPrefix+string(m.UID)), &entry) != nil || entry.Stamp != live.Stamp(m) {
			return
		}
		found := &live.Definition{ObjectMeta: *m, Status: entry.Status}
		if spec := get(specPrefix + entry.Spec.String()); spec != nil && found.Spec.Unmarshal(spec) == nil {
			def = found
		}
	})
	return def
}

// Remember caches for later runs those CRDs whose status nobody is about to change.
func (k *Client) Remember(crds []*live.CRD) {
	if k.cache == nil {
		return
	}
	entries := map[string][]byte{}
	for _, c := range crds {
		seen := k.sighting(c.Name)
		if seen == nil || seen.CRD != c || c.Trouble() != nil || len(c.Stored.Status.StoredVersions) != 1 || seen.cached.Swap(true) {
			continue
		}
		spec, err := c.Stored.Spec.Marshal()
		if err != nil {
			continue
		}
		entry := cacheEntry{live.Stamp(&c.ObjectMeta), digest.FromBytes(spec), c.Stored.Status}
		if data, err := json.Marshal(entry); err == nil {
			entries[entryPrefix+string(c.UID)], entries[specPrefix+entry.Spec.String()] = data, spec
		}
	}
	k.cache.Put(cache.LiveCRDs, entries)
}
