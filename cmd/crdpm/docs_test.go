package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// notRun has the commands in the docs that this test leaves out, each with the test that runs it. A test fails on one that no page has.
var notRun = map[string]string{
	"make test":                     "it is all the tests",
	"make build":                    "TestDemo in examples/demo",
	"make demo":                     "TestDemo in examples/demo",
	"go install ./cmd/crdpm":        "TestDemo in examples/demo",
	"make dist ":                    "TestArchive in internal/dist, for one platform",
	"make image ":                   "TestImage in internal/dist",
	"kubectl get crdextension NAME": "TestController in controller",
	"kubectl port-forward ":         "none, since no kubelet runs the pod",
}

// The reader of a page has gateway-api installed, unless the page says otherwise here.
const installed = "crdpm apply -f apis/"

var beforePage = map[string]string{
	"README.md":          "kubectl apply -f widgets/crd.yaml; kubectl wait --for=condition=Established crd/widgets.example.com; kubectl apply -f widgets/small.yaml",
	"docs/adopting.md":   "uninstall; rm -r apis; kubectl apply -f config/crd/bases",
	"docs/upgrading.md":  "uninstall",
	"docs/fleets.md":     installed + "; kubectl apply -f deployment.yaml",
	"docs/installing.md": installed + "; kubectl apply -f apis/",
	"docs/registries.md": installed + "; crdpm solve -f apis/",
	// In place of the sandbox, which has tests of its own.
	"examples/README.md": `mkdir bin; cp "$KUBECONFIG" bin/kubeconfig; sed -i "s/127.0.0.1:5001/$REGISTRY/" examples/teapots/cluster/extension.yaml
crdpm publish oci://$REGISTRY/apis/teapots -f examples/teapots/releases/v1.1.0
kubectl apply -f examples/teapots/cluster/extension.yaml
crdpm controller 2>/dev/null`,
}

// beforeExample readies the cluster for a command's example, where the examples before it leave it unfit.
var beforeExample = map[string]string{
	"apply":   "kubectl delete crdextensions --all",
	"explain": "crdpm apply -f adopt.yaml",
	"why":     "kubectl apply -f apis/",
	"restore": `kubectl create secret generic -n crdpm-system $BACKUP-00001 --type crdpm.dev/backup --from-file backup.yaml=crdpm-backups/routes.yaml
kubectl label secret -n crdpm-system $BACKUP-00001 crdpm.dev/backup=$BACKUP`,
}

// prelude notes each wrong exit code of crdpm, even where bash would pass over it. What serves does so in the
// background, until the next one starts or the script ends.
const prelude = `set -euo pipefail
touch failures
want=0 server= BACKUP=backup-widgets-20260102-150405-k3tq7mzd CRDPM=$(command -v crdpm)
crdpm() {
	local code=0
	case $1 in
	serve) start / "$@" --listen "$ADDRESS" ;;
	controller) start /readyz "$@" --health-address "$ADDRESS" ;;
	apply | migrate) "$CRDPM" "$@" --drain 1s || code=$? ;;
	*) "$CRDPM" "$@" || code=$? ;;
	esac
	[ $code = $want ] || echo "crdpm $* exits with $code, want $want" >>"$HOME/failures"
}
start() {
	stop
	"$CRDPM" "${@:2}" &
	server=$!
	until kubectl --server "http://$ADDRESS" get --raw "$1" &>/dev/null; do kill -0 $server; sleep 0.2; done
}
stop() {
	[ -n "$server" ] || return 0
	kill $server
	wait $server || echo "the server exits with $?" >>"$HOME/failures"
	server=
}
trap stop EXIT
uninstall() {
	crdpm disown gateway-api
	kubectl delete -f config/crd/bases
}
`

func TestCommandsInDocsAndHelp(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	run := func(name, before, script string, prints []string) {
		t.Run(name, func(t *testing.T) {
			dir := r.folder(t)
			cmd := exec.CommandContext(t.Context(), "bash", "-c", prelude+"{ "+before+"; } >/dev/null\n"+runnable(r.here.Replace(script)))
			cmd.Dir, cmd.Env, cmd.WaitDelay = dir, append([]string{"HOME=" + dir}, r.env...), time.Second
			out, err := cmd.CombinedOutput()
			t.Logf("%s", out)
			if err != nil {
				t.Errorf("the script ends with %v", err)
			}
			if failures := must(os.ReadFile(filepath.Join(dir, "failures"))); len(failures) > 0 {
				t.Errorf("%s", failures)
			}
			printed := strings.Join(strings.Fields(string(out)), " ")
			for _, line := range prints {
				for part := range strings.SplitSeq(r.here.Replace(line), "…") {
					if !strings.Contains(printed, strings.Join(strings.Fields(part), " ")) {
						t.Errorf("no command prints %q", part)
					}
				}
			}
			_, _ = r.server.Kubectl(t, "", "delete", "crdextensions,apideployments", "--all") // The last page removes the kinds.
		})
	}

	var help strings.Builder
	for _, cmd := range commands()[1:] {
		if cmd.Example == "" {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		help.WriteString(beforeExample[cmd.Name()] + "\n" + cmd.Example + "\n")
	}
	run("help", installed, help.String(), nil)

	const removes = "docs/installing.md"
	for _, page := range append(slices.DeleteFunc(pages(), func(p string) bool { return p == removes }), removes) {
		var script string
		var prints []string
		for _, b := range blocksOf(page) {
			switch b.language {
			case "sh":
				script += b.text
			case "text":
				prints = append(prints, strings.Split(b.text, "\n")...)
			}
		}
		if script != "" {
			run(page, cmp.Or(beforePage[page], installed), script, prints)
		}
	}
}

// runnable leaves out what is not run, and has each command expect the exit code that its comment tells.
func runnable(script string) string {
	var lines []string
	for line := range strings.SplitSeq(script, "\n") {
		command, comment, _ := strings.Cut(line, " # ")
		switch command = strings.TrimSuffix(strings.TrimSpace(command), " &"); {
		case excuse(command) != "":
		case strings.Contains(comment, "exits 1"):
			lines = append(lines, "want=1", command, "want=0")
		default:
			lines = append(lines, command)
		}
	}
	return strings.Join(lines, "\n")
}

// excuse returns the key of notRun that a command starts with, if any.
func excuse(command string) string {
	for start := range notRun {
		if strings.HasPrefix(command, start) {
			return start
		}
	}
	return ""
}

func TestNoCommandEscapesTheTest(t *testing.T) {
	t.Parallel()
	// A command that a report suggests is indented, and so does not match.
	command := regexp.MustCompile(`^(\$ )?(\S+/)?(crdpm|kubectl|helm) |\| *crdpm `)
	excused := map[string]bool{}
	for _, page := range pages() {
		if page == "docs/commands.md" { // It is made of --help.
			continue
		}
		for _, b := range blocksOf(page) {
			for line := range strings.SplitSeq(b.text, "\n") {
				if b.language == "sh" {
					excused[excuse(line)] = true
				} else if command.MatchString(line) {
					t.Errorf("%s: no test runs %q; put it into an sh block", page, line)
				}
			}
		}
	}
	for start := range notRun {
		if !excused[start] {
			t.Errorf("no page has %q any more", start)
		}
	}
}

const root = "../.."

// pages returns the path of each page, from the root.
func pages() (paths []string) {
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*.md"} {
		for _, path := range must(filepath.Glob(filepath.Join(root, pattern))) {
			paths = append(paths, must(filepath.Rel(root, path)))
		}
	}
	return paths
}

func textOf(path string) string { return string(must(os.ReadFile(filepath.Join(root, path)))) }

type block struct{ language, text string }

var fenced = regexp.MustCompile("(?ms)^( *)```(\\w*)\n(.*?)^ *```$")

func blocksOf(page string) (blocks []block) {
	for _, match := range fenced.FindAllStringSubmatch(textOf(page), -1) {
		blocks = append(blocks, block{match[2], strings.ReplaceAll("\n"+match[3], "\n"+match[1], "\n")[1:]})
	}
	return blocks
}

func TestLinksInDocs(t *testing.T) {
	t.Parallel()
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	for _, page := range pages() {
		for _, match := range link.FindAllStringSubmatch(textOf(page), -1) {
			target, anchor := filepath.Join(filepath.Dir(page), cmp.Or(match[1], filepath.Base(page))), match[2]
			if _, err := os.Stat(filepath.Join(root, target)); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchorsOf(target), anchor) {
				t.Errorf("%s: %s has no heading #%s", page, target, anchor)
			}
		}
		if strings.HasPrefix(page, "docs/") {
			contains(t, textOf("README.md"), "("+page+")")
		}
	}
}

var heading, punctuation = regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)

// anchorsOf returns the names that GitHub gives a page's headings.
func anchorsOf(page string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(textOf(page), ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}

func TestEachFindingRiskAndReasonHasAdvice(t *testing.T) {
	t.Parallel()
	firstCells := strings.Join(regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(textOf("docs/troubleshooting.md"), -1), "")
	for folder, declaration := range map[string]string{
		"pkg/apis/v1alpha1": `(?:FindingType|Reason\w+)`, "internal/engine/audit": "RiskType", "controller": `reason\w* +reason`,
	} {
		var source strings.Builder
		for _, file := range must(filepath.Glob(filepath.Join(root, folder, "*.go"))) {
			source.Write(must(os.ReadFile(file)))
		}
		constants := regexp.MustCompile(`\b`+declaration+` += "(\w+)"`).FindAllStringSubmatch(source.String(), -1)
		if len(constants) == 0 {
			t.Errorf("%s declares no %s", folder, declaration)
		}
		for _, constant := range constants {
			if !strings.Contains(firstCells, "`"+constant[1]+"`") {
				t.Errorf("docs/troubleshooting.md has no row for %s of %s", constant[1], folder)
			}
		}
	}
}
