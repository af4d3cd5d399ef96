// Package fieldpath names fields of a custom resource. Requirements and
// findings share its one syntax:
//
//	.spec.rules[].name      [] stands for a list's items
//	.spec.limits.*          .* stands for a map's values
//	.spec.labels["a.b"]     any other key is quoted
package fieldpath

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A Step leads from a value to a part of it. It holds its own written form,
// which is canonical: equal steps are equal strings.
type Step string

// The steps that name no field.
const (
	Items  Step = "[]"
	Values Step = ".*"
)

// Field returns the step to the named field or map key.
func Field(name string) Step {
	needsQuotes := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-'
	}
	if name == "" || strings.ContainsFunc(name, needsQuotes) {
		return Step("[" + strconv.QuoteToASCII(name) + "]")
	}
	return Step("." + name)
}

// Name returns the field that s leads to. It is false for Items and Values.
func (s Step) Name() (string, bool) {
	if s == Items || s == Values {
		return "", false
	}
	if name, ok := strings.CutPrefix(string(s), "."); ok {
		return name, true
	}
	name, err := strconv.Unquote(strings.TrimSuffix(strings.TrimPrefix(string(s), "["), "]"))
	return name, err == nil
}

// A Path leads from the root of an object to a field. The empty path is the root.
type Path []Step

// Parse reads a path. The root is written ".".
func Parse(text string) (Path, error) {
	if text == "." {
		return nil, nil
	}
	var path Path
	for rest := text; rest != "" || path == nil; {
		step, after, err := cutStep(rest)
		if err != nil {
			return nil, fmt.Errorf("invalid field path %q: %w", text, err)
		}
		path = append(path, step)
		rest = after
	}
	return path, nil
}

func cutStep(text string) (step Step, rest string, err error) {
	if rest, ok := strings.CutPrefix(text, "[]"); ok {
		return Items, rest, nil
	}
	if strings.HasPrefix(text, `["`) || strings.HasPrefix(text, `.["`) {
		return cutQuoted(text[strings.IndexByte(text, '"'):])
	}
	if strings.HasPrefix(text, "[") {
		return "", "", errors.New(`write [] for a list's items and ["key"] for a key`)
	}
	name, ok := strings.CutPrefix(text, ".")
	if !ok {
		return "", "", errors.New("each field follows a dot, as in .spec.rules[].name")
	}
	if end := strings.IndexAny(name, ".["); end >= 0 {
		name, rest = name[:end], name[end:]
	}
	switch {
	case name == "":
		return "", "", errors.New("a dot is not followed by a field")
	case name == "*":
		return Values, rest, nil
	case strings.ContainsAny(name, `]"*`) || strings.ContainsFunc(name, unicode.IsSpace):
		return "", "", fmt.Errorf("write [%q] for a key with such characters", name)
	}
	return Field(name), rest, nil
}

func cutQuoted(text string) (step Step, rest string, err error) {
	quoted, err := strconv.QuotedPrefix(text)
	if err != nil {
		return "", "", errors.New("a quoted key is malformed")
	}
	rest, ok := strings.CutPrefix(text[len(quoted):], "]")
	if !ok {
		return "", "", errors.New("a quoted key lacks its ]")
	}
	name, err := strconv.Unquote(quoted)
	return Field(name), rest, err
}

// String returns the canonical form, which is printable ASCII.
func (p Path) String() string {
	if len(p) == 0 {
		return "."
	}
	var b strings.Builder
	for _, step := range p {
		b.WriteString(string(step))
	}
	return b.String()
}

// Child returns p and one more step. It shares no memory with p.
func (p Path) Child(step Step) Path {
	return append(slices.Clip(p), step)
}

// Covers reports whether other is p or lies below it. A step to a map's values
// covers each of its keys.
func (p Path) Covers(other Path) bool {
	return len(p) <= len(other) && slices.EqualFunc(p, other[:len(p)], func(a, b Step) bool { return a == b || a == Values && b != Items })
}

// MarshalText implements [encoding.TextMarshaler].
func (p Path) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Path) UnmarshalText(text []byte) (err error) {
	*p, err = Parse(string(text))
	return err
}
