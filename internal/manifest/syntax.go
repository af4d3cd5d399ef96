package manifest

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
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
	start := strings.TrimSpace(d.text)
	if strings.HasPrefix(start, "{") {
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
	if jsonErr != nil {
		return nil, jsonErr
	}
	if strings.HasPrefix(start, "//") || strings.HasPrefix(start, "/*") {
		return nil, d.origin.errorf(`JSON has no comments, and those of YAML start with "#"`)
	}
	return nil, err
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
		v, err := document{at.down(strings.Count(read[:len(read)-len(text)], "\n")), text}.holding(content)
		if err != nil {
			return nil, err
		}
		values = append(values, v)
		at, offset = at.down(strings.Count(read, "\n")), offset+len(read)
	}
}

func (d document) jsonError(err error) error {
	if strings.Contains(err.Error(), "exceeded max depth") {
		return d.origin.errorf("%w", errTooDeep)
	}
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

var (
	yamlProblem = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	// The parser counts lines from 0 in these problems, and from 1 in the others.
	countedFromZero = regexp.MustCompile(`^did not find expected (key|node content|'-' indicator|',' or|<document start>)`)
)

func (d document) yamlError(err error) error {
	match := yamlProblem.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1]) // 0 where the parser names none
	problem := match[2]
	if line > 0 && !countedFromZero.MatchString(problem) {
		line--
	}
	at, last := d.origin.down(line), d.lastLine()
	switch {
	case strings.Contains(problem, "excessive aliasing"):
		return d.origin.errorf("%w", errTooManyAliases)
	case strings.Contains(problem, "exceeded max depth"):
		return d.origin.errorf("%w", errTooDeep)
	case strings.Contains(problem, "<document start>"):
		return at.errorf(`text follows the end of the document: check its indentation, or put a line "---" before it`)
	case at.Line > last.Line:
		return last.errorf("the YAML ends too early (%s): the file is cut off, or a quote or bracket is not closed", problem)
	}
	if at, cause, ok := d.pastingFault(at); ok {
		return at.errorf("invalid YAML: %s", cause)
	}
	return at.errorf("invalid YAML: %s", printable(excerpt(problem)))
}

// pastingFault looks for what editors and web pages leave in YAML, at the line
// where the parser gave up and the one before it.
func (d document) pastingFault(failed Origin) (Origin, string, bool) {
	at := d.origin
	for line := range strings.Lines(d.text) {
		content := strings.TrimLeft(line, " ")
		switch {
		case at.Line < failed.Line-1 || at.Line > failed.Line:
		case strings.HasPrefix(content, "\t"):
			return at, "the line is indented with a tab: use spaces", true
		case strings.HasPrefix(content, "\u00a0"), strings.Contains(content, ":\u00a0"):
			return at, "the line holds a no-break space (U+00A0): use plain spaces", true
		case strings.HasPrefix(content, "```"):
			return at, "the line is a Markdown code fence: remove it", true
		case strings.HasPrefix(content, "<<<<<<<"), strings.HasPrefix(content, "======="):
			return at, "the line marks a merge conflict: resolve it", true
		case lacksQuotes(content):
			return at, quoteIt, true
		}
		at.Line++
	}
	return Origin{}, "", false
}

func (d document) lastLine() Origin {
	return d.origin.down(strings.Count(strings.TrimSuffix(d.text, "\n"), "\n"))
}
