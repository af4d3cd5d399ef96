package scan

import (
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// fieldInDetail matches the two errors that name their field only in their text.
var fieldInDetail = regexp.MustCompile(`^"([^"]+)" must (?:not )?validate|must be of type .* in (\S+)$`)

func fieldOf(err *field.Error) string {
	if err.Field != "" && err.Field != "<nil>" {
		return err.Field
	}
	if match := fieldInDetail.FindStringSubmatch(err.Detail); match != nil {
		return match[1] + match[2]
	}
	return ""
}

// locate turns the field of a validation error, such as spec.rules[0].limits.a.b,
// into a path, and returns the schema and the value there. A key may hold dots
// and brackets, so the object decides where each one ends.
func locate(node *schema.Node, value any, name string) (path fieldpath.Path, _ *schema.Node, _ any) {
	for rest := name; rest != ""; {
		var step fieldpath.Step
		switch parent := value.(type) {
		case []any:
			index, after, _ := strings.Cut(strings.TrimLeft(rest, ".["), "]")
			i, err := strconv.Atoi(index)
			if err != nil || i < 0 || i >= len(parent) {
				return path, node, value
			}
			step, value, rest = fieldpath.Items, parent[i], after
		case schema.Object:
			var key string
			key, rest = cutKey(parent, rest)
			step, value = schema.StepTo(node, key), parent[key]
		default:
			return path, node, value
		}
		path, node = append(path, step), schema.Child(node, step)
	}
	return path, node, value
}

// cutKey takes the longest key of the object off the front of name. If none is
// there, all of name is one that the object lacks.
func cutKey(object schema.Object, name string) (key, rest string) {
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
