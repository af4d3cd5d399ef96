package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/bundle"
)

// What the benchmarks work on, as PROJECT/VERSION/CHANNEL within the corpus.
var (
	toApply   = flag.String("apply", gatewayAPI+"/v1.6.1/experimental", "the release to apply")
	toDiffOld = flag.String("diff-old", "prometheus-operator/v0.92.0/standard", "the older release to compare")
	toDiffNew = flag.String("diff-new", "prometheus-operator/v0.93.0/standard", "the newer release to compare")
)

// timings holds the durations of each contender's runs.
type timings map[string][]time.Duration

// time runs commands one after the other. Each must succeed, or say no.
func (t timings) time(b *testing.B, contender string, env []string, commands ...[]string) {
	start := time.Now()
	for _, command := range commands {
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Env = append([]string{"PATH=" + os.Getenv("PATH")}, env...)
		if out, err := cmd.CombinedOutput(); err != nil && (command[1] != "diff" || cmd.ProcessState.ExitCode() != exitNo) {
			b.Fatalf("%s: %v\n%s", command, err, out)
		}
	}
	t[contender] = append(t[contender], time.Since(start))
}

func (t timings) median(contender string) float64 {
	return slices.Sorted(slices.Values(t[contender]))[len(t[contender])/2].Seconds()
}

// report gives each median, and the ratio of crdpm's to each of the others.
func (t timings) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	for contender := range t {
		b.ReportMetric(1000*t.median(contender), "ms-"+contender)
		if contender != "crdpm" {
			b.ReportMetric(t.median("crdpm")/t.median(contender), "x-"+contender)
		}
	}
}

// built returns the program itself, since the test's own has embedded servers to initialise.
func built(b *testing.B) string {
	path := filepath.Join(b.TempDir(), "crdpm")
	if out, err := exec.Command("go", "build", "-o", path, ".").CombinedOutput(); err != nil {
		b.Fatalf("go build: %v\n%s", err, out)
	}
	return path
}

// installers returns the commands by which each contender installs the same CRDs, and waits for them.
func installers(b *testing.B) map[string][][]string {
	parts := strings.Split(*toApply, "/")
	if len(parts) != 3 {
		b.Fatalf("-apply=%s: want PROJECT/VERSION/CHANNEL", *toApply)
	}
	project, version, channel := parts[0], parts[1], parts[2]
	folder := testenv.Shared(b, "corpus", *toApply)
	source := "oci://" + testenv.Distribution(b) + "/" + project
	chart := b.TempDir()
	if stdout, stderr, code := invoke(b.Context(), "", "publish", source+":"+version, "--"+channel, folder); code != exitYes {
		b.Fatal(stdout, stderr)
	}
	objects := filepath.Join(b.TempDir(), "extension.yaml")
	crds := filepath.Join(chart, "crds")
	write(objects, extension(project, source, fmt.Sprintf("version: %s, channel: %s", version, channel)))
	write(filepath.Join(chart, "Chart.yaml"), "{apiVersion: v2, name: crds, version: 1.0.0}")
	for _, file := range must((&bundle.Bundle{CRDs: must(bundle.Load(nil, folder)).CRDs}).Files()) {
		write(filepath.Join(crds, file.Name), string(file.Data))
	}
	kubectl := filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl")
	return map[string][][]string{
		"crdpm":   {{built(b), "apply", "-f", objects}},
		"kubectl": {{kubectl, "apply", "--server-side", "-f", crds}, {kubectl, "wait", "--for=condition=Established", "crds", "--all"}},
		"helm":    {{testenv.Program(b, "helm"), "install", "crds", chart}},
	}
}

// settle lets an API server finish what it does in the background.
func settle() { time.Sleep(3 * time.Second) }

// BenchmarkPeersApply gives each run a new API server, and a home with no cache.
func BenchmarkPeersApply(b *testing.B) {
	contenders, took := installers(b), timings{}
	for b.Loop() {
		for contender, commands := range contenders {
			func() {
				var servers testenv.Suite
				defer servers.Close()
				env := []string{"KUBECONFIG=" + servers.KubeAPIServer(b).Kubeconfig, "HOME=" + b.TempDir()}
				settle()
				took.time(b, contender, env, commands...)
			}()
		}
	}
	took.report(b)
}

// BenchmarkPeersApplyAgain has nothing to do. Each contender keeps its server and its cache.
func BenchmarkPeersApplyAgain(b *testing.B) {
	contenders, took, envs := installers(b), timings{}, map[string][]string{}
	delete(contenders, "helm") // It never looks at a CRD again.
	for contender, commands := range contenders {
		envs[contender] = []string{"KUBECONFIG=" + testenv.KubeAPIServer(b).Kubeconfig, "HOME=" + b.TempDir()}
		timings{}.time(b, contender, envs[contender], commands...)
	}
	for b.Loop() {
		for contender, commands := range contenders {
			settle()
			took.time(b, contender, envs[contender], commands[0])
		}
	}
	took.report(b)
}

// BenchmarkPeersCheck has nothing to report. Each run has a new home, as it would in a pull request.
func BenchmarkPeersCheck(b *testing.B) {
	server, program, took := testenv.KubeAPIServer(b), built(b), timings{}
	crds := filepath.Join(b.TempDir(), "crds.yaml")
	write(crds, crdsOf(b, *toApply))
	server.MustKubectl(b, "", "apply", "--server-side", "-f", crds)
	for b.Loop() {
		for contender, command := range map[string][]string{
			"crdpm":   {program, "check", "-f", crds},
			"kubectl": {filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl"), "diff", "--server-side", "-f", crds},
		} {
			settle()
			took.time(b, contender, []string{"KUBECONFIG=" + server.Kubeconfig, "HOME=" + b.TempDir()}, command)
		}
	}
	took.report(b)
}

// BenchmarkPeersDiff times the whole program beside the mere decoding of its input, on one thread of this process.
func BenchmarkPeersDiff(b *testing.B) {
	program := built(b)
	before := testenv.Shared(b, "corpus", *toDiffOld)
	after := testenv.Shared(b, "corpus", *toDiffNew)
	files := slices.Concat(must(filepath.Glob(filepath.Join(before, "*.yaml"))), must(filepath.Glob(filepath.Join(after, "*.yaml"))))
	took := timings{}
	for b.Loop() {
		took.time(b, "crdpm", nil, []string{program, "diff", before, after})
		start := time.Now()
		for _, file := range files {
			var crd bundle.CRD
			must(0, yaml.Unmarshal(must(os.ReadFile(file)), &crd.CustomResourceDefinition))
		}
		took["decoding"] = append(took["decoding"], time.Since(start))
	}
	took.report(b)
}

func BenchmarkStart(b *testing.B) {
	program, took := built(b), timings{}
	for b.Loop() {
		took.time(b, "crdpm", nil, []string{program, "--help"})
	}
	took.report(b)
}
