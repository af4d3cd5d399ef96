package main

import (
	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/crdpm/crdpm/internal/manifest/kcp"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

func (a *app) pull() *cobra.Command {
	channel, form := release.Standard, "crd"
	cmd := &cobra.Command{
		Use:   "pull REF[:VERSION]",
		Short: "Print the manifests of a release as YAML",
		Long:  "Print the manifests of one channel of a release; without a version, of the newest.",
		Example: `  crdpm pull oci://registry.example/apis/gateway-api:v1.2.0 --channel experimental > crds.yaml
  crdpm pull oci://registry.example/apis/widgets --format kcp`,
		Args: arguments("REF"),
	}
	channelFlag(cmd, &channel, "the channel to print")
	cmd.Flags().Var(choice[string]{&form, []string{"crd", "kcp"}}, "format", "CRDs, or kcp's APIResourceSchemas with their APIExport")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		from, r, err := a.releaseOf(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		b, err := a.registry.Pull(cmd.Context(), r, channel)
		if err != nil {
			return err
		}
		if b = from.Terms.CRDs.Narrow(b); form == "kcp" {
			return a.writeForKCP(r, b)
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

func (a *app) writeForKCP(r *registry.Release, b *bundle.Bundle) error {
	var crds [][]byte
	for _, crd := range b.CRDs {
		crds = append(crds, crd.JSON)
	}
	schemas, export, warnings, err := kcp.FromCRDs(r.Export, r.Version.String(), crds)
	if err != nil {
		return err
	}
	if policies := b.Policies(); len(policies) > 0 {
		warnings = append(warnings, "kcp exports no admission policies, so this leaves out "+text.List(policies, 4))
	}
	for _, warning := range warnings {
		a.note("Warning: %s.", warning)
	}
	documents := make([][]byte, len(schemas)+1)
	for i, schema := range schemas {
		if documents[i], err = yaml.Marshal(schema); err != nil {
			return err
		}
	}
	if documents[len(schemas)], err = yaml.Marshal(export); err != nil {
		return err
	}
	return writeDocuments(a.stdout, documents)
}
