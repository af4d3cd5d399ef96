// Package plainjson writes the content of objects as JSON in one form: compact,
// with sorted keys, and with <, > and & as they are.
package plainjson

import (
	"bytes"
	"encoding/json"
)

// Marshal gives equal values equal bytes.
func Marshal(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), nil
}
