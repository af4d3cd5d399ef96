package bundle

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// toYAML writes a JSON object as block-style YAML with sorted keys.
//
// A release's digest depends on these bytes, so they must never change. That
// rules out a YAML library, whose folding and quoting change between versions,
// and the Unicode tables, which change with Go.
func toYAML(data []byte) ([]byte, error) {
	var object map[string]any
	if err := decodeExactly(data, &object); err != nil {
		return nil, err
	}
	var w yamlWriter
	w.Grow(2 * len(data))
	w.fields(object, 0)
	return w.Bytes(), nil
}

// A yamlWriter's methods start where the line stands, and end with a new line.
type yamlWriter struct{ bytes.Buffer }

// maxSimpleKey is below the 1024 characters up to which YAML looks for a key's colon.
const maxSimpleKey = 1000

func (w *yamlWriter) fields(fields map[string]any, indent int) {
	for i, name := range slices.Sorted(maps.Keys(fields)) {
		if i > 0 {
			w.indent(indent)
		}
		if key := inline(name); len(key) <= maxSimpleKey {
			w.WriteString(key)
		} else {
			w.WriteString("? " + key + "\n")
			w.indent(indent)
		}
		w.WriteByte(':')
		w.fieldValue(fields[name], indent)
	}
}

func (w *yamlWriter) fieldValue(v any, indent int) {
	if fields, ok := v.(map[string]any); ok && len(fields) > 0 {
		w.WriteByte('\n')
		w.indent(indent + 2)
	} else if items, ok := v.([]any); ok && len(items) > 0 {
		w.WriteByte('\n')
		w.indent(indent)
		w.items(items, indent)
		return
	} else {
		w.WriteByte(' ')
	}
	w.value(v, indent+2)
}

func (w *yamlWriter) items(items []any, indent int) {
	for i, item := range items {
		if i > 0 {
			w.indent(indent)
		}
		w.WriteString("- ")
		w.value(item, indent+2)
	}
}

func (w *yamlWriter) value(v any, indent int) {
	switch v := v.(type) {
	case map[string]any:
		if len(v) == 0 {
			w.line("{}")
		}
		w.fields(v, indent)
	case []any:
		if len(v) == 0 {
			w.line("[]")
		}
		w.items(v, indent)
	case string:
		w.text(v, indent)
	case json.Number:
		// YAML 1.1 takes an exponent only after a decimal point.
		if digits := v.String(); strings.Contains(digits, ".") {
			w.line(digits)
		} else {
			w.line(strings.Replace(digits, "e", ".0e", 1))
		}
	case bool:
		w.line(strconv.FormatBool(v))
	default:
		w.line("null")
	}
}

func (w *yamlWriter) text(s string, indent int) {
	if !fitsBlock(s) {
		w.line(inline(s))
		return
	}
	if strings.HasSuffix(s, "\n") {
		w.line("|")
	} else {
		w.line("|-")
	}
	for line := range strings.Lines(s) {
		if line != "\n" {
			w.indent(indent)
		}
		w.line(strings.TrimSuffix(line, "\n"))
	}
}

func (w *yamlWriter) line(s string) {
	w.WriteString(s)
	w.WriteByte('\n')
}

func (w *yamlWriter) indent(n int) {
	for range n {
		w.WriteByte(' ')
	}
}

// fitsBlock reports whether s has several lines, and no blank that a literal
// block would lose or an editor would trim.
func fitsBlock(s string) bool {
	return strings.Contains(s, "\n") && s[0] != ' ' && s[0] != '\n' &&
		!strings.HasSuffix(s, " ") && !strings.HasSuffix(s, "\n\n") && !strings.Contains(s, " \n") &&
		!strings.ContainsFunc(s, func(r rune) bool { return r != '\n' && needsEscape(r) })
}

// inline returns s as a scalar on one line.
func inline(s string) string {
	if fitsPlain(s) {
		return s
	}
	var quoted strings.Builder
	quoted.WriteByte('"')
	for _, r := range s {
		switch {
		case r == '"', r == '\\':
			quoted.WriteString(`\` + string(r))
		case r == '\n':
			quoted.WriteString(`\n`)
		case r == '\t':
			quoted.WriteString(`\t`)
		case needsEscape(r):
			fmt.Fprintf(&quoted, `\u%04X`, r)
		default:
			quoted.WriteRune(r)
		}
	}
	quoted.WriteByte('"')
	return quoted.String()
}

var yamlKeywords = []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}

// fitsPlain reports whether YAML 1.1 and 1.2 both read s, unquoted, as that
// text. No number, date or indicator starts with a letter.
func fitsPlain(s string) bool {
	return s != "" && ('a' <= s[0] && s[0] <= 'z' || 'A' <= s[0] && s[0] <= 'Z') &&
		!strings.HasSuffix(s, " ") && !strings.HasSuffix(s, ":") &&
		!strings.Contains(s, ": ") && !strings.Contains(s, " #") && !strings.ContainsFunc(s, needsEscape) &&
		!slices.ContainsFunc(yamlKeywords, func(keyword string) bool { return strings.EqualFold(s, keyword) })
}

// needsEscape reports whether YAML forbids r, or reads it as a blank or a line break.
func needsEscape(r rune) bool {
	return r < ' ' || 0x7F <= r && r <= 0x9F || r == 0x2028 || r == 0x2029 || r == 0xFEFF || r == 0xFFFE || r == 0xFFFF
}
