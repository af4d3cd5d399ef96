package main

import (
	"crypto/x509"
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// registryFlags say, for every command, how registries are reached.
func (a *app) registryFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.BoolVar(&a.registry.Offline, "offline", false, "ask no source, and answer from the cache")
	flags.BoolVar(&a.registry.Access.PlainHTTP, "plain-http", false, "speak to registries without TLS")
	caFile := flags.String("ca-file", "", "PEM certificates to trust for sources, beside the system's")
	a.registry.Warn = func(message string) { a.note("Warning: %s.", message) }
	root.PersistentPreRunE = func(*cobra.Command, []string) (err error) {
		if err := a.readTerms(); err != nil || *caFile == "" {
			return err
		}
		if a.registry.Access.CA, err = os.ReadFile(*caFile); err != nil {
			return fmt.Errorf("--ca-file: %w", err)
		}
		if !x509.NewCertPool().AppendCertsFromPEM(a.registry.Access.CA) {
			return fmt.Errorf("--ca-file: %s holds no PEM certificate", *caFile)
		}
		return nil
	}
}
