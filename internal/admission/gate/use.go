package gate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// This file says twice what a use is: in Go for counting, and in CEL for denying.

// UsedBy reports whether an object, read through the site's API version, uses it.
func (s *Site) UsedBy(object schema.Object) bool {
	return !s.Implied && s.isIn(object) && !slices.ContainsFunc(s.Unless, func(n Site) bool { return n.isIn(object) })
}

func (s *Site) isIn(object schema.Object) bool {
	if s.OfVersion {
		return slices.Contains(schema.WrittenThrough(object), any(s.group()+"/"+s.Version))
	}
	return slices.ContainsFunc(schema.At(s.Path, object), func(value any) bool {
		if s.Value == nil && s.Harmless == nil {
			return true
		}
		data := encode(value)
		return (s.Value == nil || bytes.Equal(s.Value, data)) && !holds(s.Harmless, data)
	})
}

func (s *Site) group() string { return crd.Group(s.CRD) }

func (s *Site) plural() string {
	plural, _, _ := strings.Cut(s.CRD, ".")
	return plural
}

// usedIn is UsedBy as an expression about a variable.
func (s *Site) usedIn(variable string) string {
	terms := []string{s.foundIn(variable)}
	for _, n := range s.Unless {
		terms = append(terms, "!("+n.foundIn(variable)+")")
	}
	return strings.Join(terms, " && ")
}

// foundIn is isIn as an expression about a variable. An object that is written
// through an API version has used it.
func (s *Site) foundIn(variable string) string { return s.found("dyn("+variable+")", s.Path) }

// found reaches every key as a string, so that no name needs CEL's escapes or can
// be taken for syntax. It asks for each type, since any value may be null.
func (s *Site) found(value string, path fieldpath.Path) string {
	if len(path) == 0 {
		var terms []string
		if s.Value != nil {
			terms = append(terms, value+" == "+literal(s.Value))
		}
		for _, harmless := range s.Harmless {
			terms = append(terms, value+" != "+literal(harmless))
		}
		if terms == nil {
			return "true"
		}
		return strings.Join(terms, " && ")
	}
	each := fmt.Sprint("v", len(path))
	switch step := path[0]; step {
	case fieldpath.Items:
		return fmt.Sprintf("type(%[1]s) == list && %[1]s.exists(%s, %s)", value, each, s.found(each, path[1:]))
	case fieldpath.Values:
		return fmt.Sprintf("type(%[1]s) == map && %[1]s.exists(%s, %s)", value, each, s.found(value+"["+each+"]", path[1:]))
	default:
		name, _ := step.Name()
		key := strconv.QuoteToASCII(name)
		return strings.TrimSuffix(fmt.Sprintf("type(%[1]s) == map && %s in %[1]s && %[3]s",
			value, key, s.found(value+"["+key+"]", path[1:])), " && true")
	}
}

// literal writes a JSON value in CEL.
func literal(data json.RawMessage) string {
	var (
		text   string
		items  []json.RawMessage
		fields map[string]json.RawMessage
		parts  []string
	)
	// The members of a literal must be of one type, and so each is dyn.
	switch {
	case string(data) == "null":
	case json.Unmarshal(data, &text) == nil:
		return strconv.QuoteToASCII(text)
	case json.Unmarshal(data, &items) == nil:
		for _, item := range items {
			parts = append(parts, "dyn("+literal(item)+")")
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case json.Unmarshal(data, &fields) == nil:
		for key, field := range fields {
			parts = append(parts, strconv.QuoteToASCII(key)+": dyn("+literal(field)+")")
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, ", ") + "}"
	case !bytes.ContainsAny(data, ".e") && json.Unmarshal(data, new(int64)) != nil:
		return string(data) + ".0" // It is too large for an int.
	}
	return string(data)
}
