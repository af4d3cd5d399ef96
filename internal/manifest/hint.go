package manifest

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/crdpm/crdpm/internal/text/suggest"
)

// hint says what an unknown key of the struct t at path was probably meant to
// be: a field beside it, or the same field at another level.
func (c *checker) hint(path, key string, t reflect.Type) string {
	meant, near := suggest.Nearest(key, slices.Collect(maps.Keys(fieldsOf(t))))
	home, elsewhere := nearestStructWith(key, listIndex.ReplaceAllString(path, "[]"), c.root)
	// A name that is right at another level is a likelier slip than a misspelling,
	// unless that is only of letter case or of a plural.
	sameWord := strings.EqualFold(strings.TrimSuffix(meant, "s"), strings.TrimSuffix(key, "s"))
	switch {
	case near && (sameWord || !elsewhere):
		return fmt.Sprintf(": did you mean %q?", meant)
	case elsewhere:
		return fmt.Sprintf(": did you mean %q, at another level?", childPath(home, key))
	}
	return ""
}

// nearestStructWith returns the struct nearest to path that has a field called key.
func nearestStructWith(key, path string, root reflect.Type) (string, bool) {
	homes := structsWithField(key, root)
	if len(homes) == 0 {
		return "", false
	}
	return slices.MaxFunc(homes, func(a, b string) int { return sharedSteps(a, path) - sharedSteps(b, path) }), true
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// structsWithField returns the paths, shallowest first, of the structs within root that
// have a field called key. It leaves out status, which people do not write.
func structsWithField(key string, root reflect.Type) []string {
	type place struct {
		path string
		t    reflect.Type
	}
	var homes []string
	seen := map[reflect.Type]bool{}
	for queue := []place{{"", root}}; len(queue) > 0; queue = queue[1:] {
		path, t := queue[0].path, pointee(queue[0].t)
		switch {
		case seen[t] || decodesItself(t) || path == ".status":
			continue
		case t.Kind() == reflect.Slice:
			queue = append(queue, place{path + "[]", t.Elem()})
		case t.Kind() == reflect.Map:
			queue = append(queue, place{path + ".*", t.Elem()})
		case t.Kind() == reflect.Struct:
			fields := fieldsOf(t)
			if fields[key] != nil {
				homes = append(homes, path)
			}
			for _, name := range slices.Sorted(maps.Keys(fields)) {
				queue = append(queue, place{childPath(path, name), fields[name]})
			}
		}
		seen[t] = true
	}
	return homes
}

func sharedSteps(a, b string) int {
	as, bs := strings.Split(a, "."), strings.Split(b, ".")
	n := 0
	for n < min(len(as), len(bs)) && as[n] == bs[n] {
		n++
	}
	return n
}

func describeType(t reflect.Type) string {
	switch t = pointee(t); {
	case t.Kind() == reflect.String, t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8, decodesItself(t):
		return "text"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array:
		return "a list"
	case t.Kind() == reflect.Struct, t.Kind() == reflect.Map:
		return "a map"
	case t.Kind() == reflect.Float32, t.Kind() == reflect.Float64:
		return "a number"
	case reflect.Zero(t).CanInt(), reflect.Zero(t).CanUint():
		return fmt.Sprintf("a whole number of at most %d bits", t.Bits())
	}
	return "of another type"
}

func describeValue(v any) string {
	switch v := v.(type) {
	case string:
		return "the text " + strconv.Quote(excerpt(v))
	case bool:
		return "the boolean " + strconv.FormatBool(v)
	case []any:
		return "a list"
	case map[string]any:
		return "a map"
	}
	return fmt.Sprint("the number ", v)
}

// remedy says how to write v so that it is read as a t. It never repeats a
// number, since YAML has by now turned 1.10 into 1.1.
func remedy(v any, t reflect.Type) string {
	wanted := describeType(t)
	switch v := v.(type) {
	case bool:
		if wanted == "text" {
			return ": put it in quotes (YAML reads y, n, yes, no, on and off as booleans too)"
		}
	case int64, float64:
		if wanted == "text" {
			return ": put it in quotes"
		}
	case string:
		_, err := strconv.ParseFloat(v, 64)
		if err == nil && strings.Contains(wanted, "number") || wanted == "true or false" && (v == "true" || v == "false") {
			return ": remove the quotes"
		}
	}
	if wanted == "a list" {
		return `: start each item with "- "`
	}
	return ""
}
