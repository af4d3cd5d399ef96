package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/internal/catalog/explain"
	"github.com/crdpm/crdpm/pkg/release"
)

func (a *app) explain() *cobra.Command {
	var (
		q       explain.Question
		channel release.Channel
	)
	cmd := &cobra.Command{
		Use:   "explain PATH-OR-REF KIND[.PATH]",
		Short: "Describe a kind or a field, with the releases that have it",
		Long: `Describe a kind or a field as kubectl explain does, and tell since which release
and in which channel it exists, when it went away, and its feature gate. If the
release lacks it, the nearest one that has it is shown.`,
		Example: "  crdpm explain oci://registry.example/apis/gateway-api httproute.spec.rules.timeouts",
		Args:    arguments("PATH-OR-REF", "KIND"),
	}
	channelFlag(cmd, &channel, "the channel to describe (default: standard, if there is one)")
	cmd.Flags().StringVar(&q.APIVersion, "api-version", "", "the API version (default: the most mature that has the field)")
	cmd.Flags().BoolVar(&q.Recursive, "recursive", false, "list the fields at every depth, without their descriptions")
	output := outputFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		from, err := a.open(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		entries, others, err := from.Subject(cmd.Context())
		if err != nil {
			return err
		}
		named, err := catalog.New(entries...)
		if err != nil {
			return err
		}
		if q.History, err = catalog.New(append(entries, others...)...); err != nil {
			return err
		}
		q.Subject = args[1]
		if named, err = inChannel(named, channel); err != nil {
			return err
		}
		q.Entry = q.History.Find(named[0].Export, named.Newest().ID)
		result, err := explain.Explain(cmd.Context(), q)
		if err != nil {
			return err
		}
		return report(a.stdout, *output, result, func(p *page, e *explain.Explanation) { tellField(p, e, &q) })
	}
	return cmd
}

func tellField(p *page, e *explain.Explanation, q *explain.Question) {
	rows := [][]string{{"KIND:", e.Kind}, {"VERSION:", e.APIVersion}}
	if e.Deprecated {
		rows[1][1] += " (deprecated)"
	}
	add := func(label, value string) {
		if value != "" {
			rows = append(rows, []string{label, value})
		}
	}
	if len(e.Path) > 0 {
		add("FIELD:", e.Path.String()+typeAndNeed(e.Field))
	}
	// Plain manifests have no release to speak of.
	if e.Version != release.NewVersion(0, 0, 0) {
		shown := fmt.Sprintf("%s %s", e.Export, e.ID)
		if e.Elsewhere {
			shown += fmt.Sprintf(", since %s does not have it", q.Entry.ID)
		}
		add("RELEASE:", shown)
		add("HISTORY:", e.History.String())
	}
	add("GATE:", e.Gate)
	add("DEFAULT:", string(e.Default))
	if e.Enum != nil {
		add("ONE OF:", strings.Trim(fmt.Sprintf("%s", e.Enum), "[]"))
	}
	label := "CHECKS:"
	for _, constraint := range e.Constraints {
		add(label, constraint)
		label = ""
	}
	p.table("", rows)

	if e.Description != "" {
		p.paragraph("DESCRIPTION:\n" + indented("    ", e.Description))
	}
	if len(e.Fields) > 0 {
		p.paragraph("FIELDS:")
		tellFields(p, "  ", e.Field, q.Recursive)
	}
}

func tellFields(p *page, indent string, parent *explain.Field, recursive bool) {
	for i, f := range parent.Fields {
		if i > 0 && !recursive {
			p.gap()
		}
		if news := f.News(parent); news != "" {
			p.entry(indent+f.Name, typeAndNeed(f)+"  ["+news+"]")
		} else {
			p.entry(indent+f.Name, typeAndNeed(f))
		}
		if recursive {
			tellFields(p, indent+"  ", f, true)
			continue
		}
		for line := range strings.Lines(indented(indent+"  ", f.Description)) {
			p.line("%s", strings.TrimSuffix(line, "\n"))
		}
	}
}

func typeAndNeed(f *explain.Field) string {
	switch {
	case f.Absent:
		return " (not here)"
	case f.Required:
		return " <" + f.Type + "> -required-"
	default:
		return " <" + f.Type + ">"
	}
}

// indented also folds lines to fit 100 columns.
func indented(indent, text string) string {
	var lines []string
	for line := range strings.Lines(strings.ReplaceAll(strings.TrimSpace(text), "\t", "  ")) {
		line = strings.TrimRight(indent+line, " \r\n")
		for len(line) > 100 {
			cut := strings.LastIndexByte(line[:100], ' ')
			if cut < 50 {
				break
			}
			lines = append(lines, line[:cut])
			line = indent + line[cut+1:]
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
