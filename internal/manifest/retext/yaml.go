package retext

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A layout is how a document indents, for the lines that are new.
type layout struct {
	lines []string
	// field and item are how far each stands in from its parent's key; -1 until the document shows it.
	field, item int
	err         error
}

func parseYAML(text string) (*entry, func(*part) (string, error), error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, nil, err
	}
	if len(document.Content) == 0 {
		return nil, nil, errors.New("the document is empty")
	}
	l := &layout{lines: strings.Split(text, "\n"), field: -1, item: -1}
	root := &entry{value: document.Content[0]}
	end := l.trim(0, len(l.lines), root.value.Column-1)
	l.read(root, 0, end)
	if l.field < 0 {
		l.field = 2
	}
	if l.item < 0 {
		l.item = l.field
	}
	return root, func(p *part) (string, error) {
		var lines []string
		if isBlock(root.value) {
			lines = l.children(p, root.children[0].column)
		} else {
			lines = rescueComments(l.lines[:end], l.flow(p), "")
		}
		return strings.Join(append(lines, l.lines[end:]...), "\n"), l.err
	}, nil
}

func isBlock(n *yaml.Node) bool { return len(n.Content) > 0 && n.Style&yaml.FlowStyle == 0 }

func hasAlias(n *yaml.Node) bool {
	return n != nil && (n.Kind == yaml.AliasNode || slices.ContainsFunc(n.Content, hasAlias))
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

func isRemark(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

// trim leaves out the blank lines and comments at the end of some lines, which belong to what follows.
func (l *layout) trim(start, end, column int) int {
	for end > start+1 && (strings.TrimSpace(l.lines[end-1]) == "" || isRemark(l.lines[end-1]) && indentOf(l.lines[end-1]) <= column) {
		end--
	}
	return end
}

// read finds the children of an entry, which lie between two lines.
func (l *layout) read(e *entry, start, end int) {
	var firsts []int
	for i := 0; i < len(e.value.Content); i++ {
		child := &entry{isItem: e.value.Kind == yaml.SequenceNode, value: e.value.Content[i]}
		first := min(child.value.Line, len(l.lines)) - 1
		child.column = child.value.Column - 1
		if !child.isItem {
			i++
			child.key, child.name, child.value = child.value, child.value.Value, e.value.Content[i]
		} else if isBlock(e.value) {
			for first > 0 && !strings.HasPrefix(strings.TrimSpace(l.lines[first]), "-") {
				first--
			}
			child.column = indentOf(l.lines[first])
		}
		e.children = append(e.children, child)
		firsts = append(firsts, first)
	}
	for i, child := range e.children {
		first, last := firsts[i], end
		if i+1 < len(firsts) {
			last = l.trim(first, firsts[i+1], child.column)
		}
		if isBlock(e.value) && first < last && last <= len(l.lines) {
			child.head = l.lines[min(start, first):first]
			child.body = slices.Clone(l.lines[first:last])
			if line := child.body[0]; !child.isItem && child.column <= len(line) {
				child.body[0] = strings.Repeat(" ", child.column) + line[child.column:] // The dash is its parent's.
			}
			if e.key != nil && child.isItem && l.item < 0 {
				l.item = child.column - e.column
			} else if e.key != nil && !child.isItem && l.field < 0 {
				l.field = child.column - e.column
			}
		}
		l.read(child, first+1, last)
		start = last
	}
}

func shift(lines []string, by int) []string {
	shifted := slices.Clone(lines)
	for i, line := range lines {
		if line != "" {
			shifted[i] = strings.Repeat(" ", max(by, 0)) + line[min(max(-by, 0), indentOf(line)):]
		}
	}
	return shifted
}

func (l *layout) children(p *part, column int) (lines []string) {
	for _, child := range p.open() {
		if child.from != nil {
			lines = append(lines, shift(child.from.head, column-child.from.column)...)
		}
		lines = append(lines, l.block(child, p.isList(), column)...)
	}
	return lines
}

// block returns the lines of a field or an item.
func (l *layout) block(p *part, isItem bool, column int) []string {
	from, margin := cmp.Or(p.from, &entry{}), strings.Repeat(" ", column)
	label := "-"
	if !isItem {
		label = l.inline(&part{content: p.name}) + ":"
	}
	body := shift(from.body, column-from.column)
	if body != nil && !isItem && from.name != p.name {
		name := p.name
		if from.key.Style == 0 {
			name = strings.TrimSuffix(label, ":")
		}
		body[0] = strings.Replace(body[0], from.name, name, 1)
	}
	if p.same && body != nil {
		return body
	}
	children := p.open()
	if flow := from.value != nil && from.value.Style&yaml.FlowStyle != 0; flow || len(children) == 0 {
		lines := l.flow(p)
		lines = append([]string{margin + label + " " + lines[0] + from.comment()}, shift(lines[1:], column)...)
		if flow {
			return rescueComments(from.body, lines, margin)
		}
		return lines
	}
	in, header := l.field, margin+label+from.comment()
	switch {
	case isItem:
		in = len("- ")
	case p.isList():
		in = l.item
	}
	ownLine := !isItem
	if body != nil && isBlock(from.value) && from.children[0].isItem == p.isList() {
		in = from.children[0].column - from.column
		// A dash that had only a comment behind it keeps its line too.
		ownLine = ownLine || isRemark(strings.TrimPrefix(strings.TrimSpace(body[0]), "-"))
		if ownLine {
			header = body[0]
		}
	}
	lines := l.children(p, column+in)
	if ownLine {
		return append([]string{header}, lines...)
	}
	if first := slices.IndexFunc(lines, func(line string) bool { return !isRemark(line) }); first >= 0 && len(lines[first]) > column {
		lines[first] = margin + label + lines[first][column+1:]
	}
	return lines
}
