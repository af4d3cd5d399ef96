package testenv

import (
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// As returns the cluster as a ServiceAccount sees it, through a token of its own.
func (c *Cluster) As(tb testing.TB, namespace, account string) *Cluster {
	tb.Helper()
	as := *c
	as.Config = rest.AnonymousClientConfig(c.Config)
	as.Kubeconfig = filepath.Join(tb.TempDir(), "kubeconfig")
	as.Config.BearerToken = strings.TrimSpace(c.MustKubectl(tb, "", "create", "token", "-n", namespace, account))

	kubeconfig, err := clientcmd.LoadFromFile(c.Kubeconfig)
	if err != nil {
		tb.Fatal(err)
	}
	for user := range kubeconfig.AuthInfos {
		kubeconfig.AuthInfos[user] = &api.AuthInfo{Token: as.Config.BearerToken}
	}
	if err := clientcmd.WriteToFile(*kubeconfig, as.Kubeconfig); err != nil {
		tb.Fatal(err)
	}
	return &as
}
