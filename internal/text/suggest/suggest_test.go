package suggest

import "testing"

func TestNearest(t *testing.T) {
	known := []string{"minVersion", "version", "versions", "kind", "mode", "code", "export"}
	for word, want := range map[string]string{
		"versions":    "versions",
		"MINVERSION":  "minVersion",
		"min_version": "minVersion",
		"minVerison":  "minVersion",
		"knid":        "kind",
		"exports":     "export",
		"node":        "code", // as near as "mode"
		"name":        "",
		"x":           "",
		"":            "",
	} {
		if got, ok := Nearest(word, known); got != want || ok != (want != "") {
			t.Errorf("Nearest(%q) = %q, %v; want %q", word, got, ok, want)
		}
	}
}
