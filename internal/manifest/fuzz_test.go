package manifest

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		thing,
		thingJSON + thingJSON,
		thing + "x: &a [1.0, -0.0, {1: é}]\nz: *a\n",
		thing + "x: &a {b: !!binary aGk=, c: 2001-01-01, d: 0x1F}\nz: {<<: *a, e: 1e3}\n",
		thing + "x: \"a\u2028\tb",
		thing + "x: |\r\n  {{ .Values.x }}\r\n...\r\n---\r\n" + thing,
		"apiVersion: v1\nkind: List\nitems:\n- " + thingJSON,
		"\xff\xfek\x00:\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		objects, err := Parse("f", data)
		if err != nil {
			// An error names the file, is short, and cannot steer a terminal.
			if message := err.Error(); !strings.HasPrefix(message, "f:") || len(message) > 2000 || !utf8.ValidString(message) || strings.ContainsFunc(message, unicode.IsControl) {
				t.Fatalf("got the error %q", message)
			}
			return
		}
		const longestEscape = len(`\u0000`)
		size := 0
		for _, o := range objects {
			if size += len(o.JSON); size > longestEscape*MaxExpansion*len(data) {
				t.Fatalf("%d bytes grow to %d", len(data), size)
			}
			if o.Kind == "" || o.APIVersion == "" || o.Origin.Line < 1 || o.Origin.Line > len(data) || !json.Valid(o.JSON) {
				t.Fatalf("got %+v", o)
			}
			again, err := Parse("f", o.JSON)
			if err != nil || len(again) != 1 || !bytes.Equal(again[0].JSON, o.JSON) || again[0].Name != o.Name {
				t.Fatalf("%s reads back as %v, %v", o.JSON, again, err)
			}
		}
	})
}
