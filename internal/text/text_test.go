package text

import "testing"

func TestClip(t *testing.T) {
	for s, want := range map[string]string{"short": "short", "exactly8": "exactly8", "far too long": "far t…", "ééééé": "éé…"} {
		if got := Clip(s, 8); got != want {
			t.Errorf("Clip(%q, 8) = %q, want %q", s, got, want)
		}
	}
}

func TestLineKeepsTextText(t *testing.T) {
	for s, want := range map[string]string{
		"plain é 日本":      "plain é 日本",
		"a\x1b[2Jb":       `a\x1b[2Jb`,
		"a\r\nb\tc":       `a\r\nb\tc`,
		"a\u202eb\u009bc": `a\u202eb\u009bc`,
		"a\x9bb":          "a\ufffdb",
	} {
		if got := Line(s); got != want {
			t.Errorf("Line(%q) = %q, want %q", s, got, want)
		}
	}
}
