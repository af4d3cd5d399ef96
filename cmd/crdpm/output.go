package main

import (
	"fmt"
	"io"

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

func outputFlag(cmd *cobra.Command) *format {
	f := new(format)
	formatFlag(cmd, f)
	return f
}

func formatFlag(cmd *cobra.Command, f *format, more ...format) {
	*f = formatText
	cmd.Flags().VarP(choice[format]{f, append([]format{formatText, formatJSON}, more...)}, "output", "o", "the form of the result")
}

// report writes a result as JSON, or as the page that tell makes of it.
func report[T any](w io.Writer, f format, result T, tell func(*page, T)) error {
	return reportAs(w, view{format: f}, result, tell)
}

// A view is how, and how fully, a result that can be long is told.
type view struct {
	format format
	all    bool
}

func viewFlags(cmd *cobra.Command) *view {
	v := &view{}
	formatFlag(cmd, &v.format, formatMarkdown)
	cmd.Flags().BoolVar(&v.all, "all", false, "list what is otherwise only counted, such as the safe changes")
	return v
}

// reportAs is report for a command with [viewFlags].
func reportAs[T any](w io.Writer, v view, result T, tell func(*page, T)) error {
	if v.format == formatJSON {
		return plainjson.Print(w, result)
	}
	p := page{markdown: v.format == formatMarkdown, colour: wantsColour(w), all: v.all}
	tell(&p, result)
	p.tellFolded()
	_, err := io.WriteString(w, p.String())
	return err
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
