package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"
)

// newFleetFlags are kubectl's flags, with a --context that takes several.
func newFleetFlags(cmd *cobra.Command) *kubeFlags {
	k := newKubeFlags(cmd)
	flag := cmd.Flags().Lookup(clientcmd.FlagContext)
	flag.Value = contextsValue{flag.Value, &k.contexts}
	flag.Usage = "the kubeconfig context, or several, repeated or with commas; kubectl's other flags work too"
	return k
}

// A contextsValue remembers every value that it is set to.
type contextsValue struct {
	pflag.Value
	all *[]string
}

func (v contextsValue) Set(value string) error {
	*v.all = append(*v.all, value)
	return v.Value.Set(value)
}

// several returns the contexts in the order given, or nil if there is only one.
func (k *kubeFlags) several() ([]string, error) {
	if len(k.contexts) == 0 || len(k.contexts) == 1 && !strings.Contains(k.contexts[0], ",") {
		return nil, nil
	}
	config, err := k.rules.Load()
	if err != nil {
		return nil, fmt.Errorf("reading the clusters' kubeconfig: %w", err)
	}
	names, err := splitContexts(k.contexts, slices.Collect(maps.Keys(config.Contexts)))
	switch {
	case err != nil:
		return nil, err
	case len(names) == 1:
		k.overrides.CurrentContext = names[0]
		return nil, nil
	case k.overrides.ClusterInfo.Server != "" || k.overrides.Context.Cluster != "":
		return nil, errors.New("--server and --cluster name one cluster, so they do not go with several contexts")
	}
	return names, nil
}

// splitContexts splits values at commas, but not within the name of a known context.
func splitContexts(values, known []string) (names []string, _ error) {
	for _, value := range values {
		for parts := strings.Split(value, ","); len(parts) > 0; {
			n := len(parts)
			for n > 0 && !slices.Contains(known, strings.Join(parts[:n], ",")) {
				n--
			}
			if n == 0 {
				return nil, fmt.Errorf("--context: the kubeconfig has no context %q", parts[0])
			}
			if name := strings.Join(parts[:n], ","); !slices.Contains(names, name) {
				names = append(names, name)
			}
			parts = parts[n:]
		}
	}
	return names, nil
}
