// Package changelog arranges the changes of a comparison for people to read.
package changelog

import (
	"slices"
	"strings"

	"github.com/crdpm/crdpm/pkg/diff"
)

// An Entry is a change, and the API versions that it is made to.
type Entry struct {
	diff.Change
	Versions []string
}

// Where returns the versions and the path, as far as the change has any.
func (e Entry) Where() string {
	return strings.TrimSpace(strings.Join(e.Versions, ", ") + " " + e.Path)
}

// Merge joins neighbours that differ only in their version.
func Merge(changes []diff.Change) (entries []Entry) {
	for _, change := range changes {
		version := change.Version
		change.Version = ""
		if len(entries) == 0 || entries[len(entries)-1].Change != change {
			entries = append(entries, Entry{Change: change})
		}
		if last := &entries[len(entries)-1]; version != "" {
			last.Versions = append(last.Versions, version)
		}
	}
	return entries
}

// ByCRD groups changes, the CRDs with the worst first.
func ByCRD(changes []diff.Change) [][]diff.Change {
	var groups [][]diff.Change
	for i, change := range changes {
		if i == 0 || changes[i-1].CRD != change.CRD {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], change)
	}
	slices.SortStableFunc(groups, func(a, b []diff.Change) int { return a[0].Severity.Compare(b[0].Severity) })
	return groups
}
