// Package plainjson writes JSON in one form: with the keys of maps sorted, and
// with <, > and & as they are.
package plainjson

import (
	"bytes"
	"encoding/json"
	"io"
)

// Marshal is compact, and gives equal values equal bytes.
func Marshal(v any) ([]byte, error) {
	var out bytes.Buffer
	if err := encode(&out, v, ""); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), nil
}

// Print writes indented lines, for people to read too.
func Print(w io.Writer, v any) error { return encode(w, v, "  ") }

func encode(w io.Writer, v any, indent string) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	return encoder.Encode(v)
}
