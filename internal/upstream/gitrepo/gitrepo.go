// Package gitrepo reads files at the tags of a Git repository. A [Remote] does
// so in process, and a [Repository] through the user's own git, which reaches
// more kinds of server. Neither checks anything out: no hook or filter runs,
// and no path or link of the repository reaches the file system.
package gitrepo

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A RemoteError is a failure to get something from the other side, which may
// well succeed another time.
type RemoteError struct {
	URL URL
	Err error
}

func (e *RemoteError) Error() string { return fmt.Sprintf("%s: %v", e.URL, e.Err) }

func (e *RemoteError) Unwrap() error { return e.Err }

// A Tag is a name in a repository, and the id of the commit that it leads to.
type Tag struct{ Name, ID string }

const (
	tagRefs = "refs/tags/"
	peeled  = "^{}"
)

var (
	objectID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	// tagRef admits no character that means something in a refspec.
	tagRef = regexp.MustCompile(`^refs/tags/[^\s:^*]+(\^\{\})?$`)
)

// A listing has the ids of tags by their names. An annotated tag is in it
// twice: as itself, and with ^{} as what it leads to.
type listing map[string]string

// add passes over a ref that is no tag.
func (l listing) add(ref, id string) {
	if tagRef.MatchString(ref) && objectID.MatchString(id) {
		l[strings.TrimPrefix(ref, tagRefs)] = id
	}
}

func (l listing) commit(name string) string { return cmp.Or(l[name+peeled], l[name]) }

func (l listing) tags() []Tag {
	var tags []Tag
	for _, name := range slices.Sorted(maps.Keys(l)) {
		if !strings.HasSuffix(name, peeled) {
			tags = append(tags, Tag{name, l.commit(name)})
		}
	}
	return tags
}
