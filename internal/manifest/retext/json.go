package retext

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/crdpm/crdpm/internal/text/plainjson"
)

// A jsonLayout is how a document is spaced, for what is new in it.
type jsonLayout struct {
	// step is one level of indentation, and space what follows a colon.
	step, space string
	err         error
}

func parseJSON(text string) (*entry, func(*part) (string, error), error) {
	root, l := &entry{raw: text}, &jsonLayout{}
	if _, rest, ok := strings.Cut(text, "\n"); ok {
		l.step = strings.TrimPrefix(marginOf(rest), lastMargin(text))
	}
	if _, rest, _ := strings.Cut(text, `":`); strings.HasPrefix(rest, " ") {
		l.space = " "
	}
	return root, func(p *part) (string, error) { return l.write(p, lastMargin(text), false), l.err }, readJSON(root)
}

func marginOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

func lastMargin(text string) string { return marginOf(text[strings.LastIndexByte(text, '\n')+1:]) }

func readJSON(e *entry) error {
	if e.raw[0] != '{' && e.raw[0] != '[' {
		return nil
	}
	decoder := json.NewDecoder(strings.NewReader(e.raw))
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		child := &entry{isItem: e.raw[0] == '['}
		if !child.isItem {
			key, err := decoder.Token()
			if err != nil {
				return err
			}
			child.name, _ = key.(string)
		}
		var raw json.RawMessage
		if err = decoder.Decode(&raw); err == nil {
			child.raw, e.children = string(raw), append(e.children, child)
			err = readJSON(child)
		}
	}
	return err
}

// write spreads a value over lines if it was so before, or if it is new and its parent is.
func (l *jsonLayout) write(p *part, margin string, spread bool) string {
	switch {
	case p.same:
		return strings.ReplaceAll(p.from.raw, "\n"+lastMargin(p.from.raw), "\n"+margin)
	case len(p.children) == 0:
		return l.encode(p.content)
	case p.from != nil && len(p.from.children) > 0:
		spread = strings.Contains(p.from.raw, "\n")
	}
	inner, first, between, last := margin, "", ","+l.space, ""
	if spread {
		inner = margin + l.step
		first, between, last = "\n"+inner, ",\n"+inner, "\n"+margin
	}
	texts := make([]string, len(p.children))
	for i, child := range p.children {
		texts[i] = l.write(child, inner, spread)
		if !p.isList() {
			texts[i] = l.encode(child.name) + ":" + l.space + texts[i]
		}
	}
	if p.isList() {
		return "[" + first + strings.Join(texts, between) + last + "]"
	}
	return "{" + first + strings.Join(texts, between) + last + "}"
}

func (l *jsonLayout) encode(value any) string {
	data, err := plainjson.Marshal(value)
	l.err = cmp.Or(l.err, err)
	return string(data)
}
