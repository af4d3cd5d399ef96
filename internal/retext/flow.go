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
	if p.isList() {
		opening, closing = "[", "]"
	}
	lines := []string{opening}
	for _, child := range children {
		own := l.flow(child)
		if !p.isList() {
			own[0] = l.inline(&part{content: child.name}) + ": " + own[0]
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
func (l *layout) inline(p *part) string {
	n := withoutComments(l.node(p))
	switch {
	case n.Kind != yaml.ScalarNode:
		n.Style = yaml.FlowStyle
	case strings.Contains(n.Value, "\n") || n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		n.Style = yaml.DoubleQuotedStyle
	case n.Tag == "!!null":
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
		switch {
		case p.isList():
			n.Kind = yaml.SequenceNode
		case child.from != nil && child.from.key != nil && child.from.name == child.name:
			n.Content = append(n.Content, child.from.key)
		default:
			n.Content = append(n.Content, l.node(&part{content: child.name}))
		}
		n.Content = append(n.Content, l.node(child))
	}
	return n
}
