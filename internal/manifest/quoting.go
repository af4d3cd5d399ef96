package manifest

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

const quoteIt = "YAML takes a part of the value for its own syntax: put the value in quotes"

// checkQuoting refuses what YAML accepts and misreads, in crdpm's own kinds:
// != v1.2.0 is a tag on v1.2.0, and >1 is an empty block of text.
func (d document) checkQuoting(content any) error {
	own := strings.HasPrefix(stringAt(content, "apiVersion"), "crdpm.dev/") ||
		stringAt(content, "kind") == "List" && strings.Contains(d.text, "crdpm.dev/v")
	var root yaml.Node
	if !own || !strings.ContainsAny(d.text, "!>") || yaml.Unmarshal([]byte(d.text), &root) != nil {
		return nil //nolint:nilerr // The other parser has taken it.
	}
	if node := findMisread(&root); node != nil {
		return d.origin.down(node.Line - 1).errorf(quoteIt)
	}
	return nil
}

func findMisread(node *yaml.Node) *yaml.Node {
	if strings.HasPrefix(node.Tag, "!=") || node.Style&yaml.FoldedStyle != 0 && node.Value == "" {
		return node
	}
	for _, child := range node.Content {
		if found := findMisread(child); found != nil {
			return found
		}
	}
	return nil
}
