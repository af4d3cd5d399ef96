package main

import (
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// completionScript stands in for cobra's command, which answers an unknown shell with help for that shell to run.
func (a *app) completionScript() *cobra.Command {
	writers := map[string]func(*cobra.Command, io.Writer) error{
		"bash":       func(root *cobra.Command, w io.Writer) error { return root.GenBashCompletionV2(w, true) },
		"fish":       func(root *cobra.Command, w io.Writer) error { return root.GenFishCompletion(w, true) },
		"powershell": (*cobra.Command).GenPowerShellCompletionWithDesc,
		"zsh":        (*cobra.Command).GenZshCompletion,
	}
	shells := slices.Sorted(maps.Keys(writers))
	return &cobra.Command{
		Use:       "completion SHELL",
		Short:     "Print the script by which a shell completes crdpm's arguments",
		Long:      "SHELL is bash, fish, powershell or zsh. Have its start-up file load the script.",
		Example:   "  source <(crdpm completion bash)",
		Args:      arguments("SHELL"),
		ValidArgs: shells,
		RunE: func(cmd *cobra.Command, args []string) error {
			write, known := writers[args[0]]
			if !known {
				return usageError(cmd, "unknown shell %q: want one of %s", args[0], strings.Join(shells, ", "))
			}
			return write(cmd.Root(), a.stdout)
		},
	}
}
