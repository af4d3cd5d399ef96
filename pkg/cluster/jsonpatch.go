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

// unsetAnnotation removes one that is there.
func unsetAnnotation(key string) patchOp {
	path := "/metadata/annotations/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key)
	return func() ([]byte, error) { return json.Marshal(operation[*struct{}]{Op: "remove", Path: path}) }
}

func jsonPatch(ops ...patchOp) (_ []byte, err error) {
	encoded := make([]json.RawMessage, len(ops))
	for i, op := range ops {
		if encoded[i], err = op(); err != nil {
			return nil, err
		}
	}
	return json.Marshal(encoded)
}
