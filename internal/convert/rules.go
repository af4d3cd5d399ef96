// Package convert moves the fields of custom objects by declared rules. It does no I/O.
package convert

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// Rules are compiled, and safe for concurrent use.
type Rules []Rule

// A Rule is one that is compiled.
type Rule struct {
	release.Rule
	// within leads to each object inside which the move takes place. from and to are the keys from there on.
	within   fieldpath.Path
	from, to []string
	value    *expression
}

// An Error is a rule that cannot be applied to an object.
type Error struct {
	Rule release.Rule
	Err  error
}

func (e *Error) Error() string {
	return fmt.Sprintf("moving %s to %s: %v", e.Rule.From, e.Rule.To, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Compile checks all that can be checked without a schema. An error starts with the rule's index.
func Compile(rules []release.Rule) (Rules, error) {
	compiled := make(Rules, len(rules))
	for i, rule := range rules {
		var err error
		if compiled[i], err = compile(rule); err != nil {
			return nil, fmt.Errorf("rules[%d]: %w", i, err)
		}
	}
	return compiled, nil
}

func compile(rule release.Rule) (r Rule, err error) {
	r.Rule = rule
	for _, path := range []fieldpath.Path{rule.From, rule.To} {
		if len(path) == 0 || schema.IsEnvelope(path[0]) || path[0] == fieldpath.Values || path[0] == fieldpath.Items {
			return r, fmt.Errorf("%s cannot be moved or written: rules never touch apiVersion, kind or metadata", path)
		}
		if _, named := path[len(path)-1].Name(); !named {
			return r, fmt.Errorf("%s does not end in a field: to change each item, move the whole and give a value such as self.map(item, …)", path)
		}
	}
	shared := 0
	for shared < min(len(rule.From), len(rule.To))-1 && rule.From[shared] == rule.To[shared] {
		shared++
	}
	r.within = rule.From[:shared]
	r.from = keys(rule.From[shared:])
	r.to = keys(rule.To[shared:])
	switch {
	case r.from == nil || r.to == nil:
		return r, fmt.Errorf("%s and %s do not lead through the same lists and maps: move within the list in one rule, and the list itself in another", rule.From, rule.To)
	case slices.Equal(rule.From, rule.To) && rule.Value == "":
		return r, errors.New("from and to are equal, and there is no value")
	case rule.Value == "" && rule.Reverse != "":
		return r, errors.New("there is a reverse, but no value")
	}
	if _, err := compileExpression(rule.Reverse); err != nil {
		return r, fmt.Errorf("reverse: %w", err)
	}
	if r.value, err = compileExpression(rule.Value); err != nil {
		return r, fmt.Errorf("value: %w", err)
	}
	return r, nil
}

// keys returns nil for a path through a list or a map.
func keys(path fieldpath.Path) (names []string) {
	for _, step := range path {
		name, named := step.Name()
		if !named {
			return nil
		}
		names = append(names, name)
	}
	return names
}

// Reverse returns the rules that undo these. An error starts with the rule's index.
func Reverse(rules []release.Rule) ([]release.Rule, error) {
	var reversed []release.Rule
	for i, r := range slices.Backward(rules) {
		if r.Value != "" && r.Reverse == "" {
			return nil, fmt.Errorf("rules[%d]: its value has no reverse, which serving the old version needs", i)
		}
		reversed = append(reversed, release.Rule{From: r.To, To: r.From, Value: r.Reverse, Reverse: r.Value})
	}
	return reversed, nil
}

// Apply converts an object in place, and reports whether any rule found its
// source. A move that fails is left out and the rest go on; the first such is
// the error, an [*Error].
func (rules Rules) Apply(obj schema.Object) (moved bool, failure error) {
	budget := objectBudget
	for _, r := range rules {
		for _, parent := range schema.At(r.within, obj) {
			if parent, ok := parent.(schema.Object); ok {
				found, err := r.move(parent, &budget)
				moved = moved || found
				if err != nil && failure == nil {
					failure = &Error{r.Rule, err}
				}
			}
		}
	}
	return moved, failure
}

// move changes nothing if it fails.
func (r *Rule) move(parent schema.Object, budget *int) (found bool, err error) {
	old, found := get(parent, r.from)
	if !found {
		return false, nil
	}
	value := old
	if r.value != nil {
		if value, err = r.value.eval(old, budget); err != nil {
			return true, err
		}
	}
	moved, err := with(without(parent, r.from), r.to, value)
	if err == nil {
		clear(parent)
		maps.Copy(parent, moved)
	}
	return true, err
}

func get(obj schema.Object, keys []string) (value any, found bool) {
	for _, key := range keys[:len(keys)-1] {
		obj, _ = obj[key].(schema.Object)
	}
	value, found = obj[keys[len(keys)-1]]
	return value, found
}

// without returns a copy of obj that lacks a value which it has, and the objects that this leaves empty.
func without(obj schema.Object, keys []string) schema.Object {
	obj = maps.Clone(obj)
	if len(keys) > 1 {
		if rest := without(obj[keys[0]].(schema.Object), keys[1:]); len(rest) > 0 {
			obj[keys[0]] = rest
			return obj
		}
	}
	delete(obj, keys[0])
	return obj
}

var errOverwrite = errors.New("that would overwrite another value")

// with returns a copy of obj that has a value. An equal one is not overwritten,
// so that an object which a client has given both fields converts too.
func with(obj schema.Object, keys []string, value any) (schema.Object, error) {
	present, taken := obj[keys[0]]
	if len(keys) > 1 {
		child, isObject := present.(schema.Object)
		if present != nil && !isObject {
			return nil, errOverwrite
		}
		var err error
		if value, err = with(child, keys[1:], value); err != nil {
			return nil, err
		}
	} else if taken && !reflect.DeepEqual(present, value) {
		return nil, errOverwrite
	}
	result := make(schema.Object, len(obj)+1)
	maps.Copy(result, obj)
	result[keys[0]] = value
	return result, nil
}
