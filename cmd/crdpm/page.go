package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/crdpm/crdpm/internal/text"
)

// A page is text for a terminal, or the same as markdown. Nothing put on it can
// steer the terminal, or become markup.
type page struct {
	markdown, colour bool
	// all is set where nothing is to be folded.
	all bool

	// blocks are what markdown may be cut between. Each is some whole lines.
	blocks []string
	folded tally
}

// A style is the parameter of an ANSI graphics sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

// itemLabelWidth fits "breaking" and "accepted".
const itemLabelWidth = 8

func (p *page) String() string {
	if p.markdown {
		return asComment(p.blocks)
	}
	return strings.Join(p.blocks, "")
}

// add puts some lines on the page, in the form that it takes.
func (p *page) add(forTerminal, asMarkdown string) {
	if p.markdown {
		forTerminal = asMarkdown
	}
	p.blocks = append(p.blocks, forTerminal+"\n")
}

func (p *page) paint(s style, words string) string {
	words = text.Line(words)
	if p.colour && s != plain {
		return "\x1b[" + string(s) + "m" + words + "\x1b[0m"
	}
	return words
}

// verdict adds the line that gives the answer.
func (p *page) verdict(s style, words string) { p.add(p.paint(s, words), "\n### "+inline(words)) }

// heading starts the part about some clusters.
func (p *page) heading(words string) {
	p.gap()
	p.add(p.paint(bold, "== "+words), "\n## "+inline(words))
}

// line adds one line. One that is indented is an item of a list.
func (p *page) line(format string, args ...any) {
	line, mark := fmt.Sprintf(format, args...), "\n"
	if strings.HasPrefix(line, " ") {
		mark = "- "
	}
	p.add(text.Line(line), mark+inline(line))
}

// entry adds a line that starts with a name in bold.
func (p *page) entry(name, rest string) {
	p.add(p.paint(bold, name)+text.Line(rest), "\n"+inline(name+rest))
}

// item adds a labelled item to a list.
func (p *page) item(s style, label, words string) {
	p.add("  "+p.paint(s, fmt.Sprintf("%-*s", itemLabelWidth, label))+"  "+text.Line(words), "- **"+label+"** "+inline(words))
}

// detail adds a line below an item.
func (p *page) detail(words string) {
	p.add(strings.Repeat(" ", itemLabelWidth+6)+text.Line(words), "  - "+inline(words))
}

// gap sets what follows apart from whatever came before.
func (p *page) gap() {
	if len(p.blocks) > 0 && !p.markdown {
		p.blocks = append(p.blocks, "\n")
	}
}

// paragraph adds some lines, set apart.
func (p *page) paragraph(lines string) {
	p.gap()
	for line := range strings.SplitSeq(lines, "\n") {
		p.line("%s", line)
	}
}

// table adds rows in columns, each after the indent.
func (p *page) table(indent string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	var aligned strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(w, text.Line(cell), "\t")
		}
		fmt.Fprintln(w)
	}
	w.Flush()
	var lines []string
	for line := range strings.Lines(aligned.String()) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	p.add(indent+strings.Join(lines, "\n"+indent), codeBlock(lines))
}
