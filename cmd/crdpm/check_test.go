package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/bundle"
)

// crdsOf returns those of the corpus's PROJECT/VERSION/CHANNEL as one stream.
func crdsOf(tb testing.TB, release string) string {
	var stream strings.Builder
	for _, file := range must((&bundle.Bundle{CRDs: must(bundle.Load(nil, testenv.Shared(tb, "corpus", release))).CRDs}).Files()) {
		fmt.Fprintf(&stream, "---\n%s", file.Data)
	}
	return stream.String()
}

// A fate is what an apply does to one CRD. One that is fine has none.
type fate string

const (
	refused    fate = "refused"
	losesData  fate = "loses data"
	unwritable fate = "leaves objects unwritable"
)

func foretold(findings []v1alpha1.Finding) map[string]fate {
	fates := map[string]fate{}
	for _, f := range findings {
		switch {
		case !f.Blocking:
		case f.Type == v1alpha1.FindingRefused:
			fates[f.CRD] = refused
		case f.Type == v1alpha1.FindingPruned:
			fates[f.CRD] = losesData
		case f.Type == v1alpha1.FindingMistyped || f.Type == v1alpha1.FindingUnwritable:
			fates[f.CRD] = unwritable
		default:
			fates[f.CRD] = fate(f.Type)
		}
	}
	return fates
}

// applyByKubectl applies the CRDs, then writes to each object in two ways, and tells what came of it.
func (u upgrader) applyByKubectl(crds string) map[string]fate {
	fates, before := map[string]fate{}, map[string]map[string]*unstructured.Unstructured{}
	for _, crd := range u.crds() {
		before[crd.Name] = u.server.Stored(u, crd.Spec.Group, crd.Spec.Names.Plural)
	}
	out, _ := u.server.Kubectl(u, crds, "apply", "--server-side", "--force-conflicts", "-f-")
	time.Sleep(time.Second) // The server takes up a changed CRD in the background.
	for _, crd := range u.crds() {
		if strings.Contains(crds, "\n  name: "+crd.Name+"\n") && !strings.Contains(out, "/"+crd.Name+" serverside-applied") {
			fates[crd.Name] = refused
		}
		for name, old := range before[crd.Name] {
			now := decode[unstructured.Unstructured](u.T, u.server.MustKubectl(u, "", "get", crd.Name, old.GetName(), "-n", old.GetNamespace(), "-ojson"))
			label := fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: %q, labels: {a: b}}}", now.GetAPIVersion(), now.GetKind(), now.GetName(), now.GetNamespace())
			_, applyErr := u.server.Kubectl(u, label, "apply", "--server-side", "--validate=false", "--dry-run=server", "-f-")
			_, labelErr := u.server.Kubectl(u, label, "label", "-f-", "a=b")
			stored := u.server.Stored(u, crd.Spec.Group, crd.Spec.Names.Plural)[name]
			delete(old.Object, "metadata")
			delete(old.Object, "apiVersion")
			if applyErr != nil || labelErr != nil {
				fates[crd.Name] = unwritable
			} else if len(lost("", old.Object, stored.Object)) > 0 {
				fates[crd.Name] = losesData
			}
		}
	}
	return fates
}

func TestCheckForetellsKubectl(t *testing.T) {
	t.Parallel()
	cases := testenv.Sample(t, 1, upgradeCases(t))
	logged, verbs := testenv.AuditLog(t)
	server := testenv.KubeAPIServer(t, logged)
	reader := server.Reader(t)
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			if !takes(t, server, c.Project, c.From) || !takes(t, server, c.Project, c.To) {
				t.Skip("this Kubernetes is too old for the case's releases")
			}
			u, to := upgrader{T: t, server: server}, crdsOf(t, c.Project+"/"+c.To)
			defer server.MustKubectl(t, "", "delete", "crds", "--all")
			server.MustKubectl(t, crdsOf(t, c.Project+"/"+c.From), "apply", "--server-side", "-f-")
			server.MustKubectl(t, "", "wait", "--for=condition=Established", "crds", "--all")
			u.create(c.Objects)

			stdout, stderr, code := invoke(t.Context(), to, "check", "-f-", "-ojson", "--kubeconfig", reader.Kubeconfig)
			if code == exitNoAnswer {
				t.Fatal(stderr)
			}
			said, did := foretold(decode[plan.Check](t, stdout).Findings), u.applyByKubectl(to)
			if t.Log(did); !maps.Equal(said, did) || (code == exitNo) != (len(did) > 0) {
				t.Errorf("check exits with %d and says %v, and kubectl does %v", code, said, did)
			}
		})
	}
	if got := verbs(); !slices.Equal(got, []string{"get", "list"}) {
		t.Errorf("the audit log has the verbs %v", got)
	}
}

// teapotsAt returns the example's CRD with a note of its release, as many projects have.
func teapotsAt(version string) string {
	manifest := must(os.ReadFile(filepath.Join(examples, "teapots/releases", version, "standard/teapots.yaml")))
	return strings.Replace(string(manifest), "  annotations:\n", "  annotations:\n    tea.example.com/version: "+version+"\n", 1)
}

func TestExamplePostRenderer(t *testing.T) {
	t.Parallel()
	server, dir := pool.KubeAPIServer(t), t.TempDir()
	write(filepath.Join(dir, "chart/Chart.yaml"), "{apiVersion: v2, name: tea, version: 1.0.0}")
	helm := func(manifest string) (string, error) {
		write(filepath.Join(dir, "chart/templates/crd.yaml"), manifest)
		cmd := exec.CommandContext(t.Context(), testenv.Program(t, "helm"), "upgrade", "--install", "tea", "./chart",
			"--post-renderer=crdpm-check", "--post-renderer-args=envtest", "--post-renderer-args=default")
		cmd.Dir = dir
		cmd.Env = []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "KUBECONFIG=" + server.Kubeconfig, "HELM_PLUGINS=" + must(filepath.Abs(filepath.Join(examples, "check")))}
		out, err := cmd.CombinedOutput()
		return string(out) + string(must(os.ReadFile(filepath.Join(dir, "crdpm-check.txt")))), err
	}
	if out, err := helm(teapotsAt("v1.2.0")); err != nil {
		t.Fatal(out)
	}
	out, err := helm(teapotsAt("v1.0.0"))
	if contains(t, out, "Downgrade"); err == nil {
		t.Error("helm goes back to v1.0.0")
	}
	server.ApplyManifest(t, "{apiVersion: tea.example.com/v1, kind: Teapot, metadata: {name: one, namespace: default}, spec: {tea: Green}}")
	out, err = helm("{apiVersion: v1, kind: ConfigMap, metadata: {name: no-crd}}")
	if contains(t, out, "Deleted"); err == nil {
		t.Error("helm drops the CRD")
	}
	contains(t, server.MustKubectl(t, "", "get", "crd", teapotCRD, "-oyaml"), "tea.example.com/version: v1.2.0")
}

// TestExampleWorkflow runs the workflow's script, with the example's role, and a gh that prints the comment.
func TestExampleWorkflow(t *testing.T) {
	t.Parallel()
	var workflow struct {
		Jobs struct {
			Check struct{ Steps []struct{ Run string } }
		}
	}
	must(0, yaml.Unmarshal(must(os.ReadFile(filepath.Join(examples, "check/github-actions.yaml"))), &workflow))
	server, dir := pool.KubeAPIServer(t), t.TempDir()
	server.ApplyManifest(t, strings.Replace(string(must(os.ReadFile(filepath.Join(examples, "check/reader.yaml")))), "gateway.networking.k8s.io", "tea.example.com", 1))
	server.MustKubectl(t, "", "create", "serviceaccount", "ci")
	server.MustKubectl(t, "", "create", "clusterrolebinding", "ci", "--clusterrole=crdpm-reader", "--serviceaccount=default:ci")
	server.ApplyManifest(t, teapotsAt("v1.2.0"))
	write(filepath.Join(dir, "chart/Chart.yaml"), "{apiVersion: v2, name: tea, version: 1.0.0}")
	write(filepath.Join(dir, "chart/crds/crd.yaml"), teapotsAt("v1.0.0"))

	testenv.Program(t, "helm")
	cmd := exec.CommandContext(t.Context(), "bash", "-eo", "pipefail", "-c", `gh() { echo "comment on $3:"; cat "$5"; }`+"\n"+workflow.Jobs.Check.Steps[1].Run)
	cmd.Dir = dir
	cmd.Env = []string{"HOME=" + dir, "RUNNER_TEMP=" + dir, "PATH=" + os.Getenv("PATH"), "PULL_REQUEST=7", "CLUSTER=" + string(must(os.ReadFile(server.As(t, "default", "ci").Kubeconfig)))}
	out, _ := cmd.CombinedOutput()
	contains(t, string(out), "comment on 7:")
	if contains(t, string(out), "Downgrade"); cmd.ProcessState.ExitCode() != exitNo {
		t.Errorf("the step exits with %d", cmd.ProcessState.ExitCode())
	}
}
