package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/internal/catalog/site"
	"github.com/crdpm/crdpm/pkg/release"
)

func (a *app) serve() *cobra.Command {
	var channel release.Channel
	cmd := &cobra.Command{
		Use:   "serve PATH-OR-REF...",
		Short: "Serve the schemas of exports to kubectl and to a browser",
		Long: `Serve discovery and OpenAPI v3 below /exports/NAME/VERSION/CHANNEL, and also at /
if there is only one release. A browser gets the releases, each kind's fields, and
the changes between any two. It serves the releases that there are when it starts.`,
		Example: `  crdpm serve oci://registry.example/apis/gateway-api:v1.2.0 &
  kubectl --server http://127.0.0.1:8484 explain httproute.spec.rules.timeouts`,
		Args: oneOrMore("PATH-OR-REF"),
	}
	address := cmd.Flags().String("listen", "127.0.0.1:8484", "the address; without a host it is on loopback")
	channelFlag(cmd, &channel, "serve only this channel")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		entries, err := a.catalog(cmd.Context(), args...)
		if err == nil {
			entries, err = inChannel(entries, channel)
		}
		if err != nil {
			return err
		}
		listener, err := site.Listen(cmd.Context(), *address)
		if err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
		fmt.Fprintf(a.stdout, "http://%s\n", listener.Addr())
		a.note("Serving until Ctrl-C. For kubectl: --server http://%s%s", listener.Addr(), entries.Of(entries[0].Export).Newest().Path())
		return site.New(site.Options{
			Catalog: func(context.Context) (catalog.Catalog, error) { return entries, nil },
			Warn:    func(err error) { a.note("Warning: %v", err) },
		}).Serve(cmd.Context(), listener)
	}
	return cmd
}
