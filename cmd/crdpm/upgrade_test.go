package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
)

// An upgrader moves one corpus project on one cluster.
type upgrader struct {
	*testing.T
	server           *testenv.Cluster
	project, backups string
}

// apply pins VERSION/CHANNEL. It returns the plan, whether or not that is blocked.
func (u upgrader) apply(id string, accept ...v1alpha1.AcceptedLoss) cluster.Plan {
	u.Helper()
	version, channel, _ := strings.Cut(id, "/")
	objects := extension(u.project, corpusSource(u.T, u.project), fmt.Sprintf("version: %s, channel: %s, accept: %s", version, channel, must(json.Marshal(accept))))
	stdout, stderr, code := invoke(u.Context(), objects, "apply", "-f-", "-ojson", "--drain=0s", "--backup-dir", u.backups, "--kubeconfig", u.server.Kubeconfig)
	if code == exitNoAnswer {
		u.Fatalf("applying %s: %s", id, stderr)
	}
	plan := decode[cluster.Plan](u.T, stdout)
	if blocked := slices.ContainsFunc(plan.Findings, func(f v1alpha1.Finding) bool { return f.Blocking }); blocked != (code == exitNo) {
		u.Fatalf("applying %s exits with %d:\n%s", id, code, stdout)
	}
	return plan
}

func (u upgrader) crds() []apiextensionsv1.CustomResourceDefinition {
	return decode[apiextensionsv1.CustomResourceDefinitionList](u.T, u.server.MustKubectl(u, "", "get", "--raw", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions")).Items
}

// contents returns all stored objects without their metadata, by CRD and name. It demands one stored version.
func (u upgrader) contents() map[string]map[string]any {
	u.Helper()
	all := map[string]map[string]any{}
	for _, crd := range u.crds() {
		for name, object := range u.server.Stored(u, crd.Spec.Group, crd.Spec.Names.Plural) {
			if stored := crd.Status.StoredVersions; len(stored) != 1 || object.GroupVersionKind().Version != stored[0] {
				u.Errorf("%s %s is stored as %s, and its CRD lists %v", crd.Name, name, object.GetAPIVersion(), stored)
			}
			delete(object.Object, "metadata")
			delete(object.Object, "apiVersion")
			all[crd.Name+" "+name] = object.Object
		}
	}
	return all
}

// touchAll writes every object, which erases for good whatever its CRD prunes.
func (u upgrader) touchAll(stamp string) {
	u.Helper()
	var names []string
	for _, crd := range u.crds() {
		if slices.ContainsFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Served }) {
			names = append(names, crd.Name)
		}
	}
	u.server.MustKubectl(u, "", "annotate", strings.Join(names, ","), "--all", "--all-namespaces", "--overwrite", "touched="+stamp)
}

// lost returns the topmost paths at which after lacks something of before.
func lost(path string, before, after any) (paths []string) {
	switch before := before.(type) {
	case map[string]any:
		after, _ := after.(map[string]any)
		for key, value := range before {
			if _, kept := after[key]; !kept {
				paths = append(paths, path+"."+key)
			} else {
				paths = append(paths, lost(path+"."+key, value, after[key])...)
			}
		}
	case []any:
		after, _ := after.([]any)
		if len(after) != len(before) {
			return []string{path}
		}
		for i := range before {
			paths = append(paths, lost(path+"[]", before[i], after[i])...)
		}
	default:
		if before != after {
			return []string{path}
		}
	}
	return paths
}

type upgradeCase struct {
	Name, Project, From, To string
	Objects                 []unstructured.Unstructured
	Expect                  []expectedFinding
}

type expectedFinding struct{ Type, CRD, Path string }

func upgradeCases(t *testing.T) (cases []upgradeCase) {
	if err := yaml.Unmarshal(must(os.ReadFile(testenv.Shared(t, "cases", "upgrades.yaml"))), &cases); err != nil {
		t.Fatal(err)
	}
	return cases
}

// create stores the objects, each with its status.
func (u upgrader) create(objects []unstructured.Unstructured) {
	u.Helper()
	for _, object := range objects {
		u.server.MustKubectl(u, string(must(object.MarshalJSON())), "create", "-f-")
		if object.Object["status"] != nil {
			u.server.MustKubectl(u, string(must(object.MarshalJSON())), "patch", "-f-", "--subresource=status", "--type=merge",
				`-p={"status":`+string(must(json.Marshal(object.Object["status"])))+"}")
		}
	}
}

func TestUpgradeCases(t *testing.T) {
	t.Parallel()
	for share := range slices.Chunk(testenv.Sample(t, 2, upgradeCases(t)), 11) {
		t.Run("server", func(t *testing.T) {
			t.Parallel()
			server := pool.KubeAPIServer(t)
			for _, c := range share {
				t.Run(c.Name, func(t *testing.T) {
					u := upgrader{t, server, c.Project, t.TempDir()}
					defer server.MustKubectl(t, "", "delete", "crds", "--all")
					if !takes(t, server, c.Project, c.From) || !takes(t, server, c.Project, c.To) {
						t.Skip("this Kubernetes is too old for the case's releases")
					}
					u.apply(c.From)
					u.create(c.Objects)
					crds, contents := u.crds(), u.contents()

					plan := u.apply(c.To)
					var got []expectedFinding
					for _, f := range plan.Findings {
						if f.Type == v1alpha1.FindingDefaultChanged {
							continue // The cases list the other four types.
						}
						if strings.Contains(f.Message, "this stops writes of the status") && !server.Reaches(t, "1.33.0") {
							f.Type = v1alpha1.FindingInvalid // The cases are those of a server that ratchets status writes.
						}
						got = append(got, expectedFinding{string(f.Type), f.CRD, f.Path})
						if !slices.Contains(c.Expect, got[len(got)-1]) {
							t.Errorf("unexpected: %+v", f)
						}
					}
					if len(got) != len(c.Expect) {
						t.Errorf("got %v, want %v", got, c.Expect)
					}
					if !plan.OK() {
						if !slices.EqualFunc(crds, u.crds(), func(a, b apiextensionsv1.CustomResourceDefinition) bool {
							return a.ResourceVersion == b.ResourceVersion
						}) {
							t.Error("a blocked upgrade wrote a CRD")
						}
						return
					}
					u.touchAll("after")
					for name, after := range u.contents() {
						if paths := lost("", contents[name], after); len(paths) > 0 {
							t.Errorf("%s lost %v", name, paths)
						}
					}
				})
			}
		})
	}
}

// store creates the examples of a release that the cluster takes, under names of their own.
func (u upgrader) store(version string) {
	var stream strings.Builder
	for i, example := range must(manifest.Load(nil, testenv.Shared(u, "corpus", u.project, version, "examples"))) {
		object := decode[unstructured.Unstructured](u.T, string(example.JSON))
		if strings.HasPrefix(object.GetAPIVersion(), "gateway.") {
			object.SetNamespace("")
			object.SetName(fmt.Sprint(version, "-", i))
			stream.Write(must(object.MarshalJSON()))
		}
	}
	// The standard channel refuses the experimental examples.
	if out, _ := u.server.Kubectl(u, stream.String(), "create", "-f-"); strings.Count(out, " created\n") < 30 {
		u.Fatalf("storing the examples of %s:\n%s", version, out)
	}
}

func TestGatewayAPIReleaseByRelease(t *testing.T) {
	t.Parallel()
	// Between them, these legs make every step of the whole way. Each starts at a release with examples.
	legs := [][]string{
		{"v1.0.0", "v1.1.0", "v1.1.1", "v1.2.0", "v1.2.1", "v1.3.0"},
		{"v1.3.0", "v1.4.0", "v1.4.1", "v1.5.0"},
		{"v1.3.0", "v1.5.0", "v1.5.1", "v1.6.0", "v1.6.1"},
	}
	if testenv.Exhaustive() {
		whole := slices.Concat(legs...)
		slices.Sort(whole)
		legs = append(legs, slices.Compact(whole))
	}
	for _, channel := range testenv.Sample(t, 1, release.Channels()) {
		t.Run(string(channel), func(t *testing.T) {
			t.Parallel()
			for _, leg := range testenv.Sample(t, 1, legs) {
				t.Run(leg[0]+" to "+leg[len(leg)-1], func(t *testing.T) {
					u := upgrader{t, pool.KubeAPIServer(t), gatewayAPI, t.TempDir()}
					for _, version := range leg {
						id := fmt.Sprint(version, "/", channel)
						if !takes(t, u.server, gatewayAPI, id) {
							t.Skip("this Kubernetes is too old for", id)
						}
						u.step(id)
						if version == "v1.0.0" || version == "v1.3.0" {
							u.store(version)
						}
					}
				})
			}
		})
	}
}

// step upgrades, accepting what blocks. Exactly what was found must then be lost, and be in a backup.
func (u upgrader) step(id string) {
	before, plan := u.contents(), u.apply(id)
	var accept []v1alpha1.AcceptedLoss
	found := map[string]bool{}
	for _, f := range plan.Findings {
		u.Logf("%s: %s %s %s in %d", id, f.Type, f.CRD, f.Path, f.Count)
		if f.Blocking {
			accept = append(accept, v1alpha1.AcceptedLoss{CRD: f.CRD, Path: f.Path})
			found[f.CRD+" "+f.Path] = false
		}
	}
	var saved string
	if len(accept) > 0 {
		if plan = u.apply(id, accept...); !plan.OK() {
			u.Fatalf("%s is still blocked: %+v", id, plan.Findings)
		}
		for _, file := range plan.Backups {
			saved += string(must(os.ReadFile(file)))
		}
	}
	u.touchAll(id)
	for key, after := range u.contents() {
		crd, name, _ := strings.Cut(key, " ")
		for _, path := range lost("", before[key], after) {
			if _, ok := found[crd+" "+path]; !ok || !strings.Contains(saved, "name: "+name+"\n") {
				u.Errorf("at %s, %s lost %s", id, key, path)
			}
			found[crd+" "+path] = true
		}
	}
	for finding, isTrue := range found {
		if !isTrue {
			u.Errorf("at %s, nothing came of %s", id, finding)
		}
	}
}
