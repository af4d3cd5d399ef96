package cluster

import (
	"encoding/json"
	"strings"
)

// An operation is one step of a JSON patch.
type operation[T any] struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value T      `json:"value"`
}

// A patchOp encodes an operation.
type patchOp func() ([]byte, error)

// set puts a value at a path, whether or not one is there.
func set[T any](path string, value T) patchOp {
	return func() ([]byte, error) { return json.Marshal(operation[T]{"add", path, value}) }
}

// unset removes a value that is there.
func unset(path string) patchOp {
	return func() ([]byte, error) { return json.Marshal(operation[*struct{}]{Op: "remove", Path: path}) }
}

// pointer returns the last step of a path, which leads to a key.
func pointer(key string) string { return "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key) }

func jsonPatch(ops ...patchOp) (_ []byte, err error) {
	encoded := make([]json.RawMessage, len(ops))
	for i, op := range ops {
		if encoded[i], err = op(); err != nil {
			return nil, err
		}
	}
	return json.Marshal(encoded)
}
