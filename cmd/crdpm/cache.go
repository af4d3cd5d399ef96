package main

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/crdpm/crdpm/registry"
)

func (a *app) cache() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cache",
		Short: "Show or prune what is kept from registries",
		Long: `Show what the cache holds of each repository. It is what --offline answers from,
and how a tag that has moved is noticed. $CRDPM_CACHE_DIR moves it.`,
		Example: "  crdpm cache",
		Args:    arguments(),
	}
	output := outputFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error { return a.reportCache(*output) }
	cmd.AddCommand(a.prune())
	return cmd
}

func (a *app) prune() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prune [REF]...",
		Short: "Free the cache's space, or forget repositories",
		Long: `Remove all summaries, layers and copies of live CRDs, but remember the digest that
each tag was first seen with. Given repositories, or --all, forget everything
about them.`,
		Example: "  crdpm cache prune oci://registry.example/apis/widgets",
	}
	all, output := cmd.Flags().Bool("all", false, "forget every repository"), outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		refs := make([]string, len(args))
		for i, arg := range args {
			spec, _, err := a.opener().Spec(arg, "")
			if err != nil {
				return err
			}
			refs[i] = spec.Source
		}
		switch {
		case *all && len(refs) > 0:
			return usageError(cmd, "give either --all or repositories")
		case *all || len(refs) > 0:
			err = a.registry.Forget(refs...)
		default:
			err = a.registry.PruneCache()
		}
		if err != nil {
			return err
		}
		return a.reportCache(*output)
	}
	return cmd
}

func (a *app) reportCache(output format) error {
	usage, err := a.registry.CacheUsage()
	if err != nil {
		return err
	}
	return report(a.stdout, output, usage, tellCache)
}

func tellCache(p *page, usage *registry.CacheUsage) {
	if len(usage.Repositories) == 0 {
		p.line("%s is empty.", usage.Path)
		return
	}
	rows := [][]string{{"REPOSITORY", "TAGS", "SUMMARIES", "LAYERS", "SIZE"}}
	for _, r := range usage.Repositories {
		rows = append(rows, []string{
			r.Reference,
			strconv.Itoa(r.Tags),
			strconv.Itoa(r.Releases),
			strconv.Itoa(r.Layers),
			megabytes(r.Bytes),
		})
	}
	p.table("", rows)
	p.gap()
	p.line("%s takes %s.", usage.Path, megabytes(usage.Bytes))
}

func megabytes(bytes int64) string { return fmt.Sprintf("%.1f MB", float64(bytes)/1e6) }
