package main

import (
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/pkg/diff"
	"github.com/crdpm/crdpm/pkg/release"
)

// allowancesFor returns the entries of spec.allowBreaking that would let the refused changes through. It is never nil.
func allowancesFor(changes []diff.Change) []release.Allowance {
	entries := []release.Allowance{}
	entryFor := func(c diff.Change) release.Allowance {
		return release.Allowance{CRD: c.CRD, APIVersion: c.Version, Path: c.Path, Reason: "WHY"}
	}
	for _, same := range alike(diff.Refused(changes), entryFor) {
		entries = append(entries, entryFor(same[0]))
	}
	return entries
}

func tellAllowances(p *page, entries []release.Allowance) {
	if len(entries) == 0 {
		return
	}
	p.paragraph("If you have reviewed these changes, add this to the APIExport's spec, with a reason for each:")
	rows := [][]string{{"allowBreaking:"}}
	for _, e := range entries {
		fields := "crd: " + e.CRD
		if e.APIVersion != "" {
			fields += ", apiVersion: " + e.APIVersion
		}
		if e.Path != "" {
			fields += fmt.Sprintf(", path: %q", e.Path)
		}
		rows = append(rows, []string{fmt.Sprintf("  - {%s, reason: %s}", fields, e.Reason)})
	}
	p.table("  ", rows)
}

// warnOfUnused tells of the entries that allow nothing. One that is left over would let a later change through unseen.
func (a *app) warnOfUnused(entries []release.Allowance, changes []diff.Change) {
	breaking := diff.Only(diff.Breaking, changes)
	for _, e := range entries {
		if !slices.ContainsFunc(breaking, func(c diff.Change) bool { return c.IsAllowedBy(e) }) {
			a.note("Warning: spec.allowBreaking has an entry for %s, where nothing breaks: remove it", e.Subject())
		}
	}
}
