package registry

import (
	"bytes"
	"cmp"
	"maps"
	"strings"

	"github.com/crdpm/crdpm/internal/store/cache"
)

// What a tag held when it was first seen is the one thing in the cache that cannot
// be fetched again. So it is kept in two files, and each makes up for the other.

// firstSeen returns the digest that each reference must have, or "" where any will do.
func (c *Client) firstSeen(repository Reference, refs []Reference) []string {
	disk, spare := c.disk(repository), c.spare(repository)
	inDisk, inSpare := tagsIn(disk, repository, refs), tagsIn(spare, repository, refs)
	disk.Put(repository.bucket(), without(inSpare, inDisk))
	spare.Put(repository.bucket(), without(inDisk, inSpare))

	digests := make([]string, len(refs))
	for i, ref := range refs {
		key := tagPrefix + ref.version.String()
		digests[i] = cmp.Or(ref.digest.String(), string(inDisk[key]), string(inSpare[key]))
	}
	return digests
}

func (c *Client) spare(ref Reference) *cache.Cache {
	if ref.IsFolder() {
		return nil
	}
	return c.memory().spare
}

func tagsIn(file *cache.Cache, repository Reference, refs []Reference) map[string][]byte {
	tags := map[string][]byte{}
	file.Read(repository.bucket(), func(get func(string) []byte) {
		for _, ref := range refs {
			key := tagPrefix + ref.version.String()
			if digest := get(key); digest != nil {
				tags[key] = bytes.Clone(digest)
			}
		}
	})
	return tags
}

func onlyTags(entries map[string][]byte) map[string][]byte {
	tags := maps.Clone(entries)
	maps.DeleteFunc(tags, func(key string, _ []byte) bool { return !strings.HasPrefix(key, tagPrefix) })
	return tags
}

func without(entries, others map[string][]byte) map[string][]byte {
	rest := maps.Clone(entries)
	maps.DeleteFunc(rest, func(key string, _ []byte) bool { return others[key] != nil })
	return rest
}
