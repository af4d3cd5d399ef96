package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	// Kubeconfigs may name an OIDC provider, as they may for kubectl.
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc"

	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
)

// A choice is a flag that takes one of a few words.
type choice[T ~string] struct {
	value *T
	among []T
}

func (c choice[T]) String() string { return string(*c.value) }

func (c choice[T]) Type() string { return strings.Join(c.words(), "|") }

func (c choice[T]) Set(word string) error {
	if !slices.Contains(c.among, T(word)) {
		return fmt.Errorf("want one of %s", strings.Join(c.words(), ", "))
	}
	*c.value = T(word)
	return nil
}

func (c choice[T]) words() []string {
	words := make([]string, len(c.among))
	for i, word := range c.among {
		words[i] = string(word)
	}
	return words
}

func channelFlag(cmd *cobra.Command, channel *release.Channel, usage string, more ...release.Channel) {
	cmd.Flags().Var(choice[release.Channel]{channel, append(release.Channels(), more...)}, "channel", usage)
}

func filesFlag(cmd *cobra.Command, files *[]string, holding string) {
	cmd.Flags().StringArrayVarP(files, "filename", "f", nil, "a file, a folder or - with "+holding+"; repeatable")
}

func drainFlag(cmd *cobra.Command) *time.Duration {
	return cmd.Flags().Duration("drain", cluster.DefaultDrain,
		"how long a request in flight may still write; less than the default can lose such a write")
}

// kubeFlags are kubectl's flags for choosing a cluster.
type kubeFlags struct {
	rules     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides
	flags     *pflag.FlagSet
	// contexts are all values of --context, where it takes several.
	contexts    []string
	allContexts bool
}

func newKubeFlags(cmd *cobra.Command) *kubeFlags {
	k := &kubeFlags{rules: clientcmd.NewDefaultClientConfigLoadingRules()}
	k.rules.MigrationRules = nil
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	names.CurrentContext.Description = "the kubeconfig context; kubectl's other flags work too"
	names.ContextOverrideFlags.Namespace.Description = "the namespace of objects that name none"

	flags := pflag.NewFlagSet("kubectl", pflag.ContinueOnError)
	clientcmd.BindOverrideFlags(&k.overrides, flags, names)
	flags.VisitAll(func(f *pflag.Flag) { f.Hidden = f.Name != clientcmd.FlagContext })
	flags.Var(kubeconfigValue{k}, clientcmd.RecommendedConfigPathFlag, "the kubeconfig file (default $KUBECONFIG, or ~/.kube/config)")
	cmd.Flags().AddFlagSet(flags)
	k.flags = flags
	return k
}

// given reports whether any flag says which cluster to use, or how.
func (k *kubeFlags) given() (given bool) {
	k.flags.VisitAll(func(f *pflag.Flag) { given = given || f.Changed && f.Name != clientcmd.FlagNamespace })
	return given
}

// A kubeconfigValue is the flag --kubeconfig, through which completion finds the others.
type kubeconfigValue struct{ *kubeFlags }

func (v kubeconfigValue) String() string { return v.rules.ExplicitPath }

func (kubeconfigValue) Type() string { return "string" }

func (v kubeconfigValue) Set(path string) error {
	v.rules.ExplicitPath = path
	return nil
}

// load returns the cluster, and the namespace of objects that name none.
func (k *kubeFlags) load() (config *rest.Config, namespace string, err error) {
	return configOf(clientcmd.NewNonInteractiveDeferredLoadingClientConfig(k.rules, k.overridesFor(k.overrides.CurrentContext)))
}

func configOf(loader clientcmd.ClientConfig) (config *rest.Config, namespace string, err error) {
	if config, err = loader.ClientConfig(); clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("no cluster is configured: set KUBECONFIG, or pass --kubeconfig")
	} else if err != nil {
		return nil, "", fmt.Errorf("reading the cluster's kubeconfig: %w", err)
	}
	config.UserAgent = "crdpm"
	namespace, _, err = loader.Namespace()
	return config, namespace, err
}
