package testenv_test

import (
	"net/http"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/crdpm/crdpm/internal/test/testenv"
)

const crd = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: notes.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Note, plural: notes}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {text: {type: string}}}}}
`

var pool testenv.Pool

func TestMain(m *testing.M) {
	defer pool.Close()
	m.Run()
}

func TestAPoolLendsItsServerAgainEmpty(t *testing.T) {
	var first *testenv.Cluster
	t.Run("first", func(t *testing.T) {
		first = pool.KubeAPIServer(t)
		first.MustKubectl(t, crd, "create", "-f-")
		first.MustKubectl(t, "", "create", "namespace", "cafe")
		first.Require(t, "example.com", "false")
	})
	second := pool.KubeAPIServer(t)
	if second != first {
		t.Error("it starts another server")
	}
	if left := second.MustKubectl(t, "", "get", "crds,namespaces,validatingadmissionpolicies", "-oname"); strings.Contains(left, "cafe") || strings.Contains(left, "example.com") {
		t.Errorf("the server still has:\n%s", left)
	}
	if pool.KubeAPIServer(t) == second {
		t.Error("it lends a server that is in use")
	}
}

func TestClustersStoreObjectsAlike(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) *testenv.Cluster{
		"KubeAPIServer": pool.KubeAPIServer,
		"Embedded":      testenv.Embedded,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := start(t)
			kubectl := func(stdin string, args ...string) {
				t.Helper()
				if out, err := c.Kubectl(t, stdin, args...); err != nil {
					t.Fatalf("kubectl %v: %v\n%s", args, err, out)
				}
			}
			kubectl(crd, "create", "-f", "-")
			kubectl("", "wait", "--for=condition=Established", "crd/notes.example.com")
			kubectl(`{"apiVersion": "example.com/v1", "kind": "Note", "metadata": {"name": "a"}, "text": "hello"}`, "create", "-f", "-")

			etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{c.EtcdEndpoint()}})
			if err != nil {
				t.Fatal(err)
			}
			defer etcd.Close()
			stored, err := etcd.Get(t.Context(), "/registry/example.com/notes/default/a")
			if err != nil {
				t.Fatal(err)
			}
			if len(stored.Kvs) != 1 || !strings.Contains(string(stored.Kvs[0].Value), `"text":"hello"`) {
				t.Errorf("etcd holds %v, want the note as JSON", stored.Kvs)
			}
		})
	}
}

func TestRegistriesAnswerUntilTheTestEnds(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) string{
		"Registry":     testenv.Registry,
		"Distribution": testenv.Distribution,
	} {
		var url string
		t.Run(name, func(t *testing.T) {
			url = "http://" + start(t) + "/v2/"
			resp, err := http.Get(url)
			if err != nil {
				t.Fatal(err)
			}
			resp.Body.Close()
			if resp.StatusCode != http.StatusOK {
				t.Errorf("GET %s: %s", url, resp.Status)
			}
		})
		if url == "" {
			continue // skipped
		}
		if resp, err := http.Get(url); err == nil {
			resp.Body.Close()
			t.Errorf("%s still answers after its test", name)
		}
	}
}
