package gitimport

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

// A taggedVersion is a version and its tags. There are two where a project has
// both v1.0.0 and 1.0.0, and then in that order.
type taggedVersion struct {
	version release.Version
	tags    []gitrepo.Tag
}

func (v taggedVersion) outcome() Outcome {
	return Outcome{Version: v.version, Tag: v.tags[0].Name, Commit: v.tags[0].ID}
}

// selectTags returns the wanted versions among tags that are sorted by name,
// lowest first. If there is none, the error says what there is.
func selectTags(tags []gitrepo.Tag, prefix string, wanted release.Constraint) ([]taggedVersion, error) {
	byVersion := map[release.Version][]gitrepo.Tag{}
	for _, tag := range slices.Backward(tags) {
		if rest, ok := strings.CutPrefix(tag.Name, prefix); ok {
			if version, err := release.ParseVersion(rest); err == nil {
				byVersion[version] = append(byVersion[version], tag)
			}
		}
	}
	all := slices.SortedFunc(maps.Keys(byVersion), release.Version.Compare)
	var selected []taggedVersion
	for _, version := range all {
		if wanted.Allows(version) && (!version.IsPrerelease() || wanted.Invites(version)) {
			selected = append(selected, taggedVersion{version, byVersion[version]})
		}
	}

	switch {
	case len(selected) > 0:
		return selected, nil
	case len(tags) == 0:
		return nil, errors.New("it has no tags")
	case len(all) == 0:
		return nil, fmt.Errorf("no tag is a version such as %sv1.2.0%s", strings.TrimSuffix(prefix, "v"), otherPrefixes(tags, prefix))
	case slices.ContainsFunc(all, wanted.Allows):
		return nil, fmt.Errorf(`only pre-releases match %q: to import them, name one in the range, as in ">=1.0.0-0"`, wanted)
	}
	return nil, fmt.Errorf("no tag matches %q: its versions go from %s to %s%s",
		wanted, all[0], all[len(all)-1], otherPrefixes(tags, prefix))
}

var prefixedVersion = regexp.MustCompile(`^(.*?)v?\d+\.\d+\.\d+`)

func otherPrefixes(tags []gitrepo.Tag, prefix string) string {
	others := map[string]bool{}
	for _, tag := range tags {
		if match := prefixedVersion.FindStringSubmatch(tag.Name); match != nil && match[1] != prefix && match[1]+"v" != prefix {
			others[strconv.Quote(match[1])] = true
		}
	}
	if len(others) == 0 {
		return ""
	}
	return "; for other tags, set --tag-prefix to one of " + text.List(slices.Sorted(maps.Keys(others)), 5)
}
