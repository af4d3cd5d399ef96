package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crdpm/crdpm/cmd/crdpm/internal/fleet"
	"github.com/crdpm/crdpm/internal/engine/audit"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/cluster"
)

func (a *app) audit() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "List a cluster's CRDs, whoever installed them, and their risks",
		Long: `List every CRD by API: who installed it, its release, the versions that are
served, stored and watched, and how many objects it has. Then the risks, each with
the command that mends it. It only gets and lists, and needs nothing installed.
It exits 1 if there is a risk.`,
		Example: "  crdpm audit --context production\n  crdpm audit --all-contexts",
		Args:    arguments(),
	}
	output, kube := outputFlag(cmd), newSurveyFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if f, err := a.fleet(kube, nil, cluster.Options{}); err != nil {
			return err
		} else if f != nil {
			return askAll(cmd.Context(), a, f, f.Audit, view{format: *output}, tellAudits, func(c fleet.Audited) bool { return !hasRisks(c) })
		}
		engine, err := kube.engine(cmd.Context(), cluster.Options{})
		if err != nil {
			return err
		}
		result, err := engine.Audit(cmd.Context())
		if err != nil {
			return err
		}
		if err := report(a.stdout, *output, result, tellAudit); err != nil {
			return err
		}
		if len(result.Risks) > 0 && kube.given() && *output == formatText {
			a.note("These commands go to the current context. Give them the flags that chose this cluster.")
		}
		return answer(len(result.Risks) == 0)
	}
	return cmd
}

func auditedCRDs(r *audit.Report) (crds []audit.Row) {
	for _, api := range r.APIs {
		crds = append(crds, api.CRDs...)
	}
	return crds
}

func tellAudit(p *page, r *audit.Report) {
	crds := len(auditedCRDs(r))
	if crds == 0 {
		p.line("The cluster has no CRDs.")
		return
	}
	rows := [][]string{{"API AND CRD", "INSTALLER", "RELEASE", "SERVED", "STORED", "WATCHED", "OBJECTS"}}
	for _, api := range r.APIs {
		rows = append(rows, append([]string{api.Name}, make([]string, len(rows[0])-1)...))
		for _, c := range api.CRDs {
			rows = append(rows, auditRow(api.Name, c))
		}
	}
	p.table("", rows)
	tellRisks(p, r)
	p.gap()
	colour, risks := green, "No risk"
	if len(r.Risks) > 0 {
		colour, risks = red, text.Count(len(r.Risks), "risk")
	}
	p.verdict(colour, fmt.Sprintf("%s found in %s of %s.", risks, text.Count(crds, "CRD"), text.Count(len(r.APIs), "API")))
}

// tellRisks tells first what could not be seen.
func tellRisks(p *page, r *audit.Report) {
	unknown := map[string][]string{}
	for _, c := range auditedCRDs(r) {
		if c.Unknown != "" {
			unknown[c.Unknown] = append(unknown[c.Unknown], c.CRD)
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(unknown)) {
		p.gap()
		p.line("The objects of %s are unknown: %s.", text.List(unknown[reason], 3), reason)
	}
	for _, gap := range r.Gaps {
		p.paragraph(gap)
	}
	for _, g := range r.Groups() {
		p.gap()
		p.entry(string(g.Type), "  "+text.List(g.CRDs, 3))
		p.line("  %s", g.Cause)
		p.line("    %s", g.Command)
	}
}

func auditRow(api string, c audit.Row) []string {
	versions := func(names []string) string { return cmp.Or(strings.Join(names, ","), "-") }
	watched, objects := "unknown", "unknown"
	if c.Watched != nil {
		names := slices.Clone(c.Watched)
		for _, name := range c.MaybeWatched {
			names = append(names, name+"?")
		}
		watched = versions(names)
	}
	if c.Objects != nil {
		objects = strconv.Itoa(*c.Objects)
	}
	return []string{"  " + strings.TrimSuffix(c.CRD, "."+api), c.Installer, cmp.Or(c.Release.String(), "-"), versions(c.Served), versions(c.Stored), watched, objects}
}
