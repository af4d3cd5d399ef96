package schema

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// fieldInDetail matches the two errors that name their field only in their text.
var fieldInDetail = regexp.MustCompile(`^"([^"]+)" must (?:not )?validate|must be of type .* in (\S+)$`)

// FieldOf returns the field that an error is about, as [Locate] takes it.
func FieldOf(err *field.Error) string {
	if err.Field != "" && err.Field != "<nil>" {
		return err.Field
	}
	if match := fieldInDetail.FindStringSubmatch(err.Detail); match != nil {
		return match[1] + match[2]
	}
	return ""
}

// IsConsequence reports whether an error only says that others kept some rules from being checked.
func IsConsequence(err *field.Error) bool {
	return strings.HasPrefix(err.Detail, "some validation rules were not checked")
}

// A Place is one field of one object.
type Place struct {
	Path fieldpath.Path
	// Keys has the key or the list's index for each step.
	Keys  []string
	Node  *Node
	Value any
}

// String returns the path with the keys and indexes in it, as in .spec.rules[0].name.
func (p Place) String() string {
	path := slices.Clone(p.Path)
	for i, key := range p.Keys {
		if path[i] == fieldpath.Items {
			path[i] = fieldpath.Step("[" + key + "]")
		} else {
			path[i] = fieldpath.Field(key)
		}
	}
	return path.String()
}

// Locate finds the field of a validation error, such as spec.rules[0].limits.a.b.
// A key may hold dots and brackets, so the object decides where each one ends.
func Locate(node *Node, value any, name string) Place {
	p := Place{Node: node, Value: value}
	for rest := name; rest != ""; {
		var (
			step fieldpath.Step
			key  string
		)
		switch parent := p.Value.(type) {
		case []any:
			key, rest, _ = strings.Cut(strings.TrimLeft(rest, ".["), "]")
			i, err := strconv.Atoi(key)
			if err != nil || i < 0 || i >= len(parent) {
				return p
			}
			step, p.Value = fieldpath.Items, parent[i]
		case Object:
			key, rest = cutKey(parent, rest)
			step, p.Value = StepTo(p.Node, key), parent[key]
		default:
			return p
		}
		p.Path = append(p.Path, step)
		p.Keys = append(p.Keys, key)
		p.Node = Child(p.Node, step)
	}
	return p
}

// cutKey takes the longest key of the object off the front of name. If none is
// there, all of name is one that the object lacks.
func cutKey(object Object, name string) (key, rest string) {
	name, bracketed := strings.CutPrefix(strings.TrimPrefix(name, "."), "[")
	for end := len(name); end > 0; end-- {
		key, rest = name[:end], name[end:]
		if _, ok := object[key]; !ok {
			continue
		}
		if after, closed := strings.CutPrefix(rest, "]"); bracketed && closed {
			return key, after
		}
		if !bracketed && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			return key, rest
		}
	}
	return strings.TrimSuffix(name, "]"), ""
}
