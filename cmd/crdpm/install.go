package main

import (
	"github.com/spf13/cobra"

	"github.com/crdpm/crdpm/controller"
)

func (a *app) install() *cobra.Command {
	var (
		deployment controller.Deployment
		export     bool
	)
	cmd := &cobra.Command{
		Use:     "install --export",
		Short:   "Print the manifests that run the controller in a cluster",
		Example: "  crdpm install --export --image registry.example/crdpm:v1 | kubectl apply --server-side -f -",
		Args:    arguments(),
	}
	cmd.Flags().BoolVar(&export, "export", false, "print the manifests; it reads no cluster")
	cmd.Flags().StringVar(&deployment.Image, "image", controller.DefaultImage, "the controller's image")
	cmd.Flags().StringVarP(&deployment.Namespace, "namespace", "n", controller.DefaultNamespace, "the controller's namespace")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !export {
			return usageError(cmd, "--export is missing: pipe its output to `kubectl apply --server-side -f -`")
		}
		return writeManifests(a.stdout, deployment.Manifests()...)
	}
	return cmd
}
