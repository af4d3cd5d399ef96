package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// newFleetFlags are kubectl's flags, with a --context that takes several.
func newFleetFlags(cmd *cobra.Command) *kubeFlags {
	k := newKubeFlags(cmd)
	flag := cmd.Flags().Lookup(clientcmd.FlagContext)
	flag.Value = contextsValue{flag.Value, &k.contexts}
	flag.Usage = "the kubeconfig context, or several, repeated or with commas; kubectl's other flags work too"
	return k
}

// newSurveyFlags are those of [newFleetFlags] and --all-contexts, for a command that changes nothing.
func newSurveyFlags(cmd *cobra.Command) *kubeFlags {
	k := newFleetFlags(cmd)
	cmd.Flags().BoolVar(&k.allContexts, "all-contexts", false, "ask the cluster of every context of the kubeconfig")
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

// several returns the contexts in the order given, and the kubeconfig that has them. It returns none if only one is named.
func (k *kubeFlags) several() (names []string, _ *clientcmdapi.Config, _ error) {
	if !k.allContexts && (len(k.contexts) == 0 || len(k.contexts) == 1 && !strings.Contains(k.contexts[0], ",")) {
		return nil, nil, nil
	}
	config, err := k.rules.Load()
	if err != nil {
		return nil, nil, fmt.Errorf("reading the clusters' kubeconfig: %w", err)
	}
	if names = slices.Sorted(maps.Keys(config.Contexts)); k.allContexts {
		err = k.checkAll(names)
	} else {
		names, err = splitContexts(k.contexts, names)
	}
	switch {
	case err != nil:
		return nil, nil, err
	case len(names) == 1 && !k.allContexts:
		k.overrides.CurrentContext = names[0]
		return nil, nil, nil
	case k.overrides.ClusterInfo.Server != "" || k.overrides.Context.Cluster != "":
		return nil, nil, errors.New("--server and --cluster name one cluster, so they do not go with several contexts")
	}
	return names, config, nil
}

func (k *kubeFlags) checkAll(names []string) error {
	switch {
	case len(k.contexts) > 0:
		return errors.New("--context does not go with --all-contexts")
	case slices.ContainsFunc([]string{clientcmd.FlagBearerToken, clientcmd.FlagPassword, clientcmd.FlagAuthInfoName}, k.flags.Changed):
		return errors.New("--token, --password and --user do not go with --all-contexts, which would show that credential to every cluster")
	case len(names) == 0:
		return errors.New("--all-contexts: the kubeconfig has no context; set KUBECONFIG, or pass --kubeconfig")
	}
	return nil
}

// loader returns [kubeFlags.load] for any context of a kubeconfig that is read already. It is safe for concurrent use.
func (k *kubeFlags) loader(kubeconfig *clientcmdapi.Config) func(context string) (*rest.Config, string, error) {
	var mu sync.Mutex // client-go writes to the plugin of a user, whom contexts may share.
	return func(name string) (*rest.Config, string, error) {
		mu.Lock()
		defer mu.Unlock()
		config, namespace, err := configOf(clientcmd.NewNonInteractiveClientConfig(*kubeconfig, name, k.overridesFor(name), k.rules))
		if err == nil && config.ExecProvider != nil {
			config.ExecProvider = config.ExecProvider.DeepCopy()
			config.ExecProvider.StdinUnavailable = true
			config.ExecProvider.StdinUnavailableMessage = "several contexts are asked at once, so log in to this one first"
		}
		return config, namespace, err
	}
}

func (k *kubeFlags) overridesFor(context string) *clientcmd.ConfigOverrides {
	overrides := k.overrides
	overrides.CurrentContext = context
	return &overrides
}

// relayStderr gives credential plugins a pipe in place of stderr, until stop is called.
// One that hangs outlives crdpm, and would keep whoever reads its output waiting.
func (a *app) relayStderr() (stop func()) {
	own := os.Stderr
	if a.stderr != io.Writer(own) || isTerminal(own) {
		return func() {}
	}
	r, w, err := os.Pipe()
	if err != nil {
		return func() {}
	}
	relayed := make(chan struct{})
	go func() {
		defer close(relayed)
		_, _ = io.Copy(own, r) // Nobody is left to tell.
	}()
	os.Stderr = w // client-go takes it from there.
	return func() {
		os.Stderr = own
		w.Close()
		select {
		case <-relayed:
		case <-time.After(grace):
		}
	}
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
