package git

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/internal/upstream/gitrepo"
	"github.com/crdpm/crdpm/pkg/release"
)

// A listing is a repository's tags, sorted by name, and those of them that are versions.
type listing struct {
	all       []gitrepo.Tag
	byVersion map[release.Version][]gitrepo.Tag
}

// listingOf fails if no tag is a version, and then says what there is.
func listingOf(tags []gitrepo.Tag, prefix string) (listing, error) {
	l := listing{tags, map[release.Version][]gitrepo.Tag{}}
	for _, tag := range slices.Backward(tags) {
		if rest, ok := strings.CutPrefix(tag.Name, prefix); ok {
			if version, err := release.ParseVersion(rest); err == nil {
				l.byVersion[version] = append(l.byVersion[version], tag)
			}
		}
	}
	switch {
	case len(tags) == 0:
		return l, errors.New("it has no tags")
	case len(l.byVersion) == 0:
		return l, fmt.Errorf("no tag is a version such as %sv1.2.0%s", strings.TrimSuffix(prefix, "v"), l.otherPrefixes(prefix))
	}
	return l, nil
}

// OtherPrefixes returns a hint at the listed tags that have another prefix, to append to a message, or "".
func (o *Origin) OtherPrefixes() string { return o.listing.Value().otherPrefixes(o.Terms.TagPrefix) }

var prefixedVersion = regexp.MustCompile(`^(.*?)v?\d+\.\d+\.\d+`)

func (l listing) otherPrefixes(prefix string) string {
	others := map[string]bool{}
	for _, tag := range l.all {
		if match := prefixedVersion.FindStringSubmatch(tag.Name); match != nil && match[1] != prefix && match[1]+"v" != prefix {
			others[strconv.Quote(match[1])] = true
		}
	}
	if len(others) == 0 {
		return ""
	}
	return "; for other tags, set --tag-prefix to one of " + text.List(slices.Sorted(maps.Keys(others)), 5) + " (in a CrdExtension, git.tagPrefix)"
}
