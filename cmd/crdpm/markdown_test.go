package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/crdpm/crdpm/internal/test/seeded"
	"github.com/crdpm/crdpm/pkg/diff"
	"github.com/crdpm/crdpm/pkg/release"
)

var backticks = regexp.MustCompile("`+")

// outsideCode drops a line's code spans. By CommonMark, a run of backticks ends at the next of its length.
func outsideCode(line string) string {
	runs := backticks.FindAllStringIndex(line, -1)
	if len(runs) == 0 {
		return line
	}
	end := slices.IndexFunc(runs[1:], func(run []int) bool { return run[1]-run[0] == runs[0][1]-runs[0][0] })
	if end < 0 {
		return line
	}
	return line[:runs[0][0]] + " " + outsideCode(line[runs[end+1][1]:])
}

func TestTextStaysTextInMarkdown(t *testing.T) {
	t.Parallel()
	pieces := rapid.SampledFrom([]string{
		"`", "``", "```", " ", "\n", "\\", "a", "1", ".", ":", "(", ")", "-", "*", "_", "#", "@all", "<b>", "[x](y)", "|", "&lt;", "$", "~", "www.a.example", "smile", "\x1b",
	})
	markup := regexp.MustCompile("[`\n\x1b*_#@<\\[|&$~]|\\\\[^.)]|:\\w+:|\\w\\.\\w|^-[^>]|^\\d+[.)]")
	seeded.Check(t, func(t *rapid.T) {
		line := inline(strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), ""))
		if found := markup.FindString(outsideCode(line)); found != "" {
			t.Fatalf("%q is markup in %q", found, line)
		}
	})
}

func TestOnlyMarkdownIsCutToFitAComment(t *testing.T) {
	t.Parallel()
	c := comparison{AllowBreaking: []release.Allowance{{}}} // One break is not allowed yet.
	for i := range 3000 {
		c.Changes = append(c.Changes, diff.Change{
			CRD: "widgets.example.com", Version: "v1", Path: fmt.Sprint(".spec.field", i), Severity: diff.Breaking, Message: "the field is gone",
		})
	}
	out := told(view{formatMarkdown, true}, c, tellComparison)
	if len(out) > 65_536 || len(out) < 60_000 || !strings.HasPrefix(out, "### Not compatible: 3000 breaking") {
		t.Errorf("got %d bytes, which start with %.80q", len(out), out)
	}
	contains(t, out[len(out)-200:], "Cut here to fit a comment")
	equal(t, "the fields in text", strings.Count(told(view{formatText, true}, c, tellComparison), ".spec.field"), 3000)
	equal(t, "the fields in JSON", strings.Count(told(view{formatJSON, false}, c, tellComparison), ".spec.field"), 3000)
}
