package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testenv"
)

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// onlyParsed matches the lines that wait for a person or a signal, reach the
	// internet, or need something that the page only names. Other tests do those things.
	onlyParsed = regexp.MustCompile(`^\s*(make|go|tar|source|cosign|kubeconform) |https://|--server |port-forward|cosign |jq |` +
		`crdpm(-sandbox| (login|serve|controller|completion))|--secret | REF |BACKUP|crdpm-backups/|crdextension NAME`)
	crdpmCall = regexp.MustCompile(`(^|\s)crdpm [a-z].*?( [|>#&]|$)`)
	link      = regexp.MustCompile(`\]\(([^):#]+)[)#]`)
)

// prelude notes each exit code but 0, even where bash would pass over it. The reader has installed the export before.
const prelude = `crdpm() { command crdpm "$@" || echo "crdpm $* exits with $?" >>"$HOME/failures"; }
set -euxo pipefail
touch failures
crdpm apply -f apis/
`

// beforeExample readies the cluster for a command's example, where the examples before it leave it unfit.
var beforeExample = map[string]string{
	"apply":   "kubectl delete crdextensions --all",
	"explain": "crdpm apply -f adopt.yaml",
	"why":     "kubectl apply -f apis/",
}

func pages() []string {
	return slices.Concat(must(filepath.Glob("../../*.md")), must(filepath.Glob("../../docs/*.md")))
}

// The pages speak of Gateway API and of widgets. Here both have the example's CRD.
func TestCommandsInDocsAndHelp(t *testing.T) {
	t.Parallel()
	host, server := testenv.Registry(t), pool.KubeAPIServer(t)
	for _, export := range []string{"gateway-api", "widgets"} {
		for _, version := range []string{"v1.1.0", "v1.2.0", "v2.0.0"} {
			release := filepath.Join(examples, "teapots/releases", version)
			crdpm(t, exitYes, "", "publish", "oci://"+host+"/apis/"+export+":"+version, "--standard", release+"/standard", "--experimental", release+"/experimental")
		}
	}
	here := strings.NewReplacer("registry.example", host, "registry.internal", host+"/internal", "\\\n", " ",
		"httproutes.gateway.networking.k8s.io", teapotCRD, "httproute.spec.rules.timeouts", "teapot.spec.tea",
		// No release is installed yet, and no controller empties a namespace.
		"helm upgrade", "helm upgrade --install", "kubectl delete", "kubectl delete --ignore-not-found --wait=false")
	kubeconfig := joinKubeconfigs(t, map[string]string{"staging": server.Kubeconfig, "production": server.Kubeconfig})
	server.MustKubectl(t, "", "config", "use-context", "staging", "--kubeconfig", kubeconfig)
	server.MustKubectl(t, "", "create", "namespace", "cafe")
	crdpm(t, exitYes, "", "install", "--kubeconfig", kubeconfig)

	run := func(name, script string) {
		t.Run(name, func(t *testing.T) {
			dir := readersFolder(t, "oci://"+host+"/apis/gateway-api")
			lines := strings.Split(here.Replace(script), "\n")
			for i, line := range lines {
				if onlyParsed.MatchString(line) {
					if lines[i] = strings.TrimRight(crdpmCall.FindString(line), "|>#&"); lines[i] != "" {
						lines[i] += " --help >/dev/null"
					}
				}
			}
			cmd := exec.CommandContext(t.Context(), "bash", "-c", prelude+strings.Join(lines, "\n"))
			cmd.Dir = dir
			cmd.Env = []string{"HOME=" + dir, "KUBECONFIG=" + kubeconfig, "R=oci://" + host + "/imported", "TOKEN=token",
				"PATH=" + os.Getenv("KUBEBUILDER_ASSETS") + string(os.PathListSeparator) + os.Getenv("PATH")}
			out, err := cmd.CombinedOutput()
			if failures := must(os.ReadFile(filepath.Join(dir, "failures"))); err != nil || len(failures) > 0 {
				t.Errorf("%sthe script ends with %v:\n%s", failures, err, out)
			}
			_, _ = server.Kubectl(t, "", "delete", "crdextensions", "--all") // The last page removes the kind.
		})
	}
	testenv.Program(t, "helm")
	var help strings.Builder
	for _, cmd := range commands()[1:] {
		if cmd.Example == "" {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		help.WriteString(beforeExample[cmd.Name()] + "\n" + cmd.Example + "\n")
	}
	run("help", help.String())
	all := pages()
	last := slices.Index(all, "../../docs/removing.md")
	for _, page := range slices.Concat(all[:last], all[last+1:], all[last:last+1]) {
		var script string
		for _, block := range shellBlock.FindAllStringSubmatch(string(must(os.ReadFile(page))), -1) {
			script += block[1]
		}
		if script != "" {
			run(filepath.Base(page), script)
		}
	}
}

// readersFolder holds the files that the pages take their reader to have.
func readersFolder(t *testing.T, source string) string {
	dir, releases := t.TempDir(), filepath.Join(examples, "teapots/releases")
	for to, from := range map[string]string{
		"examples": examples, "old": releases + "/v1.1.0/standard", "new": releases + "/v1.2.0/standard",
		"experimental": releases + "/v1.2.0/experimental", "config/crd/bases": releases + "/v1.2.0/standard",
		"chart/crds": releases + "/v1.2.0/standard",
	} {
		must(0, os.CopyFS(filepath.Join(dir, to), os.DirFS(from)))
	}
	teapot := string(must(os.ReadFile(filepath.Join(examples, "teapots/cluster/teapot.yaml"))))
	const chart = "{apiVersion: v2, name: chart, version: 1.0.0}"
	for name, content := range map[string]string{
		"apis/gateway-api.yaml": extension("gateway-api", source, "version: v1.2.0"), "extension.yaml": extension("gateway-api", source, "version: v1.2.0"),
		"adopt.yaml":            extension("gateway-api", source, "version: v1.2.0, adopt: true"),
		"apiexport.yaml":        "{apiVersion: crdpm.dev/v1alpha1, kind: APIExport, metadata: {name: widgets}, spec: {version: v1.3.0, channels: {standard: {paths: [new]}}}}",
		"manifests/teapot.yaml": teapot, "apps/teapot.yaml": teapot, "old.yaml": teapot, "new.yaml": teapot, "crdpm/.keep": "",
		"chart/Chart.yaml": chart, "chart/templates/teapot.yaml": teapot, "mesh/Chart.yaml": chart, "mesh/templates/teapot.yaml": teapot,
	} {
		write(filepath.Join(dir, name), content)
	}
	return dir
}

func TestLinksInDocs(t *testing.T) {
	t.Parallel()
	for _, page := range append(pages(), examples+"/README.md") {
		for _, target := range link.FindAllStringSubmatch(string(must(os.ReadFile(page))), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), target[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
	for _, page := range must(filepath.Glob("../../docs/*.md")) {
		contains(t, string(must(os.ReadFile("../../README.md"))), "(docs/"+filepath.Base(page)+")")
	}
}
