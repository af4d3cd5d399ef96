package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/cluster"
)

func (a *app) plan() *cobra.Command {
	var (
		files    []string
		exitCode bool
	)
	cmd := &cobra.Command{
		Use:   "plan [-f FILE]",
		Short: "Show what would change in a cluster, checked against it",
		Long: `Show what apply would do for the exports of the files, given the cluster's
requirements too. Without files, show what the controller would do. It changes
nothing, and exits 1 if a requirement cannot be met or an export is held.`,
		Example: "  crdpm plan -f apis/",
		Args:    arguments(),
	}
	filesFlag(cmd, &files, objectsHelp)
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit 1 if there is anything to do, too")
	output, kube := outputFlag(cmd), newKubeFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := a.connect(cmd.Context(), kube, files, cluster.Options{})
		if err != nil {
			return err
		}
		if export := c.controlled(); export != "" {
			a.note("A CrdExtension in the cluster manages %s: this is what the controller would do once the files are applied with kubectl.", export)
		}
		plan, err := c.Plan(cmd.Context(), c.objects())
		if err != nil {
			return err
		}
		if err := report(a.stdout, *output, plan, tellPlan("%s to take.")); err != nil {
			return err
		}
		return answer(plan.OK() && (!exitCode || len(plan.Steps) == 0))
	}
	return cmd
}

// tellPlan ends with the closing, into which it puts the number of steps.
func tellPlan(closing string) func(*page, *cluster.Plan) {
	return func(p *page, plan *cluster.Plan) {
		for _, selection := range plan.Selected {
			tellSelection(p, plan, selection)
		}
		tellFindings(p, plan)
		tellConflicts(p, &plan.Answer)
		if p.gap(); len(plan.Steps) == 0 {
			p.line("Nothing to do.")
		} else {
			p.line(closing, text.Count(len(plan.Steps), "step"))
		}
	}
}

func tellSelection(p *page, plan *cluster.Plan, selection cluster.Selection) {
	p.gap()
	from, moves := plan.Status.Installed(selection.Export), false
	for _, hop := range plan.Hops() {
		if hop[0].Export != selection.Export {
			continue
		}
		switch to := hop[0].ID; {
		case from.IsZero():
			p.line("%s: install %s", selection.Export, to)
		case from == to:
			p.line("%s: repair %s", selection.Export, to)
		default:
			p.line("%s: %s -> %s", selection.Export, from, to)
		}
		for _, step := range hop {
			p.line("  %-6s  %s%s", strings.ToLower(string(step.Action)), step.CRD, stepRemark(step))
			tellChangesOfCRD(p, "    ", step.Changes, false)
		}
		from, moves = hop[0].ID, true
	}
	if !moves {
		p.line("%s: %s", selection.Export, selection.AsInstalled())
	}
	for _, r := range plan.Retained {
		if r.Export == selection.Export {
			p.line("  %s is retained from %s", r.CRD, r.ID)
		}
	}
}

func stepRemark(step cluster.Step) string {
	if len(step.KeptVersions) == 0 {
		return ""
	}
	return fmt.Sprintf(" (keeps %s, not served)", strings.Join(step.KeptVersions, ", "))
}

func tellFindings(p *page, plan *cluster.Plan) {
	heading := ""
	for _, f := range plan.Findings {
		if release := fmt.Sprintf("Found in %s %s (%s):", f.Export, f.Version, f.Channel); release != heading {
			heading = release
			p.paragraph(heading)
		}
		p.line("  %s: %s", f.Type, f.Message)
	}
}
