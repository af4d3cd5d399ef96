package site

import (
	"regexp"
	"strings"

	"github.com/crdpm/crdpm/internal/text"
)

// foldedAt is the shortest line that its author is taken to have broken for its length.
const foldedAt = 50

var startsItem = regexp.MustCompile("^\\s*([-*+|#]|```|\\d+[.)] )")

// paragraphs splits a description, and undoes the line breaks of the comment that it was, so that it fits any screen. Lists and examples keep theirs.
func paragraphs(description string) (all []string) {
	var previous string
	for line := range strings.Lines(description) {
		switch line = strings.TrimRight(line, " \t\r\n"); {
		case line == "":
		case previous == "":
			all = append(all, line)
		case len(previous) >= foldedAt && !startsItem.MatchString(line):
			all[len(all)-1] += " " + strings.TrimSpace(line)
		default:
			all[len(all)-1] += "\n" + line
		}
		previous = line
	}
	return all
}

// teaser returns the start of a description, as one line.
func teaser(description string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(description), "\n\n")
	return text.Clip(strings.Join(strings.Fields(first), " "), 160)
}

// A piece is a part of a text, which a page sets off if it is marked.
type piece struct {
	Text   string
	Marked bool
}

// marked splits a text at the matches of a pattern.
func marked(s string, pattern *regexp.Regexp) (pieces []piece) {
	done := 0
	for _, match := range pattern.FindAllStringIndex(s, -1) {
		pieces = append(pieces, piece{s[done:match[0]], false}, piece{s[match[0]:match[1]], true})
		done = match[1]
	}
	return append(pieces, piece{s[done:], false})
}

var backticked = regexp.MustCompile("`[^`]+`")

// quoted marks what a message has between backticks.
func quoted(message string) []piece {
	pieces := marked(message, backticked)
	for i, p := range pieces {
		if p.Marked {
			pieces[i].Text = strings.Trim(p.Text, "`")
		}
	}
	return pieces
}
