package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// drafted returns the resources of each requirement in some output.
func drafted(output string) (resources []string) {
	for _, r := range must(cluster.Load(strings.NewReader(output), "default", "-")).Requirements {
		resources = append(resources, text.Strings(must(kinds.ParseNeed(&r.Spec)).Resources)...)
	}
	return resources
}

func TestRequireFromCluster(t *testing.T) {
	t.Parallel()
	const (
		group = "drafts.example.com"
		lanes = `lanes: {type: array, default: [{}], items: {type: object, properties: {width: {type: integer, default: 3}, bus: {type: boolean}}}}`
	)
	crds := testcrd.Manifest(t,
		testcrd.New(group, "Road",
			testcrd.WithSpec("v1", `{type: object, properties: {toll: {type: string}, lit: {type: boolean}, speed: {type: integer, default: 50}, `+lanes+`}}`),
			testcrd.WithSpec("v1beta1", `{type: object, properties: {lit: {type: boolean}, speed: {type: integer}}}`)),
		testcrd.New(group, "Tunnel", testcrd.WithSpec("v1", `{type: object, properties: {depth: {type: integer, default: 9}, `+lanes+`}}`)),
		testcrd.New(group, "Canal", testcrd.Version("v1", "locks")))
	server, source := pool.KubeAPIServer(t), "oci-layout:"+filepath.Join(t.TempDir(), "roads")
	crdpm(t, exitYes, crds, "publish", source+":v1.0.0", "--standard", "-")
	server.MustKubectl(t, crds, "create", "-f-")
	server.MustKubectl(t, "", "wait", "--for=condition=Established", "crd", "--all")

	object := func(kind, name, spec string) string {
		return fmt.Sprintf("---\n{apiVersion: %s/v1, kind: %s, metadata: {name: %s}, spec: {%s}}\n", group, kind, name, spec)
	}
	objects := object("Tunnel", "deep", "depth: 40, lanes: [{bus: true}]")
	for i := range 50 { // These fill the first page.
		objects += object("Road", fmt.Sprint("a", i), "")
	}
	server.MustKubectl(t, objects+object("Road", "z", "lit: true, toll: high"), "create", "--validate=false", "-f-")
	roads := must(dynamic.NewForConfig(server.Config)).Resource(schema.GroupVersionResource{Group: group, Version: "v1beta1", Resource: "roads"})
	watch := must(roads.Watch(t.Context(), metav1.ListOptions{}))
	defer watch.Stop()

	check := func(output string, want ...string) {
		t.Helper()
		if got := drafted(output); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q in:\n%s", got, want, output)
		}
	}
	const road, watched, tunnel = "Road with .spec.lit, .spec.toll", "Road v1beta1 with .spec.lit", "Tunnel with .spec.depth, .spec.lanes[].bus"
	args := []string{"require", "roads", "--from-cluster", "--kubeconfig", server.Kubeconfig}
	_, stderr, _ := invoke(t.Context(), "", args...)
	contains(t, stderr, "crdpm manages no CRD of roads", "--source")

	output := crdpm(t, exitYes, "", append(args, "--source", source)...)
	check(output, road, watched, tunnel)
	contains(t, output, "open watches: 1", "51 stored objects", "no client was seen: Canal", "only polls", "VERSION UNKNOWN")

	crdpm(t, exitYes, extension("roads", source, "version: v1.0.0, adopt: true"), "apply", "-f-", "--kubeconfig", server.Kubeconfig)
	check(crdpm(t, exitYes, "", args...), road, watched, tunnel)

	// What may not be read is never taken for unused.
	server.MustKubectl(t, "", "create", "serviceaccount", "reader")
	server.MustKubectl(t, "", "create", "clusterrole", "reader", "--verb=get,list", "--resource=customresourcedefinitions,roads."+group)
	server.MustKubectl(t, "", "create", "clusterrolebinding", "reader", "--clusterrole=reader", "--serviceaccount=default:reader")
	output, stderr, _ = invoke(t.Context(), "", "require", "roads", "--from-cluster", "--kubeconfig", server.As(t, "default", "reader").Kubeconfig)
	check(output, road)
	for _, told := range []string{output, stderr} {
		contains(t, told, "Cannot tell who watches", "Cannot tell which fields are in use: listing tunnels")
	}
	if strings.Contains(output, "Left out") {
		t.Errorf("a kind that could not be read is called unused:\n%s", output)
	}
}

func TestRequireSplitsALongDraft(t *testing.T) {
	t.Parallel()
	var crds []*testcrd.CRD
	for i := range resourcesPerRequirement + 1 {
		crds = append(crds, testcrd.New("many.example.com", fmt.Sprint("Kind", i), testcrd.Version("v1", "a")))
	}
	chart, source := testcrd.Manifest(t, crds...), "oci-layout:"+filepath.Join(t.TempDir(), "many")
	crdpm(t, exitYes, chart, "publish", source+":v1.0.0", "--standard", "-")
	output := crdpm(t, exitYes, chart, "require", "many", "--from", "-", "--source", source)
	contains(t, output, "name: many\n", "name: many-2\n")
	if got := len(drafted(output)); got != len(crds) {
		t.Errorf("%d kinds are listed, want %d", got, len(crds))
	}
}
