package manifest

import (
	"slices"
	"strconv"

	yaml "go.yaml.in/yaml/v3"
)

// A place is the document that an object is written in, and the keys that lead to it there.
type place struct {
	document
	keys []string
}

// A Locator finds where the fields of objects are written. It parses their
// documents again, and keeps the last. The zero Locator works.
type Locator struct {
	parsed document
	root   yaml.Node
}

// Locate returns the line of the field that keys and list indexes lead to, or of the nearest one around it that is written.
func (l *Locator) Locate(o Object, keys []string) Origin {
	if o.place == nil {
		return o.Origin
	}
	if l.parsed != o.place.document {
		// What only JSON's parser takes has no nodes, and so no finer place.
		l.parsed, l.root = o.place.document, yaml.Node{}
		_ = yaml.Unmarshal([]byte(l.parsed.text), &l.root)
	}
	if len(l.root.Content) == 0 {
		return o.Origin
	}
	at, node := o.Origin, l.root.Content[0]
	for _, key := range slices.Concat(o.place.keys, keys) {
		var line int
		if node, line = child(node, key); node == nil {
			break
		}
		at = l.parsed.origin.down(line - 1)
	}
	return at
}

func child(node *yaml.Node, key string) (_ *yaml.Node, line int) {
	switch node.Kind {
	case yaml.AliasNode:
		return child(node.Alias, key)
	case yaml.SequenceNode:
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(node.Content) {
			return node.Content[i], node.Content[i].Line
		}
	case yaml.MappingNode:
		for i := len(node.Content) - 2; i >= 0; i -= 2 { // Of two equal keys, the last wins.
			if node.Content[i].Value == key {
				return node.Content[i+1], node.Content[i].Line
			}
		}
	}
	return nil, 0
}
