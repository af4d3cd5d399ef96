package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/internal/test/testgit"
)

func widgetsWith(t *testing.T, fields ...string) string {
	return testcrd.Manifest(t, testcrd.New("example.com", "Widget", testcrd.Version("v1", fields...)))
}

func newFolder(t *testing.T, name string) string {
	return "oci-layout:" + filepath.Join(t.TempDir(), name)
}

// wantImport runs import, and holds its rows to those wanted: each starts with a
// tag and its result, and goes on with a part of the detail.
func wantImport(t *testing.T, code int, args []string, want ...string) imported {
	t.Helper()
	result := decode[imported](t, crdpm(t, code, "", append([]string{"import", "-ojson"}, args...)...))
	if len(result.Tags) != len(want) {
		t.Fatalf("got %+v, want %q", result.Tags, want)
	}
	for i, tag := range result.Tags {
		if part, ok := strings.CutPrefix(want[i], tag.Tag+" "+string(tag.Result)); !ok || !strings.Contains(tag.detail()+"$", strings.TrimSpace(part)) {
			t.Errorf("got %s %s %s\nwant %s", tag.Tag, tag.Result, tag.detail(), want[i])
		}
	}
	return result
}

func TestGitGivesTheDigestsOfPublish(t *testing.T) {
	t.Parallel()
	for _, name := range testenv.Sample(t, 1, folders(t, "corpus")) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			project := testgit.New(t)
			published, versions := sampledSource(t, name, 3)
			for _, version := range versions {
				files := testgit.Files{}
				for _, path := range must(filepath.Glob(testenv.Shared(t, "corpus", name, version, "*", "*.*"))) {
					files[filepath.Base(filepath.Dir(path))+"/"+filepath.Base(path)] = string(must(os.ReadFile(path)))
				}
				project.Tag(version, files)
			}
			ref := newFolder(t, name)
			crdpm(t, exitYes, "", "import", ref, "--git", project.Dir, "--tags", ">=0.0.0-0", "--standard", "standard", "--experimental", "experimental")
			if got, want := crdpm(t, exitYes, "", "versions", ref, "-ojson"), crdpm(t, exitYes, "", "versions", published, "-ojson"); got != want {
				t.Errorf("import gives %s\npublish gives %s", got, want)
			}
			last := versions[len(versions)-1]
			terms := "git: {standard: [standard], experimental: [experimental]}, version: " + last
			selected := decode[plan.Answer](t, crdpm(t, exitYes, extension(name, project.Host("", "").URL, terms), "solve", "-f-", "-ojson")).Selected[0]
			contains(t, digestsOf(t, ref+":"+last), selected.Digest)
		})
	}
}

func TestImportFollowsAProjectsHistory(t *testing.T) {
	t.Parallel()
	project := testgit.New(t)
	project.Tag("v0.1.0", testgit.Files{"hack/crds.yaml": widgetsWith(t)})
	project.Tag("1.0.0", testgit.Files{"deploy/crds.yaml": widgetsWith(t, "size"), "api/kustomization.yaml": "resources: []"})
	project.Tag("v1.1.0", testgit.Files{"api/w.yaml": "kind: {{ .Values.kind }}", "deploy/crds.yaml": widgetsWith(t, "size")})
	project.Tag("v1.2.0-rc.1", testgit.Files{"api/w.yaml": widgetsWith(t, "size", "colour")})
	project.Tag("v1.2.0", testgit.Files{"api": testgit.Link("gen"), "gen/w.yaml": widgetsWith(t, "colour"), "next/w.yaml": widgetsWith(t, "colour", "shape")})
	project.Tag("v1.3.0", testgit.Files{"api/w.yaml": testgit.Link("../../w.yaml")})
	project.Tag("v1.4.0", testgit.Files{"api/w.yaml": widgetsWith(t), "api/more": testgit.Submodule})
	project.Tag("v1.10.0+build", testgit.Files{"api/w.yaml": widgetsWith(t, "colour")})
	project.Tag("nightly", testgit.Files{})
	var connections atomic.Int32
	url := project.Serve(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodGet {
			connections.Add(1)
		}
		return true
	})
	ref := "oci://" + testenv.Registry(t) + "/apis/widgets"
	args := func(tags string, more ...string) []string {
		return append([]string{ref, "--git", url, "--tags", tags, "--standard", "./api/", "--standard", "deploy/crds.yaml", "--experimental", "next", "--kubernetes", ">=1.30"}, more...)
	}

	wantImport(t, exitYes, args("1.0", "--dry-run"), "1.0.0 imported")
	crdpm(t, exitNoAnswer, "", "versions", ref)

	result := wantImport(t, exitNo, args("*"),
		"v0.1.0 failed no CustomResourceDefinition in api or deploy/crds.yaml; this tag has hack/crds.yaml",
		"1.0.0 imported from deploy/crds.yaml$",
		"v1.1.0 failed api/w.yaml:1: is an unrendered Helm template",
		"v1.2.0 imported from api, next; breaking",
		"v1.3.0 failed api/w.yaml: a link leads out of the repository",
		"v1.4.0 failed api/more: a submodule is not read",
		"v1.10.0+build imported from api$")
	if b := result.Tags[3].Breaks[0]; b.From.String() != "v1.0.0" || b.Changes[0].Path != ".spec.size" {
		t.Errorf("got the break %+v", b)
	}
	if again := crdpm(t, exitYes, widgetsWith(t, "size"), "publish", ref+":v1.0.0", "--standard", "-", "--kubernetes", ">=1.30"); !strings.Contains(again, result.Tags[1].Digest) {
		t.Errorf("publish does not find its own content:\n%s", again)
	}

	wantImport(t, exitYes, args("~1.2.0-0"), "v1.2.0-rc.1 imported", "v1.2.0 skipped published already")
	connections.Store(0)
	if out := crdpm(t, exitYes, "", append([]string{"import"}, args("1.0 || 1.2")...)...); !strings.HasSuffix(out, "0 imported, 2 skipped, 0 failed\n") || connections.Load() != 1 {
		t.Errorf("with nothing missing, git connected %d times:\n%s", connections.Load(), out)
	}
}

// The next path may hold stale copies, which would be published for good.
func TestImportStopsAtAFileThatIsNoManifest(t *testing.T) {
	t.Parallel()
	project := testgit.New(t)
	project.Tag("v1.0.0", testgit.Files{"crds.yaml": "foo: bar", "old/w.yaml": widgetsWith(t)})
	args := []string{"oci-layout:" + t.TempDir() + "/widgets", "--git", project.Dir, "--tags=*", "--standard=crds.yaml", "--standard=old"}
	wantImport(t, exitNo, args, "v1.0.0 failed crds.yaml:1: holds no Kubernetes object")
}

func TestImportSelectsTags(t *testing.T) {
	t.Parallel()
	project := testgit.New(t)
	for tag, field := range map[string]string{"v1.0.0": "a", "1.0.0": "a", "v1.1.0": "a", "1.1.0": "b", "v2.0.0-rc.1": "a", "client/v8.0.0": "a", "--upload-pack=1.0.0": "a"} {
		project.Tag(tag, testgit.Files{"-crds/w.yaml": widgetsWith(t, field), "README": tag})
	}
	project.Git("", "tag", "v1.2.0", "v1.0.0^{}")
	project.Git("", "tag", "v1.3.0", "v1.0.0:README")
	ref := newFolder(t, "widgets")
	args := func(more ...string) []string {
		return append([]string{ref, "--git", project.Dir, "--standard=-crds"}, more...)
	}

	wantImport(t, exitNo, args("--tags", "*"), "v1.0.0 imported", "v1.1.0 failed the tags v1.1.0 and 1.1.0 hold different CRDs", "v1.2.0 imported", "v1.3.0 failed not a tree")
	wantImport(t, exitYes, args("--tags", "1.1", "--tag-prefix", "v"), "v1.1.0 imported")
	wantImport(t, exitYes, args("--tags", "*", "--tag-prefix", "client/"), "client/v8.0.0 imported")
	wantImport(t, exitYes, args("--tags", "*", "--tag-prefix=--upload-pack=", "--name", "widgets"), "--upload-pack=1.0.0 skipped")

	for want, args := range map[string][]string{
		`go from v1.0.0 to v2.0.0-rc.1; for other tags, set --tag-prefix to one of "--upload-pack=", "client/"`: args("--tags", "9"),
		"only pre-releases match":                 args("--tags", ">1.9"),
		"no tag is a version such as helm-v1.2.0": args("--tags", "*", "--tag-prefix", "helm-"),
		"--tags is missing":                       args(),
		"holds the export widgets":                args("--tags", "*", "--name", "gadgets"),
		"not a path within the repository":        args("--tags", "*", "--standard", "a/../../b"),
		"is not the key of an annotation":         args("--tags", "*", "--version-annotation", "a b"),
		"invalid Git URL":                         args("--tags", "*", "--git=--upload-pack=x"),
		"does not appear to be a git repository":  args("--tags", "*", "--git", t.TempDir()),
		"follows --git":                           args("https://me:hunter2@git.example/w"),
	} {
		if _, stderr, code := invoke(t.Context(), "", append([]string{"import"}, args...)...); code != exitNoAnswer || !strings.Contains(stderr, want) || strings.Contains(stderr, "hunter2") {
			t.Errorf("%q exits with %d: %s\nwant %s", args, code, stderr, want)
		}
	}
}

func TestImportResumesAfterAnOutage(t *testing.T) {
	t.Parallel()
	project := testgit.New(t)
	for minor := range 5 {
		project.Tag(fmt.Sprintf("v0.%d.0", minor), testgit.Files{"w.yaml": widgetsWith(t, fmt.Sprint("field", minor))})
	}
	var connectionsLeft atomic.Int32
	url := project.Serve(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodGet && connectionsLeft.Add(-1) < 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return false
		}
		return true
	})
	args := []string{newFolder(t, "widgets"), "--git", url, "--standard", ".", "--tags"}

	// However many tags there are, it takes one connection for their names, one for their folders and one for their files.
	connectionsLeft.Store(3)
	wantImport(t, exitYes, append(args, "0.1"), "v0.1.0 imported")
	connectionsLeft.Store(2)
	wantImport(t, exitNoAnswer, append(args, "*"), "v0.0.0 failed 503", "v0.1.0 skipped", "v0.2.0 failed 503", "v0.3.0 failed 503", "v0.4.0 failed not tried")
	connectionsLeft.Store(3)
	wantImport(t, exitYes, append(args, "*"), "v0.0.0 imported", "v0.1.0 skipped", "v0.2.0 imported", "v0.3.0 imported", "v0.4.0 imported")
}

func TestPublishingToGitGetsTheImportCommand(t *testing.T) {
	t.Parallel()
	_, stderr, code := invoke(t.Context(), widgetsWith(t), "publish", "https://me:hunter2@git.example/shop/widgets.git", "--version=v1.0.0", "--standard=-")
	if code != exitNoAnswer || !strings.Contains(stderr, "crdpm import oci://REGISTRY/widgets --git https://git.example/shop/widgets.git --tags") || strings.Contains(stderr, "hunter2") {
		t.Errorf("exits with %d: %s", code, stderr)
	}
}

func TestPublishWhatHelmRenders(t *testing.T) {
	t.Parallel()
	helm, dir := testenv.Program(t, "helm"), t.TempDir()
	gadgets := testcrd.Manifest(t, testcrd.New("example.com", "Gadget", testcrd.Version("v1")))
	for name, content := range map[string]string{
		"Chart.yaml":             "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
		"crds/gadgets.yaml":      gadgets,
		"templates/widgets.yaml": "{{- if .Values.crds }}\n" + strings.ReplaceAll(widgetsWith(t, "size"), "example.com", "{{ .Values.group }}") + "{{- end }}\n",
		"templates/empty.yaml":   "# Only a comment is left of this.\n",
		"templates/config.yaml":  "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}}\ndata: {alert: {{ `'{{ $value }}'` }} }\n",
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	render := func(flags ...string) string {
		cmd := exec.Command(helm, append([]string{"template", "shop", dir}, flags...)...)
		cmd.Env = []string{"HOME=" + t.TempDir()}
		return string(must(cmd.Output()))
	}
	ref := newFolder(t, "shop") + ":v1.0.0"
	crdpm(t, exitNoAnswer, render(), "publish", ref, "--standard", "-")
	crdpm(t, exitYes, render("--include-crds", "--set", "crds=true,group=example.com"), "publish", ref, "--standard", "-")
	if out := crdpm(t, exitYes, gadgets+widgetsWith(t, "size"), "publish", ref, "--standard", "-"); !strings.Contains(out, "with the same content") {
		t.Errorf("the plain CRDs give another release:\n%s", out)
	}
}
