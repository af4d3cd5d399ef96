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
if it starts with only one release. A browser gets each kind's fields, a search of
them all, and the changes between any two releases. Of a recipe, a Git repository or
a chart it starts with one release, and reads the others when they are asked for.`,
		Example: `  crdpm serve oci://registry.example/apis/gateway-api:v1.2.0 &
  kubectl --server http://127.0.0.1:8484 explain httproute.spec.rules.timeouts`,
		Args: oneOrMore("PATH-OR-REF"),
	}
	address := cmd.Flags().String("listen", "127.0.0.1:8484", "the address; without a host it is on loopback")
	channelFlag(cmd, &channel, "serve only this channel")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		entries, unread, err := a.catalog(cmd.Context(), channel, args)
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
			Unread:  unread,
			Warn:    func(err error) { a.note("Warning: %v", err) },
		}).Serve(cmd.Context(), listener)
	}
	return cmd
}

// catalog returns every candidate that some references and paths name, in one channel unless that is empty.
func (a *app) catalog(ctx context.Context, channel release.Channel, names []string) (_ catalog.Catalog, unread []catalog.Unread, _ error) {
	var entries []*catalog.Entry
	for _, name := range names {
		s, err := a.open(ctx, name)
		if err != nil {
			return nil, nil, err
		}
		read, later, err := s.Entries(ctx)
		if err != nil {
			return nil, nil, err
		}
		entries = append(entries, read...)
		for _, u := range later {
			unread = append(unread, catalog.Unread{Export: u.Export, Version: u.Version, Read: func(ctx context.Context) ([]*catalog.Entry, error) {
				all, err := u.Read(ctx)
				return catalog.Catalog(all).Where(func(e *catalog.Entry) bool { return channel == "" || e.Channel == channel }), err
			}})
		}
	}
	all, err := catalog.New(entries...)
	if err == nil {
		all, err = inChannel(all, channel)
	}
	return all, unread, err
}
