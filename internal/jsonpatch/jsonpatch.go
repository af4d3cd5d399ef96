// Package jsonpatch writes the patches of RFC 6902.
package jsonpatch

import (
	"encoding/json"
	"strings"
)

// An Op is one step of a patch.
type Op func() ([]byte, error)

type operation[T any] struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value T      `json:"value"`
}

// Set puts a value at a path, whether or not one is there.
func Set[T any](path string, value T) Op {
	return func() ([]byte, error) { return json.Marshal(operation[T]{"add", path, value}) }
}

// Unset removes a value that is there.
func Unset(path string) Op {
	return func() ([]byte, error) { return json.Marshal(operation[*struct{}]{Op: "remove", Path: path}) }
}

// Test fails the patch unless a value is at a path.
func Test[T any](path string, value T) Op {
	return func() ([]byte, error) { return json.Marshal(operation[T]{"test", path, value}) }
}

// Key returns the step of a path that leads to a key.
func Key(key string) string { return "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key) }

// Marshal returns the patch that takes the steps in order.
func Marshal(ops ...Op) (_ []byte, err error) {
	encoded := make([]json.RawMessage, len(ops))
	for i, op := range ops {
		if encoded[i], err = op(); err != nil {
			return nil, err
		}
	}
	return json.Marshal(encoded)
}
