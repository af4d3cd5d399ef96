package registry

import (
	"encoding/json"
	"slices"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/crdpm/crdpm/internal/store/cache"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// The keys under which the cache keeps things of a repository. They are part of its format.
const (
	versionsKey      = "versions"    // as they were last listed
	tagPrefix        = "tag/"        // + a version: the digest that it had when it was first seen
	convertsKey      = "converts"    // there once a tag has said that of a release
	vacancyPrefix    = "vacant/"     // + a version: why its tag held no release when it was last read
	releasePrefix    = "release/"    // + its digest: a record
	fieldsPrefix     = "fields/"     // + its digest: the fields of one API version
	layerPrefix      = "layer/"      // + its digest
	madePrefix       = "made/"       // + a version of an origin: an outcome
	contentKey       = "content"     // whether it holds releases or a chart
	signaturesPrefix = "signatures/" // + a release's digest: all that it had when they were last read
)

// A record is a release as the cache keeps it: with the fields of each API
// version apart, since they are most of it and are mostly those of the release before.
type record struct {
	Channels []channelRecord `json:"channels"`
}

type channelRecord struct {
	Summary summary            `json:"summary"`
	Config  ocispec.Descriptor `json:"config"`
	Layer   ocispec.Descriptor `json:"layer"`
	// Fields has a digest for each version of each CRD.
	Fields []digest.Digest `json:"fields"`
}

// disk returns the cache for a repository, which is nil for a folder.
func (c *Client) disk(ref Reference) *cache.Cache {
	if ref.IsFolder() {
		return nil
	}
	return c.memory().disk
}

func (c *Client) readCache(ref Reference, key string) []byte {
	return c.disk(ref).Get(ref.bucket(), key)
}

func (c *Client) writeCache(ref Reference, entries map[string][]byte) {
	c.spare(ref).Put(ref.bucket(), onlyTags(entries))
	c.disk(ref).Put(ref.bucket(), entries)
}

// record adds a release to the entries. It must not be shared yet, since its
// fields are exchanged for the equal ones that are in memory.
func (m *memory) record(r *Release, entries map[string][]byte) (err error) {
	var rec record
	for _, channel := range r.Channels {
		s := summary{
			Export:   r.Export,
			ID:       channel.ID,
			Content:  channel.content,
			CRDs:     slices.Clone(channel.CRDs),
			Policies: channel.Policies,
			Terms:    channel.Terms,
		}
		var digests []digest.Digest
		for i := range s.CRDs {
			s.CRDs[i].Versions = slices.Clone(s.CRDs[i].Versions)
			for j := range s.CRDs[i].Versions {
				fields := &channel.CRDs[i].Versions[j].Fields
				data, err := json.Marshal(fields)
				if err != nil {
					return err
				}
				d := digest.FromBytes(data)
				shared, _ := m.fields.LoadOrStore(d, *fields)
				*fields, s.CRDs[i].Versions[j].Fields = shared.(fieldpath.Tree), nil
				digests = append(digests, d)
				entries[fieldsPrefix+d.String()] = data
			}
		}
		rec.Channels = append(rec.Channels, channelRecord{s, channel.config, channel.layer, digests})
	}
	entries[releasePrefix+r.Digest], err = json.Marshal(rec)
	return err
}

// restore returns the release of a digest from the cache, or nil if that does not have all of it.
func (m *memory) restore(repository Reference, releaseDigest string, get func(string) []byte) *Release {
	var rec record
	if json.Unmarshal(get(releasePrefix+releaseDigest), &rec) != nil || len(rec.Channels) == 0 {
		return nil
	}
	first := &rec.Channels[0].Summary
	r := &Release{Export: first.Export, Version: first.Version, Digest: releaseDigest, repository: repository}
	for _, channel := range rec.Channels {
		digests := channel.Fields
		for _, crd := range channel.Summary.CRDs {
			for i := range crd.Versions {
				if len(digests) == 0 || !m.restoreFields(&crd.Versions[i].Fields, digests[0], get) {
					return nil
				}
				digests = digests[1:]
			}
		}
		r.Channels = append(r.Channels, channel.Summary.channel(r.Digest, channel.Config, channel.Layer))
	}
	return r
}

func (m *memory) restoreFields(fields *fieldpath.Tree, d digest.Digest, get func(string) []byte) bool {
	if shared, ok := m.fields.Load(d); ok {
		*fields = shared.(fieldpath.Tree)
		return true
	}
	if json.Unmarshal(get(fieldsPrefix+d.String()), fields) != nil {
		return false
	}
	m.fields.Store(d, *fields)
	return true
}
