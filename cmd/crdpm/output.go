package main

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/internal/text/plainjson"
)

// A format is how a result is told.
type format string

const (
	formatText     format = "text"
	formatJSON     format = "json"
	formatMarkdown format = "markdown"
)

func outputFlag(cmd *cobra.Command, more ...format) *format {
	f := formatText
	cmd.Flags().VarP(choice[format]{&f, append([]format{formatText, formatJSON}, more...)}, "output", "o", "the form of the result")
	return &f
}

// report writes a result as JSON, or as the text that tell makes of it.
func report[T any](w io.Writer, f format, result T, tell func(*page, T)) error {
	if f == formatJSON {
		return plainjson.Print(w, result)
	}
	p := page{colour: wantsColour(w)}
	tell(&p, result)
	_, err := p.buffer.WriteTo(w)
	return err
}

// A page is text for a terminal. Nothing put on it can steer the terminal.
type page struct {
	buffer bytes.Buffer
	colour bool
}

// A style is the parameter of an ANSI graphics sequence.
type style string

const (
	bold   style = "1"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

// styled starts a line with words in a style.
func (p *page) styled(s style, words string) {
	words = text.Line(words)
	if p.colour {
		words = "\x1b[" + string(s) + "m" + words + "\x1b[0m"
	}
	p.buffer.WriteString(words)
}

// line adds one line.
func (p *page) line(format string, args ...any) {
	p.buffer.WriteString(text.Line(fmt.Sprintf(format, args...)) + "\n")
}

// gap sets what follows apart from whatever came before.
func (p *page) gap() {
	if p.buffer.Len() > 0 {
		p.buffer.WriteByte('\n')
	}
}

// paragraph adds some lines, set apart.
func (p *page) paragraph(lines string) {
	p.gap()
	p.buffer.WriteString(text.Lines(lines) + "\n")
}

// table adds rows in columns, each after the indent.
func (p *page) table(indent string, rows [][]string) {
	var aligned strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(w, text.Line(cell), "\t")
		}
		fmt.Fprintln(w)
	}
	w.Flush()
	for line := range strings.Lines(aligned.String()) {
		p.buffer.WriteString(indent + strings.TrimRight(line, " \n") + "\n")
	}
}

// note tells progress or a warning.
func (a *app) note(format string, args ...any) {
	fmt.Fprintln(a.stderr, text.Line(fmt.Sprintf(format, args...)))
}

// writeManifests prints objects as YAML for kubectl, without their empty status.
func writeManifests(w io.Writer, objects ...runtime.Object) error {
	documents := make([][]byte, len(objects))
	for i, object := range objects {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		if err != nil {
			return err
		}
		delete(content, "status")
		if documents[i], err = yaml.Marshal(content); err != nil {
			return err
		}
	}
	return writeDocuments(w, documents)
}

// writeDocuments starts each with a separator, so that outputs can be joined.
func writeDocuments(w io.Writer, documents [][]byte) error {
	for _, document := range documents {
		if _, err := fmt.Fprintf(w, "---\n%s", document); err != nil {
			return err
		}
	}
	return nil
}

// shortDigest is enough of a digest to tell it from others.
func shortDigest(digest string) string { return digest[:min(len(digest), len("sha256:")+12)] }
