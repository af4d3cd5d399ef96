package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

type explanation struct {
	*solver.Account
	Unsatisfied []plan.Unsatisfied `json:"unsatisfied"`
	Held        []plan.Held        `json:"held"`
	// NotFetched counts the releases that are not among the candidates, since the answer did not need them.
	NotFetched int `json:"notFetched,omitempty"`
	// Clients is nil without a cluster.
	Clients *plan.Clients `json:"clients,omitempty"`
}

func (a *app) why() *cobra.Command {
	var (
		files     []string
		inCluster bool
	)
	cmd := &cobra.Command{
		Use:   "why EXPORT [-f FILE]",
		Short: "Show why a release is selected, and who rules out the others",
		Long: `Show why an export is at its release and not a higher or a lower one, with a grid
of releases against requirements. It goes by the cluster, as plan does. Given
files, it goes by those alone, as solve does, unless --live adds the cluster.`,
		Example: `  crdpm why gateway-api
  crdpm why gateway-api -f apis/ --installed gateway-api=v1.1.0/experimental`,
		Args: arguments("EXPORT"),
	}
	filesFlag(cmd, &files, objectsHelp)
	cmd.Flags().BoolVar(&inCluster, "live", false, "judge the files against the cluster; --context, --server and the like imply it")
	assumed, output, kube := newAssumptionFlags(cmd), outputFlag(cmd), newKubeFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var (
			result  *plan.Answer
			clients *plan.Clients
		)
		switch changed := cmd.Flags().Changed; {
		case len(files) > 0 && !inCluster && !kube.given():
			result, err = assumed.solve(cmd, a, files, args[0])
		case changed("installed") || changed("kube-version"):
			err = usageError(cmd, "--installed and --kube-version stand in for a cluster: use them with -f alone")
		default:
			result, clients, err = a.answerInCluster(cmd, kube, files, args[0])
		}
		if err != nil {
			return err
		}
		account, err := result.Why(args[0])
		if err != nil {
			return err
		}
		return report(a.stdout, *output, explanationOf(account, result, clients), tellExplanation)
	}
	return cmd
}

func (a *app) answerInCluster(cmd *cobra.Command, kube *kubeFlags, files []string, export string) (*plan.Answer, *plan.Clients, error) {
	c, err := a.connect(cmd.Context(), kube, files, cluster.Options{})
	if err != nil {
		return nil, nil, err
	}
	objects := c.Objects()
	objects.Focus, objects.Explained = []string{export}, export
	var p *cluster.Plan
	if a.metered(cmd.Context(), func(ctx context.Context) { p, err = c.Plan(ctx, objects) }); err != nil {
		return nil, nil, err
	}
	own := &plan.Status{Live: p.Status.Live, Exports: plan.Only(p.Status.Exports, func(x plan.ExportStatus) bool { return x.Export == export })}
	c.FindClients(cmd.Context(), own)
	return &p.Answer, own.Clients, nil
}

func explanationOf(account *solver.Account, result *plan.Answer, clients *plan.Clients) explanation {
	return explanation{
		Account:    account,
		Clients:    clients,
		NotFetched: result.Unread[account.Export],
		Unsatisfied: plan.Only(result.Unsatisfied, func(u plan.Unsatisfied) bool {
			return slices.ContainsFunc(account.Rows, func(row solver.Row) bool { return row.Name == u.Requirement })
		}),
		Held: plan.Only(result.Held, func(h plan.Held) bool { return h.Export == account.Export }),
	}
}

const (
	pageWidth  = 100
	labelWidth = 28
	cellWidth  = 3
)

// legend explains each mark of the grid.
const legend = `Each column is a release, with its version read downward: * is a pre-release, and ^ is selected.
In a row, . allows the release, x rules it out, and o would, but that row cannot be satisfied.`

func tellExplanation(p *page, e explanation) {
	switch {
	case !e.Selected.IsZero():
		p.line("%s: %s is selected", e.Export, e.Selected)
	case len(e.Reasons) > 0 && e.Reasons[0].From.IsZero():
		p.line("%s: an unknown release is installed", e.Export)
	default:
		p.line("%s: nothing is selected", e.Export)
	}
	p.gap()
	width := 0
	for _, r := range e.Reasons {
		width = max(width, len(r.Releases()))
	}
	for _, r := range e.Reasons {
		label := r.Releases()
		for _, line := range wrap(r.Message, pageWidth-width-4) {
			p.line("  %-*s  %s", width, label, line)
			label = ""
		}
	}

	for _, channel := range release.Channels() {
		candidates := plan.Only(e.Candidates, func(id release.ID) bool { return id.Channel == channel })
		for some := range slices.Chunk(candidates, (pageWidth-labelWidth)/cellWidth) {
			tellGrid(p, e.Account, some)
		}
	}
	p.paragraph(legend)
	if e.NotFetched > 0 {
		p.line("This leaves out %s that crdpm had no need to fetch. `crdpm versions` fetches all.", text.Count(e.NotFetched, "release"))
	}
	tellClients(p, e.Clients)
	for _, note := range notesOnClients(e.Clients) {
		p.paragraph(wrapLines(note))
	}
	for _, held := range e.Held {
		p.paragraph(wrapLines(held.Message))
	}
	for _, unsatisfied := range e.Unsatisfied {
		p.paragraph(wrapLines(unsatisfied.Message))
	}
}

// tellGrid has a column for each candidate, headed by its numbers from top to bottom.
func tellGrid(p *page, a *solver.Account, candidates []release.ID) {
	row := func(label string, cell func(release.ID) string) {
		label = text.Clip(label, labelWidth-1)
		line := label + strings.Repeat(" ", labelWidth-len([]rune(label)))
		for _, id := range candidates {
			line += fmt.Sprintf("%*s", cellWidth, cell(id))
		}
		p.line("%s", strings.TrimRight(line, " "))
	}
	p.gap()
	for part, name := range []string{fmt.Sprintf("%-*s", labelWidth-6, candidates[0].Channel) + "major", "minor", "patch"} {
		row(fmt.Sprintf("%*s", labelWidth-1, name), func(id release.ID) string {
			numbers := strings.FieldsFunc(id.Version.String(), func(r rune) bool { return strings.ContainsRune("v.-+", r) })
			if part == 2 && id.Version.IsPrerelease() {
				return numbers[part] + "*"
			}
			return numbers[part]
		})
	}
	for _, r := range a.Rows {
		row(r.Name, func(id release.ID) string {
			switch {
			case !slices.Contains(r.RulesOut, id):
				return "."
			case r.LeftOut:
				return "o"
			default:
				return "x"
			}
		})
	}
	if slices.Contains(candidates, a.Selected) {
		row("", func(id release.ID) string {
			if id == a.Selected {
				return "^"
			}
			return ""
		})
	}
}

// wrap breaks a line between words.
func wrap(line string, width int) []string {
	return strings.Split(wordwrap.WrapString(strings.TrimSpace(line), uint(max(width, 0))), "\n")
}

func wrapLines(message string) string {
	lines := strings.Split(message, "\n")
	for i, line := range lines {
		if indent := line[:len(line)-len(strings.TrimLeft(line, " "))]; len(line) > pageWidth {
			lines[i] = indent + strings.Join(wrap(line, pageWidth-len(indent)-4), "\n    "+indent)
		}
	}
	return strings.Join(lines, "\n")
}
