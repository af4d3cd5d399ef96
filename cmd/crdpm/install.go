package main

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/crdpm/crdpm/controller"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/kinds"
)

func (a *app) install() *cobra.Command {
	var (
		deployment        controller.Deployment
		export, guardOnly bool
	)
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Deploy or upgrade the controller, or print its manifests",
		Long: `Deploy or upgrade the controller with its CRDs, its rights and the guard. The
flags say the whole of it, so repeat them when upgrading. Nothing is deleted.
With --guard-only it installs the guard and nothing else, which keeps accidents
away from the CRDs that apply manages.`,
		Example: `  crdpm install --image registry.example/crdpm:v1
  crdpm install --export | kubectl apply --server-side -f -
  crdpm install --guard-only`,
		Args: arguments(),
	}
	cmd.Flags().StringVar(&deployment.Image, "image", controller.DefaultImage, "the controller's image")
	cmd.Flags().Int32Var(&deployment.Replicas, "replicas", controller.DefaultReplicas, "how many pods to run, of which one leads")
	cmd.Flags().StringVar(&deployment.BackupClaim, "backup-claim", "",
		"a PersistentVolumeClaim for backups, ReadWriteMany unless there is one replica (default: Secrets)")
	cmd.Flags().BoolVar(&deployment.PolicyRole, "policy-role", false, "let the controller write admission policies, as applyPolicies needs")
	openAPI := cmd.Flags().Bool("openapi", true,
		"have the controller serve the schemas of what is installed, on port 8484 of its pod's loopback")
	cmd.Flags().BoolVar(&deployment.NoGuard, "no-guard", false,
		"leave the guard out, as a server without admission policies needs of --export")
	cmd.Flags().BoolVar(&deployment.NoFSGroup, "no-fs-group", false,
		"name no group for the volume of --backup-claim, as OpenShift needs of --export")
	cloudFlag(cmd, &deployment.CloudIdentity)
	ofController := []string{clientcmd.FlagNamespace}
	cmd.Flags().VisitAll(func(f *pflag.Flag) { ofController = append(ofController, f.Name) })
	cmd.Flags().BoolVar(&export, "export", false, "only print the manifests; it reads no cluster")
	cmd.Flags().BoolVar(&guardOnly, "guard-only", false, "install only the guard: no controller, namespace or CRD")
	output, kube := outputFlag(cmd), newKubeFlags(cmd)
	showNamespaceFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		deployment.NoOpenAPI = !*openAPI
		deployment.Namespace = kube.overrides.Context.Namespace
		if guardOnly {
			if i := slices.IndexFunc(ofController, cmd.Flags().Changed); i >= 0 {
				return usageError(cmd, "--%s does not go with --guard-only, which installs no controller", ofController[i])
			}
			deployment = controller.Deployment{GuardOnly: true}
		}
		switch err := deployment.Validate(); {
		case err != nil:
			return usageError(cmd, "%w", err)
		case deployment.Replicas == 0 && !guardOnly:
			return usageError(cmd, "--replicas must be at least 1")
		case export && *output != formatText:
			return usageError(cmd, "--export prints YAML, and takes no -o")
		case export:
			return writeManifests(a.stdout, deployment.Manifests()...)
		}
		config, _, err := kube.load()
		if err != nil {
			return err
		}
		done, err := deployment.Install(cmd.Context(), config)
		if err != nil {
			return err
		}
		if err := report(a.stdout, *output, done, tellInstallation); err != nil {
			return err
		}
		return answer(done.OK())
	}
	return cmd
}

// showNamespaceFlag makes kubectl's -n name the controller's namespace, whichever the context has.
func showNamespaceFlag(cmd *cobra.Command) {
	flag := cmd.Flags().Lookup(clientcmd.FlagNamespace)
	flag.Hidden = false
	flag.Usage = "the controller's namespace (default " + controller.DefaultNamespace + ")"
}

func tellInstallation(p *page, done *controller.Installation) {
	if !done.OK() {
		p.all = true // The command has no --all to point to.
		p.verdict(verdictOn(done.Kinds, took))
		tellObstacles(p, done.Kinds)
		p.paragraph("The controller is left as it is.")
		return
	}
	rows := ownKindsRows(done.Kinds)
	for _, object := range done.Objects {
		rows = append(rows, []string{object.Result, object.Kind, object.Name})
	}
	p.table("", rows)
	p.gap()
	if done.GuardMessage != "" {
		p.line("Warning: %s.", done.GuardMessage)
	}
	if done.Kinds == nil {
		p.line("The guard protects each CRD that `crdpm apply` manages, unless its CrdExtension has `guard: false`.")
	} else {
		p.line("To wait for %s to run: kubectl rollout status -n %s deployment/crdpm", done.Image, done.Namespace)
	}
}

func ownKindsRows(synced *plan.Plan) (rows [][]string) {
	if synced == nil {
		return nil
	}
	for _, crd := range kinds.InCluster() {
		result := "unchanged"
		for _, step := range synced.Steps {
			if step.CRD == crd.Name && step.Action == plan.Create {
				result = "created"
			} else if step.CRD == crd.Name {
				result = "configured"
			}
		}
		rows = append(rows, []string{result, "CustomResourceDefinition", crd.Name})
	}
	return rows
}
