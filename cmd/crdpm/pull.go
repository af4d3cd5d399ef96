package main

import (
	"github.com/spf13/cobra"

	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

func (a *app) pull() *cobra.Command {
	channel := release.Standard
	cmd := &cobra.Command{
		Use:     "pull REF[:VERSION]",
		Short:   "Print the manifests of a release as YAML",
		Long:    "Print the manifests of one channel of a release; without a version, of the newest.",
		Example: "  crdpm pull oci://registry.example/apis/gateway-api:v1.2.0 --channel experimental > crds.yaml",
		Args:    arguments("REF"),
	}
	channelFlag(cmd, &channel, "the channel to print")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if _, err := registry.ParseReference(args[0]); err != nil {
			return err
		}
		b, err := a.registry.Open(cmd.Context(), a.stdin, args[0], channel)
		if err != nil {
			return err
		}
		files, err := b.Files()
		if err != nil {
			return err
		}
		documents := make([][]byte, len(files))
		for i, file := range files {
			documents[i] = file.Data
		}
		return writeDocuments(a.stdout, documents)
	}
	return cmd
}
