// Crdpm-sandbox runs a Kubernetes API server, an OCI registry and crdpm's
// controller in one process, on loopback, to try crdpm without a cluster.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // a second signal kills
	if err := newCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "crdpm-sandbox:", err)
		os.Exit(2)
	}
}

func newCommand() *cobra.Command {
	var opts options
	cmd := &cobra.Command{
		Use:   "crdpm-sandbox",
		Short: "Run an API server, a registry and crdpm's controller on loopback",
		Long: `Run a Kubernetes API server, an OCI registry and crdpm's controller in one
process, on loopback, until Ctrl-C.

When they are ready, the kubeconfig's path and the registry's address are printed:

  kubeconfig: PATH
  registry: HOST:PORT

Each --member is a further API server with a controller of its own, and the
first is their hub. Before the above, each is printed as "member NAME: PATH",
a kubeconfig with the context NAME. Members need no crdpm fleet join.

The API server has CRDs and custom objects only, and every namespace exists.
So kubectl refuses the role that crdpm add prints, which is not needed here.
The registry asks for no credentials, and starts empty every time.`,
		Example: `  crdpm-sandbox --kubeconfig sandbox.kubeconfig --registry-port 5001

  # In another terminal:
  export KUBECONFIG=$PWD/sandbox.kubeconfig
  kubectl api-resources`,
		Args:          cobra.NoArgs,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return run(cmd.Context(), opts, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.cluster.Dir, "dir", "", "keep the cluster's objects in this `folder` between runs (default: a temporary one)")
	flags.StringVar(&opts.cluster.Kubeconfig, "kubeconfig", "",
		"write the kubeconfig to this `file`; another cluster's is never replaced (default: in --dir)")
	flags.IntVar(&opts.cluster.Port, "port", 0, "the API server's `port` (default: a free one)")
	flags.IntVar(&opts.registryPort, "registry-port", 0, "the registry's `port` (default: a free one)")
	flags.BoolVar(&opts.controller, "controller", true, "run the controller; crdpm's own CRDs are installed either way")
	flags.StringArrayVar(&opts.members, "member", nil, "start a member of a fleet, given as `NAME[,LABEL=VALUE]...`; repeatable, and never kept in --dir")
	flags.BoolVarP(&opts.verbose, "verbose", "v", false, "show the controller's log, not just its errors")
	return cmd
}
