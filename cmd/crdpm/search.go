package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/crdpm/crdpm/internal/text"
)

func (a *app) search() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "search [WORD]",
		Short: "List the projects that have a recipe",
		Long: `List the recipes whose name, API group or kind has a word in it. A recipe says
how to make releases of what a project publishes. It exits 1 if there is none.`,
		Example: "  crdpm search gateway",
		Args:    func(cmd *cobra.Command, args []string) error { return arguments()(cmd, args[min(len(args), 1):]) },
	}
	output := outputFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		result := searched{Recipes: []foundRecipe{}}
		for _, r := range a.recipes() {
			if r.Mentions(strings.Join(args, "")) {
				result.Recipes = append(result.Recipes, foundRecipe{r.Name, r.Source, append([]string{}, r.Groups...), r.Description})
			}
		}
		if err := report(a.stdout, *output, result, tellSearched); err != nil {
			return err
		}
		return answer(len(result.Recipes) > 0)
	}
	return cmd
}

type searched struct {
	Recipes []foundRecipe `json:"recipes"`
}

type foundRecipe struct {
	Name        string   `json:"name"`
	Source      string   `json:"source"`
	Groups      []string `json:"groups"`
	Description string   `json:"description,omitempty"`
}

func tellSearched(p *page, s searched) {
	if len(s.Recipes) == 0 {
		p.line("No recipe matches. `crdpm add` also takes the address of any Git repository or chart.")
		return
	}
	rows := [][]string{{"NAME", "GROUPS", "SOURCE"}}
	for _, r := range s.Recipes {
		rows = append(rows, []string{r.Name, text.List(r.Groups, 1), r.Source})
	}
	p.table("", rows)
}
