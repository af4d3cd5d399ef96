package main

import (
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/text"
)

// A tally counts things by their noun, in the order in which those first came.
type tally struct {
	nouns  []string
	counts map[string]int
}

func (t *tally) add(n int, noun string) {
	if n <= 0 {
		return
	}
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	if t.counts[noun] += n; !slices.Contains(t.nouns, noun) {
		t.nouns = append(t.nouns, noun)
	}
}

func (t *tally) String() string {
	counts := make([]string, len(t.nouns))
	for i, noun := range t.nouns {
		counts[i] = text.Count(t.counts[noun], noun)
	}
	return enumerate(counts)
}

// enumerate returns a form such as "a, b and c".
func enumerate(items []string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

// few returns the first items, or all if the page takes all. The page counts the rest by a noun.
func few[T any](p *page, items []T, most int, noun string) []T {
	if p.all || len(items) <= most {
		return items
	}
	p.folded.add(len(items)-most, noun)
	return items[:most]
}

// room returns how much of what matters a page tells, given what fits a screen.
// Whoever reads a comment can scroll, and cannot ask for --all.
func (p *page) room(onScreen int) int {
	if p.markdown {
		return 10 * onScreen
	}
	return onScreen
}

// names lists a few names, and counts the rest.
func (p *page) names(names []string, most int, noun string) string {
	return text.ListOf(few(p, names, most, noun), len(names))
}

// tellFolded says what the page has only counted.
func (p *page) tellFolded() {
	if folded := p.folded.String(); folded != "" {
		p.paragraph("`--all` adds " + folded + ".")
	}
}

// alike groups the items that have the same key, in the order in which each key first comes.
func alike[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	at := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, seen := at[k]; !seen {
			at[k], groups = len(groups), append(groups, nil)
		}
		groups[at[k]] = append(groups[at[k]], item)
	}
	return groups
}

// distinct returns the names that some items have, each once. An empty name is none.
func distinct[T any](items []T, name func(T) string) (names []string) {
	for _, group := range alike(items, name) {
		if n := name(group[0]); n != "" {
			names = append(names, n)
		}
	}
	return names
}

// varied moves the first item of each kind to the front, so that many of one kind do not crowd out the only one of another.
func varied[T any](items []T, kind func(T) string) (ordered []T) {
	var others []T
	seen := map[string]bool{}
	for _, item := range items {
		if k := kind(item); seen[k] {
			others = append(others, item)
		} else {
			seen[k], ordered = true, append(ordered, item)
		}
	}
	return append(ordered, others...)
}
