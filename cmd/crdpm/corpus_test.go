package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
)

func folders(t *testing.T, elem ...string) (names []string) {
	for _, entry := range must(os.ReadDir(testenv.Shared(t, elem...))) {
		names = append(names, entry.Name())
	}
	return names
}

// publishReleases publishes releases of a corpus project as they lie there.
func publishReleases(t *testing.T, ref, project string, versions []string) {
	for _, version := range versions {
		args := []string{"publish", ref, "--version", version, "--allow-breaking"}
		for _, channel := range folders(t, "corpus", project, version) {
			if _, err := release.ParseChannel(channel); err == nil {
				args = append(args, "--"+channel, testenv.Shared(t, "corpus", project, version, channel))
			}
		}
		crdpm(t, exitYes, "", args...)
	}
}

var corpusSources sync.Map

// corpusSource returns a folder with all releases of a project, which tests share.
func corpusSource(t *testing.T, project string) string {
	testenv.Shared(t)
	ref := "oci-layout:" + filepath.Join(scratch, project)
	once, _ := corpusSources.LoadOrStore(project, new(sync.Once))
	once.(*sync.Once).Do(func() { publishReleases(t, ref, project, folders(t, "corpus", project)) })
	return ref
}

// sampledSource returns a folder with a sample of a project's releases, and their versions.
func sampledSource(t *testing.T, project string, n int) (ref string, versions []string) {
	ref, versions = newFolder(t, project), testenv.Sample(t, n, folders(t, "corpus", project))
	publishReleases(t, ref, project, versions)
	return ref, versions
}

func TestEveryReleasePullsBackEqualAndInstalls(t *testing.T) {
	t.Parallel()
	projects := testenv.Sample(t, 1, folders(t, "corpus"))
	server := pool.KubeAPIServer(t)
	for _, project := range projects {
		t.Run(project, func(t *testing.T) {
			source, versions := sampledSource(t, project, 1)
			for _, version := range versions {
				original := must(bundle.Load(nil, testenv.Shared(t, "corpus", project, version, "standard")))
				pulled := must(bundle.Load(strings.NewReader(crdpm(t, exitYes, "", "pull", source+":"+version)), "-"))
				if !reflect.DeepEqual(must(original.Files()), must(pulled.Files())) {
					t.Errorf("%s comes back changed", version)
				}

				objects := extension(project, source, "version: "+version)
				p := decode[cluster.Plan](t, crdpm(t, exitYes, objects, "apply", "-f-", "-ojson", "--kubeconfig", server.Kubeconfig))
				if len(p.Steps) != len(original.CRDs) {
					t.Errorf("%s has %d CRDs, and took %d steps", version, len(original.CRDs), len(p.Steps))
				}
				crdpm(t, exitYes, objects, "plan", "-f-", "--exit-code", "--kubeconfig", server.Kubeconfig)
				server.MustKubectl(t, "", "delete", "crd", "-l", cluster.ExportLabel+"="+project)
			}
		})
	}
}

func TestWhyFitsATerminal(t *testing.T) {
	t.Parallel()
	objects := extension(gatewayAPI, corpusSource(t, gatewayAPI), "channel: experimental") +
		requirement("namespace: edge, name: proxy", gatewayAPI, "minVersion: v1.2.0") +
		requirement("namespace: mesh-system, name: mesh-with-a-rather-long-name", gatewayAPI, "resources: [{kind: GRPCRoute, versions: [v1alpha2]}]")
	out := crdpm(t, exitYes, objects, "why", gatewayAPI, "-f-", "--installed", gatewayAPI+"=v1.1.0/experimental")
	for line := range strings.SplitSeq(out, "\n") {
		if len([]rune(line)) > 100 {
			t.Errorf("too wide: %s", line)
		}
	}
	if strings.Count(out, "major") != 2 || !strings.Contains(out, "to GRPCRoute v1 (served since v1.1.0)") {
		t.Errorf("want a grid for each channel, and the way out:\n%s", out)
	}
}

func TestSolverCases(t *testing.T) {
	t.Parallel()
	var cases []struct {
		Name, Installed    string
		Spec, Requirements yaml.Node
		Expect             struct {
			Selected    string
			Unsatisfied []string
			Held        bool
		}
	}
	if err := yaml.Unmarshal(must(os.ReadFile(testenv.Shared(t, "cases", "solver.yaml"))), &cases); err != nil {
		t.Fatal(err)
	}
	fieldsOf := func(node *yaml.Node) string {
		object := json.RawMessage(must(kubeyaml.YAMLToJSON(must(yaml.Marshal(node)))))
		return string(object[1 : len(object)-1])
	}
	const export = "gateway-api"
	source := corpusSource(t, export)
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			objects := extension(export, source, fieldsOf(&c.Spec))
			for i := 0; i < len(c.Requirements.Content); i += 2 {
				namespace, name, _ := strings.Cut(c.Requirements.Content[i].Value, "/")
				metadata := fmt.Sprintf(`namespace: %s, name: %s, creationTimestamp: "2024-01-01T00:00:%02dZ"`, namespace, name, i)
				objects += requirement(metadata, export, fieldsOf(c.Requirements.Content[i+1]))
			}
			args, code := []string{"solve", "-f-", "-ojson"}, exitYes
			if c.Installed != "" {
				args = append(args, "--installed", export+"="+c.Installed)
			}
			if c.Expect.Held || len(c.Expect.Unsatisfied) > 0 {
				code = exitNo
			}

			answer := decode[plan.Answer](t, crdpm(t, code, objects, args...))
			got := c.Expect
			got.Selected, got.Unsatisfied, got.Held = "", []string{}, len(answer.Held) > 0
			for _, s := range answer.Selected {
				got.Selected += fmt.Sprintf("%s/%s", s.Version, s.Channel)
			}
			for _, u := range answer.Unsatisfied {
				got.Unsatisfied = append(got.Unsatisfied, u.Requirement)
			}
			if !reflect.DeepEqual(got, c.Expect) {
				t.Errorf("got %+v, want %+v\n%+v", got, c.Expect, answer)
			}
		})
	}
}
