package chart

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/crdpm/crdpm/internal/test/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v; want %q, and no secret", err, words)
	}
}

// contents are the files of a chart, whose Chart.yaml may be left out.
type contents map[string]string

const metadata = "apiVersion: v2\nname: widgets\nversion: 1.2.3\nappVersion: v9\n"

func (c contents) files() []File {
	var files []File
	if c["Chart.yaml"] == "" {
		c["Chart.yaml"] = metadata
	}
	for _, name := range slices.Sorted(maps.Keys(c)) {
		files = append(files, File{name, []byte(c[name])})
	}
	return files
}

func (c contents) folder(t *testing.T) string {
	dir := t.TempDir()
	for _, file := range c.files() {
		write(filepath.Join(dir, file.Name), string(file.Data))
	}
	return dir
}

func (c contents) archive() []byte {
	var tgz bytes.Buffer
	zipped := must(gzip.NewWriterLevel(&tgz, gzip.BestSpeed))
	w := tar.NewWriter(zipped)
	for _, file := range c.files() {
		must(0, w.WriteHeader(&tar.Header{Name: "widgets/" + file.Name, Size: int64(len(file.Data))}))
		must(w.Write(file.Data))
	}
	must(0, errors.Join(w.Close(), zipped.Close()))
	return tgz.Bytes()
}

func write(path, content string) string {
	must(0, os.MkdirAll(filepath.Dir(path), 0o755))
	must(0, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// crd returns one with further lines after its name.
func crd(name string, lines ...string) string {
	return "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: " + name + "\n" + strings.Join(lines, "\n") + "\n"
}

func runHelm(t *testing.T, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(testenv.Program(t, "helm"), args...)
	cmd.Env, cmd.Stderr = []string{"HOME=" + t.TempDir()}, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("helm %s: %v\n%s", args, err, &stderr)
	}
	return string(out)
}

// byName returns the CRDs of a stream, which is split by other means than those under test.
func byName(stream string) map[string]any {
	crds := map[string]any{}
	for d := utilyaml.NewYAMLToJSONDecoder(strings.NewReader(stream)); ; {
		var document object
		if d.Decode(&document) != nil {
			return crds
		}
		items, _ := document["items"].([]any)
		for _, item := range append(items, document) {
			if item := item.(object); item["kind"] == crdKind {
				crds[item["metadata"].(object)["name"].(string)] = item
			}
		}
	}
}

func (r *Rendered) stream() (stream string) {
	for _, file := range r.Files {
		stream += string(file.Data)
	}
	return stream
}

func TestRenderGivesTheCRDsThatHelmDoes(t *testing.T) {
	sub := func(name string) string { return "apiVersion: v2\nversion: 1.0.0\nname: " + name }
	dir := contents{
		"Chart.yaml": metadata + `dependencies:
- {name: packed, version: 1.0.0, alias: renamed}
- {name: unwanted, version: 1.0.0, condition: unwanted.enabled}
`,
		"values.yaml":            "size: 1\ngone: here\nunwanted: {enabled: true}\nglobal: {team: a}",
		".helmignore":            "ignored.yaml",
		"crds/ignored.yaml":      crd("ignored"),
		"crds/plain.yaml":        crd("plain", "spec:", "  max: 9007199254740993", "  text: |", "    <a> {{ b }}") + "---\n" + crd("twice"),
		"templates/NOTES.txt":    crd("note"),
		"templates/_helpers.tpl": `{{ define "who" }}{{ .Release.Name }}.{{ .Release.Namespace }}.{{ .Chart.AppVersion }}{{ end }}`,
		"templates/a.yaml": crd("templated", `spec: {who: {{ include "who" . }}, size: {{ .Values.size }}, gone: "{{ .Values.gone }}", more: {{ .Values.more }}}`) +
			"---\n{{- if true -}}\n" + crd("twice") + "{{ end }}\n---\n{apiVersion: v1, kind: ConfigMap, data: {kind: CustomResourceDefinition}}",
		"templates/hook.yaml": "--- " + crd("hook", "  annotations: {helm.sh/hook: pre-install}"),
		"templates/list.yaml": "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Secret}\n- " + strings.ReplaceAll(crd("listed"), "\n", "\n  "),
		"charts/packed-1.0.0.tgz": string(contents{
			"Chart.yaml": sub("packed"), "crds/b.yaml": crd("packed"), "templates/c.yaml": crd("{{ .Chart.Name }}-{{ .Values.global.team }}"),
		}.archive()),
		"charts/unwanted/Chart.yaml":  sub("unwanted"),
		"charts/unwanted/crds/d.yaml": crd("unwanted"),
	}.folder(t)
	file, set := write(filepath.Join(t.TempDir(), "values.yaml"), "size: 2\nmore: 3"), "size=5,gone=null,unwanted.enabled=false"

	got := must(Render(t.Context(), must(ReadPath(dir)), Options{must(Values([]string{file}, []string{set})), "mine", "there"}))
	want := byName(runHelm(t, "template", "mine", dir, "--include-crds", "--namespace=there", "--values", file, "--set", set))
	if len(want) != 7 || !reflect.DeepEqual(byName(got.stream()), want) {
		t.Errorf("got  %v\nwant %v", byName(got.stream()), want)
	}
	if strings.Count(got.stream(), `"twice"`) != 1 || !strings.Contains(got.stream(), "9007199254740993") {
		t.Errorf("want each CRD once, and numbers as they are:\n%s", got.stream())
	}
	summary := fmt.Sprint(got.Name, " ", got.Version, " ", got.AppVersion)
	for _, file := range got.Files {
		summary += " " + file.Name
	}
	if summary != "widgets 1.2.3 v9 charts/renamed/crds/b.yaml charts/renamed/templates/c.yaml crds/plain.yaml templates/a.yaml templates/hook.yaml templates/list.yaml" {
		t.Error(summary)
	}
}

func TestChanceDoesNotChangeTheResult(t *testing.T) {
	lines := []string{`  labels: {"run-{{ randAlpha 3 }}": x}`, "  annotations:", `    kept: {{ keys (dict "c" 1 "a" 1 "d" 1 "b" 1) | join "" }}{{ date "2006" 0 }}`}
	for i, call := range []string{
		"randAlphaNum 1", "randAlpha 1", "randAscii 1", "randNumeric 1", "randBytes 1", "randInt 0 2", "uuidv4 | trunc 1", `shuffle "aba"`,
		"now", `now | date "Mon"`, `date "2006" "no time"`, "htmlDate nil", `dateInZone "15" 0 "Asia/Tokyo"`, "ago 0", `toDate "2006" "2020" | durationRound`,
		`bcrypt "a"`, `htpasswd "a" "b"`, `encryptAES "a" "b"`, `genPrivateKey "rsa" | sha256sum`, `(genSelfSignedCert "a" nil nil 1).Key`,
		`(genSignedCert "a" nil (list "b") 1 (buildCustomCert ($ca.Cert | b64enc) ($ca.Key | b64enc))).Cert`,
	} {
		lines = append(lines, fmt.Sprintf("    a%d: {{ %s | quote }}", i, call))
	}
	lines = append(lines, "spec: {conversion: {webhook: {clientConfig: {url: u, caBundle: {{ $ca.Cert | b64enc }} }}}}")
	got, err := Render(t.Context(), contents{
		"templates/a.yaml": `{{ $ca := genCA "ca" 1 }}` + crd("a", lines...),
		"templates/b.yaml": "{kind: Secret, data: {{ uuidv4 }} }",
		"values.yaml":      "nested: {list: [{count: 0}], count: 0}",
		"templates/c.yaml": `{{ $first := first .Values.nested.list }}{{ $_ := set $first "count" (add1 $first.count) }}` +
			`{{ $_ := set .Values.nested "count" (add1 .Values.nested.count) }}` + crd("c{{ $first.count }}{{ .Values.nested.count }}"),
	}.files(), Options{})
	want := crd("a", "  annotations: {kept: abcd1970}", "spec: {conversion: {webhook: {clientConfig: {url: u}}}}") + "---\n" + crd("c11")
	if err != nil || !reflect.DeepEqual(byName(got.stream()), byName(want)) {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestTemplatesSeeNothingOfThisMachine(t *testing.T) {
	server := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the chart made a request") })
	refusing := write(filepath.Join(t.TempDir(), "schema.json"), "false")
	for _, schema := range []string{`{"$ref": "` + server + `"}`, `{"$schema": "` + server + `"}`, `{"$ref": "file://` + refusing + `"}`} {
		got, err := Render(t.Context(), contents{
			"Chart.yaml": metadata + "kubeVersion: <1.10", "values.schema.json": schema,
			"templates/a.yaml": crd(`{{ .Release.Name }}.{{ .Release.Namespace }}.{{ .Capabilities.KubeVersion }}` +
				`{{ getHostByName "localhost" }}.{{ lookup "v1" "Secret" "" "" | len }}.{{ .Capabilities.APIVersions.Has "policy/v1beta1" }}`),
		}.files(), Options{})
		if err != nil || byName(got.stream())["widgets.default.v1.34.0.0.false"] == nil {
			t.Errorf("%s: got %s, %v", schema, got, err)
		}
	}
}

func TestRenderSaysWhatIsWrong(t *testing.T) {
	template := func(content string) contents { return contents{"templates/a.yaml": content} }
	for want, c := range map[string]contents{
		`templates/a.yaml:1:3): set \x1bdomain`: template(`{{ required "set \x1bdomain" .Values.domain }}`),
		`"env" not defined`:                     template(`{{ env "HOME" }}`),
		"missing property 'domain'":             {"values.schema.json": `{"required": ["domain"]}`},
		"depends on common, which":              {"Chart.yaml": metadata + "dependencies: [{name: common}, {name: b, condition: b}]", "values.yaml": "b: false"},
		"templates/a.yaml: error converting":    template(crd("a", "spec: [")),
		".spec.versions[0].name of a differs":   template(crd("a", "spec: {versions: [{name: {{ randAlpha 1 }} }]}")),
		"which CRDs it holds depends":           template("{{ if randInt 0 2 }}" + crd("a") + "{{ end }}"),
		"on: crds.enabled=true, skipCRDs=false, api=true": {
			"values.yaml": "{crds: {enabled: false, keep: true}, skipCRDs: true, api: false, debug: false}", "templates/a.yaml": "{{ if .Values.api }}" + crd("a") + "{{ end }}",
		},
	} {
		_, err := Render(t.Context(), c.files(), Options{})
		wantError(t, err, want)
		if errors.Is(err, ErrNoCRDs) != strings.HasPrefix(want, "on:") {
			t.Errorf("ErrNoCRDs is wrong for %v", err)
		}
	}
}

func TestRenderEndsAtItsLimits(t *testing.T) {
	for template, want := range map[string]string{
		`{{ range 9000000000000 }}{{ end }}`:                         "limit of 300ms",
		`{{ $s := "x" }}{{ range 29 }}{{ $s = cat $s $s }}{{ end }}`: "limit of 64 MiB of memory",
		`{{ repeat 2000000 "x" }}`:                                   "output is past the limit of 1 MiB",
		`{{ $d := dict }}{{ set $d "d" $d }}`:                        "stack exceeds",
	} {
		l := limits{Time: time.Minute, Memory: 64 << 20, Output: 1 << 20}
		if strings.HasSuffix(want, "ms") {
			l.Time = 300 * time.Millisecond
		}
		_, err := job{Files: contents{"templates/a.yaml": template}.files(), Limits: l}.runInChild(t.Context())
		wantError(t, err, want)
	}
}

func TestArchivesAndFolders(t *testing.T) {
	c := contents{"crds/a.yaml": crd("a")}
	dir := c.folder(t)
	tgz := write(filepath.Join(t.TempDir(), "widgets.tgz"), string(c.archive()))
	for _, path := range []string{dir, tgz} {
		if got, err := ReadPath(path); !IsChart(path) || !reflect.DeepEqual(got, c.files()) {
			t.Errorf("%s: got %s, %v", path, got, err)
		}
	}
	if got, err := MetadataOf(c.files()); got.Version != "1.2.3" {
		t.Errorf("got the version %q, %v", got, err)
	}
	for _, path := range []string{filepath.Join(dir, "crds"), filepath.Join(dir, "Chart.yaml"), "absent.tgz"} {
		if IsChart(path) {
			t.Errorf("%s is taken for a chart", path)
		}
	}
	for want, tgz := range map[string][]byte{
		"not the archive":      []byte("<html>"),
		"parent directory":     contents{"../../x": ""}.archive(),
		"limit of 20 MiB":      make([]byte, MaxArchive+1),
		"64 MiB when unpacked": bytes.Repeat(contents{"zeros": strings.Repeat("0", 1<<20)}.archive(), 64),
	} {
		_, err := Unpack(tgz)
		wantError(t, err, want)
	}
}
