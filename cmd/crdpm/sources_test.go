package main

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/internal/test/testgit"
)

// digestsOf returns what `versions` says of a source, without its name.
func digestsOf(t *testing.T, args ...string) string {
	t.Helper()
	return fmt.Sprint(decode[history](t, crdpm(t, exitYes, "", append([]string{"versions", "-ojson"}, args...)...)).Versions)
}

// A user runs the real program, in a home of their own, and so with a cache and with git's settings.
type user struct {
	*testing.T
	home string
	env  []string
}

func newUser(t *testing.T, env ...string) user { return user{t, t.TempDir(), env} }

// run returns stdout and stderr. The program has to exit with code.
func (u user) run(code int, stdin string, program string, args ...string) (stdout, stderr string) {
	u.Helper()
	var out, errs strings.Builder
	cmd := exec.CommandContext(u.Context(), testenv.Program(u, program), args...)
	cmd.Dir, cmd.Env = u.home, append([]string{"HOME=" + u.home, "PATH=" + os.Getenv("PATH")}, u.env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &errs
	if _ = cmd.Run(); cmd.ProcessState.ExitCode() != code {
		u.Fatalf("%s %s exits with %d, want %d\n%s%s", program, strings.Join(args, " "), cmd.ProcessState.ExitCode(), code, &out, &errs)
	}
	return out.String(), errs.String()
}

func (u user) selects(objects string, flags ...string) string {
	u.Helper()
	stdout, _ := u.run(exitYes, objects, "crdpm", append([]string{"solve", "-f-", "-ojson"}, flags...)...)
	return decode[plan.Answer](u.T, stdout).Selected[0].Version.String()
}

func (u user) isRefused(objects, message string, flags ...string) {
	u.Helper()
	_, stderr := u.run(exitNoAnswer, objects, "crdpm", append([]string{"solve", "-f-"}, flags...)...)
	contains(u.T, stderr, message)
}

func notedWidgets(t *testing.T, note string, fields ...string) testgit.Files {
	crd := testcrd.New("example.com", "Widget", testcrd.Version("v1", fields...))
	crd.Annotations = map[string]string{"example.com/version": note}
	return testgit.Files{"config/crd/bases/widgets.yaml": testcrd.Manifest(t, crd)}
}

func TestGitSource(t *testing.T) {
	t.Parallel()
	project := testgit.New(t)
	project.Tag("v0.1.0", testgit.Files{"README.md": "No CRDs yet."})
	project.Tag("v1.0.0", notedWidgets(t, "v1.0.0", "a"))
	project.Tag("v1.0.1", notedWidgets(t, "v1.0.0", "a", "b"))
	project.Tag("v1.1.0", notedWidgets(t, "v1.1.0", "a", "b", "c"))
	project.Tag("v9.0.0", notedWidgets(t, "v1.0.0", "a"))
	host := project.Host("", "")
	const terms = "git: {standard: [config/crd/bases]}, releases: {versionAnnotation: example.com/version}, "
	pin, latest := extension("project", host.URL, terms+"version: v1.0.1"), extension("project", host.URL, terms+"upgradePolicy: Latest")
	u := newUser(t)

	// Every visit starts with the same requests, and a warm run makes nothing but the visit that lists the tags.
	equal(t, "the selection", u.selects(pin), "v1.0.1")
	cold := host.Requests.Swap(0)
	equal(t, "the selection", u.selects(pin), "v1.0.1")
	if warm := host.Requests.Swap(0); warm > 2 || cold > warm+5 {
		t.Errorf("a pin takes %d requests, and then %d", cold, warm)
	}
	stdout, stderr := u.run(exitYes, latest, "crdpm", "solve", "-f-")
	contains(t, stdout, "v1.1.0")
	contains(t, stderr, "@v9.0.0: it is passed over, since its CRDs name the release v1.0.0")

	patches := testgit.New(t)
	for _, version := range []string{"v1.0.0", "v1.0.1", "v1.0.2"} {
		patches.Tag(version, notedWidgets(t, version, "a"))
	}
	contains(t, crdpm(t, exitYes, extension("project", "file://"+patches.Dir, terms+"version: v1.0.2"), "why", "project", "-f-"), "This leaves out 2 releases")

	host.Down.Store(true)
	u.isRefused(pin, "503")
	equal(t, "the selection", u.selects(pin, "--offline"), "v1.0.1")
	host.Down.Store(false)

	u.isRefused(extension("project", host.URL, "version: v1.0.0"), "say where it has its CRDs")
	u.isRefused(extension("project", host.URL, terms+"version: v0.1.0"), "no CustomResourceDefinition in config/crd/bases")
	u.isRefused(extension("project", "http://git.example/project", terms), "CrdExtension project: spec.source: http://git.example/project")
	u.isRefused(extension("project", host.URL+"@v1.0.0", terms), "pin the release in spec.version")
	u.isRefused(extension("project", host.URL, terms+"verify: {publicKeys: [key]}"), "cannot check a signature")
	u.isRefused(extension("project", strings.Replace(host.URL, "//", "//me:hunter2@", 1), terms), "the source "+host.URL+" must not hold credentials")

	patched := extension("project", host.URL, `version: v1.1.0, git: {standard: [config], patches: [
		{crds: [widgets.*], version: ">=1.1", merge: {spec: {names: {shortNames: [w]}}}}, {crds: [widgets.*], version: "<1.1", merge: {spec: {scope: Nowhere}}}]}`)
	byHand := testcrd.New("example.com", "Widget", testcrd.Version("v1", "a", "b", "c"))
	byHand.Annotations, byHand.Spec.Names.ShortNames = map[string]string{"example.com/version": "v1.1.0"}, []string{"w"}
	contains(t, crdpm(t, exitYes, patched, "solve", "-f-", "-ojson"),
		decode[published](t, crdpm(t, exitYes, testcrd.Manifest(t, byHand), "publish", newFolder(t, "project")+":v1.1.0", "--standard=-", "-ojson")).Digest)

	// Commands take it as a reference, and find the usual paths.
	imported := newFolder(t, "project")
	wantImport(t, exitYes, []string{newFolder(t, "noted"), "--git", project.Dir, "--tags=>=1.1", "--standard=config/crd/bases", "--version-annotation=example.com/version"},
		"v1.1.0 imported", "v9.0.0 skipped passed over")
	crdpm(t, exitYes, "", "import", imported, "--git", project.Dir, "--tags=>=1", "--standard=config/crd/bases")
	equal(t, "the digests", digestsOf(t, host.URL), digestsOf(t, imported))
	mirrored := newFolder(t, "project")
	crdpm(t, exitYes, "", "mirror", "file://"+project.Dir+"//config/crd", mirrored)
	equal(t, "the digests", digestsOf(t, mirrored), digestsOf(t, imported))
	equal(t, "the manifests", crdpm(t, exitYes, "", "pull", host.URL+"@v1.0.1"), crdpm(t, exitYes, "", "pull", imported+":v1.0.1"))
	contains(t, crdpm(t, exitNo, "", "diff", host.URL+"@v1.1.0", host.URL+"@v1.0.1"), ".spec.c")
	contains(t, crdpm(t, exitYes, "", "show", host.URL), "project v9.0.0")
	contains(t, crdpm(t, exitYes, "", "explain", host.URL+"@v1.1.0", "widget.spec"), "c ")
	equal(t, "the selection", u.selects(crdpm(t, exitYes, "", "add", host.URL+"@v1.1.0")), "v1.1.0")

	// What was pruned from the cache is made again, and has to come out the same.
	u.run(exitYes, "", "crdpm", "cache", "prune")
	equal(t, "the selection", u.selects(pin), "v1.0.1")
	project.Git("", "tag", "--force", "v1.0.1", "v1.1.0^{}")
	u.isRefused(pin, "@v1.0.1: it is passed over")
	project.Tag("v1.0.1-again", notedWidgets(t, "v1.0.1", "other"))
	project.Git("", "tag", "--force", "v1.0.1", "v1.0.1-again^{}")
	u.isRefused(pin, "the tag has moved")
	u.run(exitYes, "", "crdpm", "cache", "prune", host.URL)
	equal(t, "the selection", u.selects(pin), "v1.0.1")
}

// corpusFiles returns the manifests of one release, with each channel in the folder that is given for it.
func corpusFiles(t testing.TB, project, version string, folders map[string]string) testgit.Files {
	files := testgit.Files{}
	for channel, folder := range folders {
		for _, path := range must(filepath.Glob(testenv.Shared(t, "corpus", project, version, channel, "*.*"))) {
			files[folder+"/"+filepath.Base(path)] = string(must(os.ReadFile(path)))
		}
	}
	return files
}

var gatewayAPIFolders = map[string]string{"standard": "config/crd/standard", "experimental": "config/crd/experimental"}

// packCharts has the real Helm pack a version for each list of fields. Its CRDs are behind a value, and have a random annotation.
func packCharts(u user, fields ...[]string) {
	for i := range fields {
		write(filepath.Join(u.home, "gadgets/Chart.yaml"), fmt.Sprintf("{apiVersion: v2, name: gadgets, version: 1.%d.0}", i))
		write(filepath.Join(u.home, "gadgets/values.yaml"), "crds: {enabled: false}")
		crd := testcrd.New("gadgets.example.com", "Gadget", testcrd.Version("v1", fields[i]...))
		crd.Annotations = map[string]string{"salt": "{{ randAlphaNum 8 }}", "release": "{{ .Release.Name }}"}
		write(filepath.Join(u.home, "gadgets/templates/crds.yaml"), "{{ if .Values.crds.enabled }}\n"+testcrd.Manifest(u, crd)+"\n---\n"+widgetsWith(u.T)+"\n{{ end }}")
		u.run(0, "", "helm", "package", "gadgets", "--destination=repository")
	}
	u.run(0, "", "helm", "repo", "index", "repository")
}

// serveCharts returns the address of the chart, for who has the password.
func serveCharts(u user, password string) string {
	files := http.FileServer(http.Dir(filepath.Join(u.home, "repository")))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		files.ServeHTTP(w, r)
	}))
	u.Cleanup(server.Close)
	return "helm+" + server.URL + "/gadgets"
}

func TestChartSources(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	packCharts(u, []string{"a"}, []string{"a", "b"})
	indexed := serveCharts(u, "")
	host, ca := testenv.PrivateDistribution(t, "me", "hunter2")
	u.run(0, "hunter2", "helm", "registry", "login", host, "--username=me", "--password-stdin", "--ca-file", ca)
	for _, version := range []string{"1.0.0", "1.1.0"} {
		u.run(0, "", "helm", "push", "repository/gadgets-"+version+".tgz", "oci://"+host+"/charts", "--ca-file", ca)
	}
	terms := []string{"--set=crds.enabled=true", "--exclude=widgets.*"}

	imported := newFolder(t, "gadgets")
	wantImport(t, exitYes, append([]string{imported, "--helm", indexed, "--tags=*"}, terms...), "1.0.0 imported", "1.1.0 imported")
	if pulled := crdpm(t, exitYes, "", "pull", imported); strings.Contains(pulled, "salt") || strings.Contains(pulled, "Widget") || !strings.Contains(pulled, "release: gadgets") {
		t.Errorf("the release is:\n%s", pulled)
	}
	equal(t, "the digests", digestsOf(t, append(terms, indexed)...), digestsOf(t, imported))
	equal(t, "the digests", digestsOf(t, append(terms, filepath.Join(u.home, "gadgets"))...), digestsOf(t, imported+":v1.1.0"))
	equal(t, "the digests", digestsOf(t, append(terms, filepath.Join(u.home, "repository/gadgets-1.0.0.tgz"))...), digestsOf(t, imported+":v1.0.0"))
	pushed, _ := u.run(exitYes, "", "crdpm", append([]string{"versions", "-ojson", "--ca-file", ca, "oci://" + host + "/charts/gadgets"}, terms...)...)
	equal(t, "the digests", fmt.Sprint(decode[history](t, pushed).Versions), digestsOf(t, imported))

	u.isRefused(extension("gadgets", indexed, "version: v1.0.0"), "crds.enabled")
	u.isRefused(extension("gadgets", indexed+"x", ""), "crdpm: "+indexed+"x: the repository has no chart")
	u.isRefused(extension("gadgets", "oci://"+host+"/charts/gadgets", "version: v1.0.0, verify: {keyless: {identities: []}}"), "verify", "--ca-file", ca)
	pin := extension("gadgets", indexed, "version: v1.0.0, helm: {values: {crds: {enabled: true}}}")
	equal(t, "the selection", u.selects(pin), "v1.0.0")
	packCharts(u, []string{"other"})
	u.isRefused(pin, "the tag has moved")
}

func TestControllerReadsGitAndCharts(t *testing.T) {
	t.Parallel()
	project := testgit.New(t)
	for _, version := range []string{"v0.8.1", "v1.0.0"} {
		project.Tag(version, corpusFiles(t, gatewayAPI, version, gatewayAPIFolders))
	}
	private := testgit.New(t)
	private.Tag("v1.0.0", testgit.Files{"crds/things.yaml": testcrd.Manifest(t, testcrd.New("things.example.com", "Thing", testcrd.Version("v1")))})
	u, registry := newUser(t), testenv.Registry(t)
	packCharts(u, []string{"a"})
	u.run(0, "", "helm", "push", "repository/gadgets-1.0.0.tgz", "oci://"+registry+"/charts", "--plain-http")

	server := pool.KubeAPIServer(t)
	pages := testenv.FreeAddress(t)
	startController(t, server, "--openapi-address="+pages)
	server.MustKubectl(t, "", "create", "secret", "generic", "-n=crdpm-system", "password", "--from-literal=username=me", "--from-literal=password=hunter2")
	const pin = "version: v1.0.0, interval: 1s, "
	server.ApplyManifest(t, extension(gatewayAPI, project.Host("", "").URL, "channel: experimental, version: v1.0.0")+
		extension("things", private.Host("me", "hunter2").URL, pin+"git: {standard: [crds], secretRef: {name: password}}")+
		extension("gadgets", serveCharts(u, "hunter2"), pin+"crds: {exclude: [widgets.*]}, helm: {values: {crds: {enabled: true}}, secretRef: {name: password}}")+
		extension("widgets", "oci://"+registry+"/charts/gadgets", pin+"crds: {include: [widgets.*]}, helm: {values: {crds: {enabled: true}}}")+
		extension("local", "file://"+private.Dir, pin+"git: {standard: [crds]}"))
	for _, export := range []string{gatewayAPI, "things", "gadgets", "widgets"} {
		server.Await(t, "v1.0.0 True", "get", "crdextension/"+export, readyAt)
	}
	server.MustKubectl(t, "", "get", "tcproutes,things,gadgets,widgets")
	server.Await(t, "InvalidSpec", "get", "crdextension/local", readyReason)
	t.Run("its pages", func(t *testing.T) { browseInstalled(t, "http://"+pages) })

	// Moving to a registry writes nothing.
	written := server.MustKubectl(t, "", "get", "crd", "things.things.example.com", "-ojsonpath={.metadata.resourceVersion}")
	crdpm(t, exitYes, "", "import", "oci://"+registry+"/apis/things", "--git", private.Dir, "--tags=*", "--standard=crds")
	server.MustKubectl(t, "", "patch", "crdextension/things", "--type=merge", `-p={"spec":{"source":"oci://`+registry+`/apis/things"}}`)
	server.Await(t, "2 Installed", "get", "crdextension/things", `-ojsonpath={.status.observedGeneration} {.status.conditions[?(@.type=="Ready")].reason}`)
	equal(t, "the resourceVersion", server.MustKubectl(t, "", "get", "crd", "things.things.example.com", "-ojsonpath={.metadata.resourceVersion}"), written)
}

// BenchmarkPeersPin reads one of 200 tags, each with Gateway API's CRDs among 2,000 other files.
func BenchmarkPeersPin(b *testing.B) {
	project, files := testgit.New(b), corpusFiles(b, gatewayAPI, "v1.0.0", gatewayAPIFolders)
	for i := range 2000 {
		files[fmt.Sprintf("pkg/%d/%d.go", i/20, i)] = rand.Text() + strings.Repeat(fmt.Sprintf("func f%d() {}\n", i), 200)
	}
	project.Tag("v1.0.0", files)
	for patch := 1; patch < 200; patch++ {
		commit := project.Git("", "commit-tree", "-m", fmt.Sprint(patch), "-p", "main", "main^{tree}")
		project.Git("", "update-ref", "refs/heads/main", commit)
		project.Git("", "tag", fmt.Sprint("v1.0.", patch), commit)
	}
	project.Git("", "gc", "--quiet")
	url, program, took := project.Host("", "").URL, built(b), timings{}
	objects := filepath.Join(b.TempDir(), "extension.yaml")
	write(objects, extension(gatewayAPI, url, "version: v1.0.100"))
	for b.Loop() {
		home := b.TempDir()
		took.time(b, "crdpm", []string{"HOME=" + home}, []string{program, "solve", "-f", objects})
		took.time(b, "warm", []string{"HOME=" + home}, []string{program, "solve", "-f", objects})
		took.time(b, "git", nil, []string{"git", "clone", "--depth=1", "--branch=v1.0.100", url, filepath.Join(home, "clone")})
	}
	took.report(b)
}
