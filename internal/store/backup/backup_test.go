package backup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"pgregory.net/rapid"

	"github.com/crdpm/crdpm/internal/test/seeded"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

type object = map[string]any

var header = Header{
	Export: "widgets", CRD: "widgets.example.com",
	From: must(release.ParseID("v1.0.0/experimental")), To: must(release.ParseID("v1.1.0+build")),
	Paths: []fieldpath.Path{must(fieldpath.Parse(`.spec.rules[]["a\nb"]`))},
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func configMap(name string, data any) object {
	return object{"apiVersion": "v1", "kind": "ConfigMap", "metadata": object{"name": name}, "data": data}
}

// adding returns a fill that adds the objects and then returns err.
func adding(err error, objects ...object) func(func(object) error) error {
	return func(add func(object) error) error {
		for _, o := range objects {
			if err := add(o); err != nil {
				return err
			}
		}
		return err
	}
}

func read(t *testing.T, s Source) (backups []*Backup, objects []object, err error) {
	backups, err = s.Read(t.Context(), func(_ *Backup, o object) error {
		objects = append(objects, o)
		return nil
	})
	return backups, objects, err
}

func fromText(text string) Source { return fileSource(strings.NewReader(text), "-") }

func saved(t *testing.T, objects ...object) string {
	return string(must(os.ReadFile(must(Dir(t.TempDir()).Save(t.Context(), header, adding(nil, objects...))))))
}

var awkward = []string{
	"", " ", "<<", "=", "~", "null", "Null", "y", "No", "off", "1", "0x1F", "010", "1e3", "1_000", "1:30", ".inf", "2001-01-01", "-", "- a", "a: b",
	"a\n", "\n", " a\n b\n\n", "a\r\nb", "\t", "\x00", "\x7f", "\u0085", "\u2028", "\ufeff", "\uffff", "😀", "{{ x }}", "*a", "!b", `\`, `"`,
	"\n---\n", "---", "\n" + closingMark + `{"objects":1}`, openingMark, strings.Repeat("long # ", 200),
}

func values(depth int) *rapid.Generator[any] {
	words := rapid.OneOf(rapid.SampledFrom(awkward), rapid.String())
	kinds := []*rapid.Generator[any]{
		words.AsAny(), rapid.Int64().AsAny(), rapid.Float64().Filter(func(f float64) bool { return f != 0 }).AsAny(),
		rapid.SampledFrom([]any{nil, true, false, int64(math.MaxInt64), int64(math.MinInt64), int64(1<<53 + 1), 1e19, 1e21, 1e-7}),
	}
	if depth > 0 {
		kinds = append(kinds, rapid.SliceOfN(values(depth-1), 0, 4).AsAny(), rapid.MapOfN(words, values(depth-1), 0, 4).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func TestEveryValueSurvives(t *testing.T) {
	seeded.Check(t, func(rt *rapid.T) {
		o := configMap("a", rapid.SliceOfN(values(3), 10, 10).Draw(rt, "data"))
		for _, word := range awkward {
			o[word] = object{word: word}
		}
		var document bytes.Buffer
		if err := writeDocument(&document, o); err != nil {
			rt.Fatal(err)
		}
		_, got, err := read(t, fromText(openingMark+`{"format":1,"crd":"a"}`+"\n"+document.String()+closingMark+`{"objects":1}`))
		if err != nil {
			rt.Fatalf("%v in:\n%s", err, &document)
		}
		if got, want := must(json.Marshal(got[0])), must(json.Marshal(o)); !bytes.Equal(got, want) {
			rt.Fatalf("got  %s\nwant %s", got, want)
		}
	})
}

func TestDir(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "backups")
	if location, err := Dir(dir).Save(t.Context(), header, adding(nil)); location != "" || err != nil {
		t.Fatalf("without objects: %q, %v", location, err)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("a folder is made for nothing")
	}

	managed := configMap("a", "x")
	managed["metadata"].(object)["managedFields"] = []any{}
	first := must(Dir(dir).Save(t.Context(), header, adding(nil, managed, configMap("b", "y"))))
	must(Dir(dir).Save(t.Context(), header, adding(nil, managed)))
	broken := errors.New("the list broke")
	if location, err := Dir(dir).Save(t.Context(), header, adding(broken, managed)); location != "" || !errors.Is(err, broken) {
		t.Errorf("with a failing fill: %q, %v", location, err)
	}
	if entries := must(os.ReadDir(dir)); len(entries) != 2 {
		t.Errorf("the folder holds %v, want the two whole backups", entries)
	}
	if _, ok := managed["metadata"].(object)["managedFields"]; !ok {
		t.Error("add modifies its object")
	}
	if !strings.HasPrefix(filepath.Base(first), "widgets.example.com_v1.1.0-build-standard_20") {
		t.Errorf("the file is named %s", first)
	}
	if file, folder := must(os.Stat(first)).Mode().Perm(), must(os.Stat(dir)).Mode().Perm(); runtime.GOOS != "windows" && (file != 0o600 || folder != 0o700) {
		t.Errorf("the modes are %o and %o", file, folder)
	}

	backups, objects, err := read(t, must(InFiles(nil, first))[0])
	if err != nil || !reflect.DeepEqual(backups[0].Header, header) || !reflect.DeepEqual(objects, []object{configMap("a", "x"), configMap("b", "y")}) {
		t.Errorf("read %+v, %v, %v", backups, objects, err)
	}

	// A fill that overlooks an error does not make a backup of the rest.
	_, err = Dir(first).Save(t.Context(), header, func(add func(object) error) error { _ = add(managed); return nil })
	if err == nil || !strings.Contains(err.Error(), "to the folder "+first) {
		t.Errorf("saving below a file: %v", err)
	}
}

func TestOnlyTheLatestOfASeriesStays(t *testing.T) {
	dir := t.TempDir()
	for i, series := range []string{"", "", "a", "b", "a"} {
		h := header
		h.Series = series
		must(Dir(dir).Save(t.Context(), h, adding(nil, configMap(fmt.Sprint(i), nil))))
		if _, err := Dir(dir).Save(t.Context(), h, adding(errors.New("cut off"), configMap("lost", nil))); err == nil {
			t.Fatal("a failed backup counts")
		}
	}
	var names []string
	for _, source := range must(InFiles(nil, dir)) {
		_, objects, _ := read(t, source)
		names = append(names, fmt.Sprint(objects[0]["metadata"]))
	}
	if got := fmt.Sprint(slices.Sorted(slices.Values(names))); got != "[map[name:0] map[name:1] map[name:3] map[name:4]]" {
		t.Errorf("the folder has %s", got)
	}
}

func TestEveryCutIsNoticed(t *testing.T) {
	whole := saved(t, configMap("a", "x"), configMap("b", "y"))
	for end := range len(whole) - 1 {
		if _, _, err := read(t, fromText(whole[:end])); err == nil {
			t.Fatalf("no error for:\n%s", whole[:end])
		}
	}
}

func TestDamage(t *testing.T) {
	whole := saved(t, configMap("a", "x"), configMap("b", "y"))
	for text, want := range map[string]string{
		whole + whole:                                              "",
		strings.ReplaceAll(whole, "\n", "\r\n"):                    "",
		"kind: ConfigMap\n":                                        "stdin: this is no crdpm backup",
		whole + "kind: ConfigMap\n":                                "line 15: it goes on after",
		strings.Replace(whole, closingMark, "# ", 1) + whole:       "cut off",
		strings.Replace(whole, `"format":1`, `"format":2`, 1):      "format 2 by a newer crdpm: upgrade",
		strings.Replace(whole, `"objects":2`, `"objects":3`, 1):    "gives 3 as the number of objects, but it holds 2",
		strings.Replace(whole, "name: b", "name: [b", 1):           "damaged at line 9",
		strings.Replace(whole, "name: b", "nam: b", 1):             "lacks its apiVersion, kind or name",
		strings.Replace(whole, "name: a\n---\n", "name: a\n\n", 1): "already set",
	} {
		if _, _, err := read(t, fromText(text)); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q, for:\n%s", err, want, text)
		}
	}
}

func TestOnAServer(t *testing.T) {
	cluster := testenv.KubeAPIServer(t)
	kubectl := func(stdin string, args ...string) string {
		t.Helper()
		out, err := cluster.Kubectl(t, stdin, args...)
		if err != nil {
			t.Fatalf("kubectl %v: %v\n%s", args, err, out)
		}
		return out
	}

	t.Run("kubectl reads a backup", func(t *testing.T) {
		want := object{}
		for i, word := range awkward {
			want[fmt.Sprint(i)] = word
		}
		kubectl(saved(t, configMap("a", want), configMap("b", nil)), "create", "-f", "-")
		var got struct{ Items []struct{ Data object } }
		if err := json.Unmarshal([]byte(kubectl("", "get", "configmaps", "a", "b", "-o", "json")), &got); err != nil || !reflect.DeepEqual(got.Items[0].Data, want) {
			t.Errorf("got %q, %v", got, err)
		}
	})

	t.Run("Secrets", func(t *testing.T) {
		kubectl("", "create", "role", "backups", "--verb=create,get,list", "--resource=secrets")
		kubectl("", "create", "rolebinding", "backups", "--role=backups", "--user=keeper")
		config := rest.CopyConfig(cluster.Config)
		config.Impersonate.UserName = "keeper"
		if err := wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			_, err := InSecrets(ctx, config, "default")
			return err == nil, nil
		}); err != nil {
			t.Fatalf("waiting for the role: %v", err)
		}
		store := must(Secrets(config, "default"))

		want := []object{configMap("large", strings.Repeat("é", partSize)), configMap("small", "x")}
		name := must(store.Save(t.Context(), header, adding(nil, want...)))
		if _, got, err := read(t, must(InSecrets(t.Context(), config, "default", name))[0]); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("read %d objects, %v", len(got), err)
		}
		if got := kubectl("", "get", "secrets", "-l", backupLabel+"="+name, "-o", "jsonpath={.items[*].immutable}"); got != "true true true" {
			t.Errorf("the parts are immutable: %s", got)
		}
		joined := kubectl("", "get", "secrets", "-l", backupLabel+"="+name, "-o", `go-template={{range .items}}{{index .data "backup.yaml" | base64decode}}{{end}}`)
		if _, got, err := read(t, fromText(joined)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("kubectl joins %d objects, %v", len(got), err)
		}

		if _, err := store.Save(t.Context(), header, adding(errors.New("the list broke"), want...)); err == nil {
			t.Error("a failing fill gives no error")
		}
		kubectl("", "delete", "secret", partName(name, 2))
		sources := must(InSecrets(t.Context(), config, "default"))
		for _, source := range sources {
			if _, _, err := read(t, source); !errors.Is(err, errCutOff) || len(sources) != 2 {
				t.Errorf("one of %d: %v", len(sources), err)
			}
		}
		if _, err := must(Secrets(config, "other")).Save(t.Context(), header, adding(nil, want[1])); !strings.Contains(fmt.Sprint(err), "to Secrets of the namespace other") {
			t.Errorf("without the right: %v", err)
		}
	})
}

func BenchmarkSave(b *testing.B) {
	spec := object{}
	for i := range 25 {
		spec[fmt.Sprint("field", i)] = strings.Repeat("x", 30)
	}
	for _, n := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			var peak uint64
			for b.Loop() {
				must(Dir(b.TempDir()).Save(b.Context(), header, func(add func(object) error) (err error) {
					for i := 0; i < n && err == nil; i++ {
						err = add(configMap("a", spec))
						if i%1000 == 0 {
							var stats runtime.MemStats
							runtime.ReadMemStats(&stats)
							peak = max(peak, stats.HeapInuse)
						}
					}
					return err
				}))
			}
			b.ReportMetric(float64(peak)/1e6, "peak-MB")
		})
	}
}
