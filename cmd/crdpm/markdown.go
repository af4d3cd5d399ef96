package main

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/crdpm/crdpm/internal/text"
)

const (
	// maxComment is in bytes. GitHub takes 65,536 characters, and whoever posts a report may add a few.
	maxComment = 65_000
	// maxInline keeps one endless line from taking the room of all that follow.
	maxInline = 12_000
)

// asComment joins as many blocks as fit a pull request's comment, and says what is cut.
func asComment(blocks []string) string {
	const cut = "\n**Cut here to fit a comment, with %s to go.** Text and JSON are not cut.\n"
	var b strings.Builder
	for i, block := range blocks {
		if b.Len()+len(block) > maxComment-2*len(cut) {
			fmt.Fprintf(&b, cut, text.Count(len(blocks)-i, "more line"))
			break
		}
		b.WriteString(block)
	}
	return strings.TrimLeft(b.String(), "\n")
}

var (
	// A token is what is quoted, a word, or a stray backtick.
	token = regexp.MustCompile("`[^`]+`|[^ `]+|`")
	// A harmless word means nothing to markdown, nor to the site that shows it.
	harmless = regexp.MustCompile(`^([A-Za-z0-9]+(['-][A-Za-z]+)*|->|…)?$`)
	// A numbered line would start a list.
	numbered = regexp.MustCompile(`^(\d+)([.)])`)
)

// inline returns a line as markdown. Messages mix our words with the users', so every
// word that is not plain becomes code: no escape stops a mention, a link or an emoji.
func inline(line string) string {
	line = token.ReplaceAllStringFunc(text.Clip(text.Line(strings.TrimSpace(line)), maxInline), func(word string) string {
		if word[0] == '`' {
			return "`" + cmp.Or(strings.Trim(word, "`"), `\x60`) + "`"
		}
		rest := strings.TrimLeft(word, "(")
		core := strings.TrimRight(rest, ").,:;")
		if harmless.MatchString(core) {
			return word
		}
		return word[:len(word)-len(rest)] + "`" + core + "`" + rest[len(core):]
	})
	return numbered.ReplaceAllString(line, `$1\$2`)
}

// codeBlock shows lines as they are. They are indented too far to end it.
func codeBlock(lines []string) string {
	return "\n```\n    " + strings.Join(lines, "\n    ") + "\n```"
}
