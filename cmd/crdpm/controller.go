package main

import (
	"log/slog"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crdpm/crdpm/controller"
	"github.com/crdpm/crdpm/internal/upstream/cloud"
)

func (a *app) controller() *cobra.Command {
	var opts controller.Options
	cmd := &cobra.Command{
		Use:   "controller",
		Short: "Run the controller, in a cluster or beside one",
		Long: `Keep the cluster's CRDs at the releases that its CrdExtensions and
APIRequirements call for. It opens no listener unless given an address.`,
		Example: "  KUBECONFIG=~/.kube/config crdpm controller",
		Args:    arguments(),
	}
	cmd.Flags().StringVar(&opts.HealthAddress, "health-address", "", "where to serve /healthz and /readyz")
	cmd.Flags().StringVar(&opts.MetricsAddress, "metrics-address", "", "where to serve /metrics")
	cmd.Flags().StringVar(&opts.WebhookURL, "webhook-url", "",
		"where the API server reaches the conversion webhook that serveOld needs, as https://HOST:PORT")
	cmd.Flags().StringVar(&opts.WebhookAddress, "webhook-address", "",
		"where that webhook listens (default: the URL's host and port); without a URL, it is reached through the Service crdpm")
	cmd.Flags().StringVar(&opts.OpenAPIAddress, "openapi-address", "",
		"where to serve the schemas of what is installed, as crdpm serve does; without a host, on loopback")
	openAPI := cmd.Flags().Bool("openapi", true, "serve them, given an address")
	cmd.Flags().BoolVar(&opts.LeaderElection, "leader-elect", false, "work only while holding the Lease in the controller's namespace")
	cmd.Flags().StringVar(&opts.BackupDir, "backup-dir", "", "a folder for backups (default: Secrets in the controller's namespace)")
	opts.Drain = drainFlag(cmd)
	var cloudName string
	cloudFlag(cmd, &cloudName)
	kube := newKubeFlags(cmd)
	showNamespaceFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config, _, err := kube.load()
		if err != nil {
			return err
		}
		if !*openAPI {
			opts.OpenAPIAddress = ""
		}
		opts.Namespace = kube.overrides.Context.Namespace
		opts.Access = a.registry.Access
		opts.Offline = a.registry.Offline
		opts.CacheDir = a.registry.CacheDir
		opts.Logger = logr.FromSlogHandler(slog.NewJSONHandler(a.stderr, nil))
		log.SetLogger(opts.Logger)
		klog.SetLogger(opts.Logger)
		if cloudName != "" {
			if opts.Access.Identity, err = cloud.New(cloudName, func(message string) { opts.Logger.Info(message) }); err != nil {
				return err
			}
		}
		return controller.Run(cmd.Context(), config, opts)
	}
	return cmd
}

func cloudFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().Var(choice[string]{name, []string{"aws", "gcp", "azure"}}, "cloud-identity",
		"use the identity that EKS, GKE or AKS gives the controller's pod, at that cloud's registries")
}
