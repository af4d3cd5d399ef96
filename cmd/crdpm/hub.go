package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/crdpm/crdpm/controller"
)

func (a *app) hub() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fleet",
		Short: "Add members to a hub, and see its rollouts",
		Long: `A hub is a cluster whose controller rolls the release of each APIDeployment over
other clusters, its members. These commands take the current context for the hub.`,
		Example: "  crdpm fleet status",
		Args:    arguments(),
		RunE:    func(cmd *cobra.Command, _ []string) error { return usageError(cmd, "give join or status") },
	}
	cmd.AddCommand(a.join(), a.fleetStatus())
	return cmd
}

func (a *app) join() *cobra.Command {
	var joining controller.Joining
	cmd := &cobra.Command{
		Use:   "join CONTEXT",
		Short: "Make a cluster a member of the hub",
		Long: `Give the hub a service account on the cluster of CONTEXT, with rights on
CrdExtensions only, and put its token into a Secret on the hub. Both clusters
must have crdpm installed. Joining again renews the token, and adds labels.`,
		Example: "  crdpm fleet join eu-1 --context hub --label ring=canary",
		Args:    arguments("CONTEXT"),
	}
	cmd.Flags().StringVar(&joining.Name, "name", "", "the member's name (default: CONTEXT)")
	cmd.Flags().StringToStringVarP(&joining.Labels, "label", "l", nil, "a `KEY=VALUE` for waves to select; repeatable")
	cmd.Flags().Lookup("label").DefValue = ""
	cmd.Flags().StringVar(&joining.Server, "member-server", "", "the `URL` at which the hub reaches the member (default: that of CONTEXT)")
	cmd.Flags().StringVar(&joining.MemberNamespace, "member-namespace", "", "the namespace of the member's controller (default "+controller.DefaultNamespace+")")
	output, kube := outputFlag(cmd), newKubeFlags(cmd)
	showNamespaceFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		joining.HubNamespace = kube.overrides.Context.Namespace
		if joining.Name == "" {
			joining.Name = args[0]
		}
		if err := joining.Validate(); err != nil {
			return usageError(cmd, "%w", err)
		}
		hub, _, err := kube.load()
		if err != nil {
			return err
		}
		// Flags such as --token are the hub's, and must not reach the member.
		member, _, err := configOf(clientcmd.NewNonInteractiveDeferredLoadingClientConfig(kube.rules, &clientcmd.ConfigOverrides{CurrentContext: args[0]}))
		if err != nil {
			return err
		}
		done, err := joining.Join(cmd.Context(), hub, member)
		if err != nil {
			return err
		}
		return report(a.stdout, *output, done, tellJoined)
	}
	return cmd
}

func tellJoined(p *page, done *controller.Joined) {
	var rows [][]string
	for _, object := range done.Member {
		rows = append(rows, []string{"member", object.Result, object.Kind, object.Name})
	}
	for _, object := range done.Hub {
		rows = append(rows, []string{"hub", object.Result, object.Kind, object.Name})
	}
	p.table("", rows)
	p.paragraph(fmt.Sprintf("%s is a member, at %s, with the labels %s.", done.Name, done.Server, labels.Set(done.Labels)))
}
