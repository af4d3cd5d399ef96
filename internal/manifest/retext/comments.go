package retext

import (
	"cmp"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// comment returns that on an entry's first line, with the space before it.
func (e *entry) comment() string {
	if e == nil || e.body == nil {
		return ""
	}
	comment := e.value.LineComment
	if e.key != nil {
		comment = cmp.Or(comment, e.key.LineComment)
	}
	if i := strings.LastIndex(e.body[0], comment); comment != "" && i >= 0 {
		return e.body[0][len(strings.TrimRight(e.body[0][:i], " \t")):]
	}
	return ""
}

// leaveComments hands those of a field that is going away to its first child.
func (e *entry) leaveComments() {
	first := e.children[0]
	head := shift(e.head, first.column-e.column)
	if comment := strings.TrimSpace(e.comment()); comment != "" {
		head = append(head, strings.Repeat(" ", first.column)+comment)
	}
	first.head = append(head, first.head...)
}

// quotedOrComment matches, in flow style, a scalar in quotes or else a comment.
var quotedOrComment = regexp.MustCompile(`(?:^|[\s\[{,:])(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')|(?:^|\s)(#.*)`)

// rescueComments returns the new lines of a value in flow style, below each
// comment of the old ones that they lack.
func rescueComments(old, now []string, margin string) (lines []string) {
	kept := map[string]int{}
	for _, comment := range commentsIn(now) {
		kept[comment]++
	}
	for _, comment := range commentsIn(old) {
		kept[comment]--
		if kept[comment] < 0 {
			lines = append(lines, margin+comment)
		}
	}
	return append(lines, now...)
}

func commentsIn(flow []string) (comments []string) {
	for _, match := range quotedOrComment.FindAllStringSubmatch(strings.Join(flow, "\n"), -1) {
		if match[1] != "" {
			comments = append(comments, strings.TrimSpace(match[1]))
		}
	}
	return comments
}

// flowComments returns those of an entry within flow style. The entry may be nil.
func (e *entry) flowComments() (above []string, behind string) {
	if e == nil {
		return nil, ""
	}
	first := cmp.Or(e.key, e.value)
	for line := range strings.Lines(first.HeadComment) {
		above = append(above, strings.TrimSpace(line))
	}
	return above, cmp.Or(e.value.LineComment, first.LineComment)
}

func withoutComments(n *yaml.Node) *yaml.Node {
	bare := *n
	bare.HeadComment, bare.LineComment, bare.FootComment, bare.Content = "", "", "", nil
	for _, child := range n.Content {
		bare.Content = append(bare.Content, withoutComments(child))
	}
	return &bare
}
