package sandbox_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/crdpm/crdpm/internal/sandbox"
)

func start(t *testing.T, opts sandbox.Options) *sandbox.Cluster {
	t.Helper()
	c, err := sandbox.StartCluster(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { stop(t, c) })
	return c
}

func stop(t *testing.T, c *sandbox.Cluster) {
	t.Helper()
	if err := c.Stop(); err != nil {
		t.Errorf("Stop: %v", err)
	}
}

func crds(config *rest.Config) crdclient.CustomResourceDefinitionInterface {
	return crdclient.NewForConfigOrDie(config).CustomResourceDefinitions()
}

func crdYAML(kind string, scope apiextensionsv1.ResourceScope) string {
	return fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.example.com}
spec:
  group: example.com
  scope: %[3]s
  names: {kind: %[1]s, plural: %[2]s}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            text: {type: string, maxLength: 10, description: What it says.}
`, kind, strings.ToLower(kind)+"s", scope)
}

func createCRD(t *testing.T, config *rest.Config) *apiextensionsv1.CustomResourceDefinition {
	t.Helper()
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := yaml.UnmarshalStrict([]byte(crdYAML("Note", apiextensionsv1.NamespaceScoped)), crd); err != nil {
		t.Fatal(err)
	}
	crd, err := crds(config).Create(t.Context(), crd, metav1.CreateOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return crd
}

func TestOnlyTheKubeconfigGivesAccess(t *testing.T) {
	t.Parallel()
	c := start(t, sandbox.Options{})
	if info, err := os.Stat(c.Kubeconfig); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("kubeconfig: %v, %v; want mode 0600", info, err)
	}
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	if config.Insecure || !strings.HasPrefix(config.Host, "https://127.0.0.1:") {
		t.Errorf("server %s, insecure=%t; want verified TLS on loopback", config.Host, config.Insecure)
	}
	if _, err := crds(config).List(t.Context(), metav1.ListOptions{}); err != nil {
		t.Errorf("with the kubeconfig: %v", err)
	}
	for _, token := range []string{"", "wrong"} {
		config.BearerToken = token
		if _, err := crds(config).List(t.Context(), metav1.ListOptions{}); !apierrors.IsUnauthorized(err) {
			t.Errorf("with token %q: %v, want Unauthorized", token, err)
		}
	}
}

func TestStopEndsWatchesAndLeavesNothing(t *testing.T) {
	t.Parallel()
	c := start(t, sandbox.Options{})
	watch, err := crds(c.Config).Watch(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer watch.Stop()

	stop(t, c)
	if event, open := <-watch.ResultChan(); open {
		t.Errorf("the watch delivered %v, want its end", event)
	}
	if _, err := os.Stat(filepath.Dir(c.Kubeconfig)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the temporary folder is still there: %v", err)
	}
	if _, err := crds(c.Config).List(t.Context(), metav1.ListOptions{}); err == nil {
		t.Error("the server still answers")
	}
}

func TestDirKeepsObjectsForOneSandboxAtATime(t *testing.T) {
	t.Parallel()
	opts := sandbox.Options{Dir: filepath.Join(t.TempDir(), strings.Repeat("too long for a socket ", 6))}
	first := start(t, opts)
	created := createCRD(t, first.Config)

	if _, err := sandbox.StartCluster(opts); err == nil || !strings.Contains(err.Error(), "another sandbox is using") {
		t.Errorf("a second sandbox in the same folder: %v", err)
	}
	if _, err := os.Stat(first.Kubeconfig); err != nil {
		t.Errorf("the refused sandbox took the first one's kubeconfig: %v", err)
	}

	stop(t, first)
	kept, err := crds(start(t, opts).Config).Get(t.Context(), created.Name, metav1.GetOptions{})
	if err != nil || kept.UID != created.UID {
		t.Errorf("after a restart: UID %q, %v; want %q", kept.UID, err, created.UID)
	}
}

func TestReplacesOnlyItsOwnKubeconfig(t *testing.T) {
	t.Parallel()
	const layout = "{clusters: [{name: NAME, cluster: {}}], users: [{name: NAME, user: {}}], contexts: [{name: NAME, context: {}}]}"
	for _, tt := range []struct {
		name, content string
		refused       bool
	}{
		{"a real cluster's", strings.ReplaceAll(layout, "NAME", "production"), true},
		{"no kubeconfig", "shopping list", true},
		{"a killed sandbox's", strings.ReplaceAll(layout, "NAME", "crdpm-sandbox"), false},
		{"empty", "", false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), "config")
			if err := os.WriteFile(path, []byte(tt.content), 0o644); err != nil {
				t.Fatal(err)
			}
			c, err := sandbox.StartCluster(sandbox.Options{Kubeconfig: path})
			if err == nil {
				defer stop(t, c)
			}
			after, _ := os.ReadFile(path)
			if refused, kept := err != nil, string(after) == tt.content; refused != tt.refused || kept != tt.refused {
				t.Errorf("error %v, file kept: %t; want refused and kept: %t", err, kept, tt.refused)
			}
		})
	}
}

func TestBusyPortIsNamed(t *testing.T) {
	t.Parallel()
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer busy.Close()
	port := busy.Addr().(*net.TCPAddr).Port

	_, clusterErr := sandbox.StartCluster(sandbox.Options{Port: port})
	_, registryErr := sandbox.StartRegistry(port)
	for _, err := range []error{clusterErr, registryErr} {
		if err == nil || !strings.Contains(err.Error(), busy.Addr().String()) {
			t.Errorf("got %v, want an error that names %s", err, busy.Addr())
		}
	}
}

func BenchmarkStartAndStop(b *testing.B) {
	for b.Loop() {
		c, err := sandbox.StartCluster(sandbox.Options{})
		if err != nil {
			b.Fatal(err)
		}
		if err := c.Stop(); err != nil {
			b.Fatal(err)
		}
	}
}
