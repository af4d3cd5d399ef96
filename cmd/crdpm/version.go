package main

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// stampedVersion is set by the linker, in archives and images.
var stampedVersion string

// A build is what this program knows of its own making.
type build struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// currentBuild falls back on what the go command recorded: the module's version
// for `go install`, and in a clone the tag or the commit, with +dirty for changes.
func currentBuild() build {
	b := build{Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		b.Version = info.Main.Version
	}
	b.Version = cmp.Or(stampedVersion, b.Version, "(devel)")
	return b
}

func (a *app) version() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version of crdpm itself",
		Long:    "Print the version of crdpm itself. It is (devel) where the build recorded none.",
		Example: "  crdpm version",
		Args:    arguments(),
	}
	output := outputFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		return report(a.stdout, *output, currentBuild(), func(p *page, b build) {
			p.line("crdpm %s (%s, %s)", b.Version, b.Go, b.Platform)
		})
	}
	return cmd
}
