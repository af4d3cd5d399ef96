package manifest

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	kjson "sigs.k8s.io/json"

	"github.com/crdpm/crdpm/internal/text/plainjson"
)

// maxProblems is how many faults of one object an error tells.
const maxProblems = 5

// Decode stores the object in the value that into points to. Like the API
// server, it is case-sensitive and refuses unknown fields. The error names
// each field at fault, and what was probably meant.
func (o Object) Decode(into any) error {
	unknown, err := kjson.UnmarshalStrict(o.JSON, into, kjson.DisallowUnknownFields)
	if err = cmp.Or(err, errors.Join(unknown...)); err != nil {
		return o.explain(err, checker{root: reflect.TypeOf(into), strict: true})
	}
	return nil
}

// DecodeKnown is like [Object.Decode], but passes over unknown fields.
func (o Object) DecodeKnown(into any) error {
	if err := kjson.UnmarshalCaseSensitivePreserveInts(o.JSON, into); err != nil {
		return o.explain(err, checker{root: reflect.TypeOf(into)})
	}
	return nil
}

// explain rewords a decoder's error, which speaks of Go types and whose paths
// lack list indices. The decoder alone decides whether an object is refused.
func (o Object) explain(err error, c checker) error {
	var content any
	if c.root != nil && kjson.UnmarshalCaseSensitivePreserveInts(o.JSON, &content) == nil {
		c.check("", content, c.root)
	}
	if len(c.problems) == 0 {
		return o.Errorf("%w", err)
	}
	if len(c.problems) > maxProblems {
		c.problems = append(c.problems[:maxProblems], "and more")
	}
	return o.Errorf("%s", strings.Join(c.problems, "\n  "))
}

// A checker finds the places where content does not fit a Go type.
type checker struct {
	root     reflect.Type
	strict   bool
	problems []string
}

func (c *checker) check(path string, v any, t reflect.Type) {
	if v == nil || len(c.problems) > maxProblems {
		return
	}
	t = pointee(t)
	fields, isMap := v.(map[string]any)
	items, isList := v.([]any)
	switch {
	case decodesItself(t):
		c.checkLeaf(path, v, t)
	case isMap && t.Kind() == reflect.Struct:
		c.checkStruct(path, fields, t)
	case isMap && t.Kind() == reflect.Map:
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			c.check(childPath(path, key), fields[key], t.Elem())
		}
	case isList && t.Kind() == reflect.Slice:
		for i, item := range items {
			c.check(fmt.Sprintf("%s[%d]", path, i), item, t.Elem())
		}
	default:
		c.checkLeaf(path, v, t)
	}
}

func (c *checker) checkStruct(path string, fields map[string]any, t reflect.Type) {
	known := fieldsOf(t)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if fieldType, ok := known[key]; ok {
			c.check(childPath(path, key), fields[key], fieldType)
		} else if c.strict && len(c.problems) <= maxProblems {
			c.problems = append(c.problems, "unknown field "+childPath(path, key)+c.hint(path, key, t))
		}
	}
}

func (c *checker) checkLeaf(path string, v any, t reflect.Type) {
	text, err := plainjson.Marshal(v)
	if err == nil {
		err = kjson.UnmarshalCaseSensitivePreserveInts(text, reflect.New(t).Interface())
	}
	if err == nil {
		return
	}
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case !ok:
		c.problems = append(c.problems, fmt.Sprintf("%s cannot be %s: %s", path, describeValue(v), printable(excerpt(err.Error()))))
	case mismatch.Field != "":
		c.problems = append(c.problems, fmt.Sprintf("below %s, %s must be %s",
			path, printable(mismatch.Field), describeType(mismatch.Type)))
	default:
		c.problems = append(c.problems, fmt.Sprintf("%s must be %s, not %s%s",
			path, describeType(mismatch.Type), describeValue(v), remedy(v, mismatch.Type)))
	}
}

func decodesItself(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[json.Unmarshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func pointee(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// fieldsOf returns the fields of a struct by their names in JSON.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	fields, own := map[string]reflect.Type{}, map[string]reflect.Type{}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "" && field.Anonymous && pointee(field.Type).Kind() == reflect.Struct:
			maps.Copy(fields, fieldsOf(pointee(field.Type)))
		case name != "-" && field.IsExported():
			own[cmp.Or(name, field.Name)] = field.Type
		}
	}
	maps.Copy(fields, own)
	return fields
}

var bareKey = regexp.MustCompile(`^[\w$-]+$`)

func childPath(path, key string) string {
	if key = excerpt(key); bareKey.MatchString(key) {
		return path + "." + key
	}
	return fmt.Sprintf("%s[%q]", path, key)
}
