package retext

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// flow returns a value in flow style. One that was spread over lines gets a line for each part.
func (l *layout) flow(p *part) []string {
	children := p.open()
	if len(children) == 0 || p.from == nil || !isSpread(p.from.value) {
		return []string{l.inline(p)}
	}
	opening, closing := "{", "}"
	isList := p.isList() || p.same && p.from.value.Kind == yaml.SequenceNode
	if isList {
		opening, closing = "[", "]"
	}
	lines := []string{opening}
	for _, child := range children {
		own := l.flow(child)
		if !isList {
			own[0] = l.line(l.key(child)) + ": " + own[0]
		}
		above, behind := child.from.flowComments()
		own[len(own)-1] += strings.TrimSpace(", " + behind)
		lines = append(lines, shift(slices.Concat(above, own), l.field)...)
	}
	return append(lines, closing)
}

func isSpread(n *yaml.Node) bool {
	return n.Anchor == "" && slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return child.Line > n.Line })
}

// inline returns a value in flow style, on one line.
func (l *layout) inline(p *part) string { return l.line(l.node(p)) }

func (l *layout) line(n *yaml.Node) string {
	n = withoutComments(n)
	switch {
	case n.Kind != yaml.ScalarNode:
		n.Style = yaml.FlowStyle
	case strings.Contains(n.Value, "\n") || n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		n.Style = yaml.DoubleQuotedStyle
	case n.Tag == "!!null" && n.Value == "":
		n.Value = "null"
	}
	text, err := yaml.Marshal(n)
	l.err = cmp.Or(l.err, err)
	return strings.TrimSuffix(string(text), "\n")
}

func (l *layout) node(p *part) *yaml.Node {
	if p.same {
		return p.from.value
	}
	n := &yaml.Node{Kind: yaml.MappingNode}
	if len(p.children) == 0 {
		l.err = cmp.Or(l.err, n.Encode(p.content))
		if p.from != nil && n.Tag == "!!str" {
			n.Style = cmp.Or(p.from.value.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle), n.Style)
		}
	}
	for _, child := range p.children {
		if p.isList() {
			n.Kind = yaml.SequenceNode
		} else {
			n.Content = append(n.Content, l.key(child))
		}
		n.Content = append(n.Content, l.node(child))
	}
	return n
}

// key returns that of a field, as it was written unless it is new.
func (l *layout) key(p *part) *yaml.Node {
	if p.from != nil && p.from.key != nil && p.from.name == p.name {
		return p.from.key
	}
	return l.node(&part{content: p.name})
}
