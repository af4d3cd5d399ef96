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

// Reader returns the cluster as somebody sees it who may get and list everything, and do nothing else.
func (c *Cluster) Reader(tb testing.TB) *Cluster {
	tb.Helper()
	c.ApplyManifest(tb, `---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: reader}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader},
  rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list]}, {nonResourceURLs: [/metrics], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: reader},
  roleRef: {kind: ClusterRole, name: reader}, subjects: [{kind: ServiceAccount, namespace: default, name: reader}]}`)
	return c.As(tb, "default", "reader")
}
