package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v2"
)

// A value is the content of a document, in the types of [normalizer.normalize].
type value struct {
	document
	content any
	// expansion is about how many bytes its aliases add.
	expansion int
	// item is set for one of a list, whose own document has no text.
	item *place
}

// values parses d, which holds one YAML value or a stream of JSON ones.
func (d document) values() ([]value, error) {
	var jsonErr error
	if strings.HasPrefix(strings.TrimSpace(d.text), "{") {
		var values []value
		if values, jsonErr = d.parseJSON(); jsonErr == nil {
			return values, nil
		}
	}
	v, err := d.parseYAML()
	if err == nil {
		return []value{v}, nil
	}
	if at, action, ok := d.findTemplate(); ok {
		return nil, at.errorf("%w", templateError(action))
	}
	return nil, cmp.Or(jsonErr, err)
}

func (d document) parseJSON() ([]value, error) {
	decoder := json.NewDecoder(strings.NewReader(d.text))
	decoder.UseNumber()
	var values []value
	for at, offset := d.origin, 0; ; {
		var content any
		if err := decoder.Decode(&content); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, d.jsonError(err)
		}
		read := d.text[offset:decoder.InputOffset()]
		text := strings.TrimSpace(read)
		v, err := document{at.down(strings.Count(read[:len(read)-len(text)], "\n")), text, d.heading}.holding(content)
		if err != nil {
			return nil, err
		}
		values = append(values, v)
		at, offset = at.down(strings.Count(read, "\n")), offset+len(read)
	}
}

func (d document) jsonError(err error) error {
	// The last byte is a line feed, which may have been added to a cut-off string.
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok || syntax.Offset >= int64(len(d.text)) {
		return d.lastLine().errorf("the JSON ends too early: the file is cut off")
	}
	before := d.text[:max(syntax.Offset-1, 0)]
	return d.origin.down(strings.Count(before, "\n")).errorf("invalid JSON: %w", err)
}

// parseYAML calls the parser behind sigs.k8s.io/yaml directly: that package
// expands aliases without a bound, and ignores what follows the first value.
func (d document) parseYAML() (value, error) {
	if at, ok := d.secondObject(); ok {
		return value{}, at.errorf(`a second object would replace the one at line %d: put a line "---" between them`, d.origin.Line)
	}
	if d.aliasesExceedBudget() {
		return value{}, d.origin.errorf("%w", errTooManyAliases)
	}
	decoder := yaml.NewDecoder(strings.NewReader(d.text))
	var content, rest any
	if err := decoder.Decode(&content); err != nil {
		return value{}, d.yamlError(err)
	}
	if err := decoder.Decode(&rest); err == nil {
		return value{}, d.origin.errorf(`a second document follows a "---" that does not start a line`)
	} else if !errors.Is(err, io.EOF) {
		return value{}, d.yamlError(err)
	}
	v, err := d.holding(content)
	if err != nil {
		return value{}, err
	}
	// To YAML a no-break space is a letter, so what it indents becomes a key at the top.
	fields, _ := v.content.(map[string]any)
	for key := range fields {
		if strings.HasPrefix(key, "\u00a0") {
			return value{}, d.lineOf("\u00a0").errorf("the line is indented with a no-break space (U+00A0): use plain spaces")
		}
	}
	return v, d.checkQuoting(v.content)
}

// secondObject finds where two files were joined without a separator. Of
// duplicate keys the last wins, so the first object would vanish.
func (d document) secondObject() (Origin, bool) {
	var kinds, metadatas int
	at := d.origin
	for line := range strings.Lines(d.text) {
		switch {
		case strings.HasPrefix(line, "kind:"):
			kinds++
		case strings.HasPrefix(line, "metadata:"):
			metadatas++
		}
		if kinds > 1 && metadatas > 1 {
			return at, true
		}
		at.Line++
	}
	return Origin{}, false
}

// The parser counts lines from 0 where it misses one of these, and from 1 in its other errors.
var countedFromZero = []string{"key", "node content", "'-' indicator", "',' or ']'", "',' or '}'", "<document start>"}

// yamlError is the parser's error, with the line in the file for that in the document.
func (d document) yamlError(err error) error {
	at, problem := d.origin, strings.TrimPrefix(err.Error(), "yaml: ")
	number, rest, _ := strings.Cut(strings.TrimPrefix(problem, "line "), ": ")
	if line, err := strconv.Atoi(number); err == nil {
		if problem = rest; !slices.Contains(countedFromZero, strings.TrimPrefix(problem, "did not find expected ")) {
			line--
		}
		at.Line = min(at.Line+line, d.lastLine().Line)
	}
	return at.errorf("invalid YAML: %s", printable(excerpt(problem)))
}

func (d document) lastLine() Origin {
	return d.origin.down(strings.Count(strings.TrimSuffix(d.text, "\n"), "\n"))
}
