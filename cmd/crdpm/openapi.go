package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/natefinch/atomic"
	"github.com/spf13/cobra"

	"github.com/crdpm/crdpm/internal/catalog/openapi"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
)

type writtenFiles struct {
	Files []string `json:"files"`
}

func (a *app) openapi() *cobra.Command {
	channel, form := release.Standard, "openapi"
	cmd := &cobra.Command{
		Use:   "openapi PATH-OR-REF... --dir DIR",
		Short: "Write OpenAPI documents, or JSON Schemas for editors and kubeconform",
		Long: `Write an OpenAPI v3 document for each group and version, as apis/GROUP/VERSION.json,
or a JSON Schema for each kind and version, as GROUP/KIND_VERSION.json.`,
		Example: `  crdpm openapi oci://registry.example/apis/gateway-api:v1.2.0 --format jsonschema --dir schemas
  kubeconform -schema-location 'schemas/{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json' manifests/`,
		Args: oneOrMore("PATH-OR-REF"),
	}
	dir := cmd.Flags().String("dir", "", "the folder to write into")
	cmd.Flags().Var(choice[string]{&form, []string{"openapi", "jsonschema"}}, "format", "what to write")
	channelFlag(cmd, &channel, "the channel of references and APIExports")
	output := outputFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *dir == "" {
			return usageError(cmd, "--dir is missing")
		}
		var crds []bundle.CRD
		for _, source := range args {
			b, err := a.bundle(cmd.Context(), source, channel)
			if err != nil {
				return err
			}
			for _, c := range b.CRDs {
				if i := slices.IndexFunc(crds, func(other bundle.CRD) bool { return other.Name == c.Name }); i < 0 {
					crds = append(crds, c)
				} else if crd.Hash(crds[i].Spec) != crd.Hash(c.Spec) {
					return fmt.Errorf("%s has another %s than a source before it", source, c.Name)
				}
			}
		}
		build := openapi.Documents
		if form == "jsonschema" {
			build = openapi.JSONSchemas
		}
		files, err := build(crds)
		if err != nil {
			return err
		}
		result := writtenFiles{[]string{}}
		if err := a.delivery.writeFiles(func() error { return result.add(*dir, files) }); err != nil {
			return err
		}
		return report(a.stdout, *output, result, func(p *page, r writtenFiles) {
			for _, path := range r.Files {
				p.line("%s", path)
			}
		})
	}
	return cmd
}

func (w *writtenFiles) add(dir string, files []bundle.File) error {
	for _, file := range files {
		path := filepath.Join(dir, filepath.FromSlash(file.Name))
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := atomic.WriteFile(path, bytes.NewReader(file.Data)); err != nil {
			return err
		}
		if err := os.Chmod(path, 0o644); err != nil { // A new file would be its owner's alone.
			return err
		}
		w.Files = append(w.Files, path)
	}
	return nil
}
