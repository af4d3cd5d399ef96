package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// contextName names the context, the cluster and the user in the kubeconfig, unless they are given a name.
const contextName = "crdpm-sandbox"

// checkReplaceable protects the credentials of real clusters: path may only be
// absent, an empty file, or what an earlier sandbox left behind.
func checkReplaceable(path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if info.Mode().IsRegular() && (info.Size() == 0 || isSandboxKubeconfig(path)) {
		return nil
	}
	return fmt.Errorf("%s exists and is not a sandbox's kubeconfig: choose another path", path)
}

func isSandboxKubeconfig(path string) bool {
	c, err := clientcmd.LoadFromFile(path)
	return err == nil && c.Contexts[contextName] != nil &&
		len(c.Contexts) == 1 && len(c.Clusters) == 1 && len(c.AuthInfos) == 1
}

// writeKubeconfig renames a new file into place, so that it has mode 0600
// whatever was there, and whoever waits for it never reads half of it.
func writeKubeconfig(path, name string, config *rest.Config) error {
	data, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".kubeconfig-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
