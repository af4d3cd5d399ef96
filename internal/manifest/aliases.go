package manifest

import (
	"iter"
	"strings"

	"go.yaml.in/yaml/v3"
)

// budget is the most that d may hold with its aliases expanded, at one for each
// value and each byte of text.
func (d document) budget() int {
	return min(MaxExpansion*len(d.text), len(d.text)+MaxTotalExpansion)
}

// aliasesExceedBudget measures d without expanding it. The decoder limits only
// how many values aliases yield, and works through a long one anew each time.
func (d document) aliasesExceedBudget() bool {
	var root yaml.Node
	if !d.mayHaveAliases() || yaml.Unmarshal([]byte(d.text), &root) != nil {
		return false
	}
	budget, anchored := d.budget(), map[*yaml.Node]int{}
	var size func(*yaml.Node) int
	size = func(node *yaml.Node) int {
		if node.Kind == yaml.AliasNode {
			return anchored[node.Alias] // An anchor comes before its aliases.
		}
		total := 1 + len(node.Value)
		for _, child := range node.Content {
			total = min(total+size(child), budget+1)
		}
		if node.Anchor != "" {
			anchored[node] = total
		}
		return total
	}
	return size(&root) > budget
}

// mayHaveAliases spares nearly every document a second parse.
func (d document) mayHaveAliases() bool {
	anchors := map[string]bool{}
	for name := range d.namesAfter("&") {
		anchors[name] = true
	}
	for name := range d.namesAfter("*") {
		if anchors[name] {
			return true
		}
	}
	return false
}

func (d document) namesAfter(mark string) iter.Seq[string] {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	return func(yield func(string) bool) {
		_, marked, _ := strings.Cut(d.text, mark)
		for rest := range strings.SplitSeq(marked, mark) {
			if name := rest[:len(rest)-len(strings.TrimLeft(rest, letters))]; name != "" && !yield(name) {
				return
			}
		}
	}
}
