package restore

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/crdpm/crdpm/internal/store/backup"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type apiVersion = apiextensionsv1.CustomResourceDefinitionVersion

// declaring returns a version with a status subresource, given the properties of its spec and status as YAML.
func declaring(name, spec, status string) apiVersion {
	v := testcrd.WithRoot(name, fmt.Sprintf("{type: object, properties: {spec: {type: object, properties: {%s}}, status: {type: object, properties: {%s}}}}", spec, status))
	v.Subresources = &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}}
	return v
}

func unserved(v apiVersion) apiVersion {
	v.Served = false
	return v
}

// A world is a CRD of its own, with the one object default/w and a folder of backups.
type world struct {
	*testing.T
	config     *rest.Config
	objects    dynamic.Interface
	group, dir string
	// version is the one through which the test reads and writes.
	version  string
	installs int
}

var worlds atomic.Int32

func newWorld(t *testing.T, config *rest.Config) *world {
	return &world{T: t, config: config, objects: must(dynamic.NewForConfig(config)), group: fmt.Sprintf("g%d.example.com", worlds.Add(1)), dir: t.TempDir()}
}

func (w *world) check(_ any, err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) client() dynamic.ResourceInterface {
	return w.objects.Resource(runtimeschema.GroupVersionResource{Group: w.group, Version: w.version, Resource: "widgets"}).Namespace("default")
}

// install makes the first version the stored one, and returns once a default that marks these schemas is in effect.
func (w *world) install(versions ...apiVersion) {
	w.Helper()
	w.installs++
	for _, v := range versions {
		v.Schema.OpenAPIV3Schema.Properties["probe"] = apiextensionsv1.JSONSchemaProps{Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{
			"install": {Type: "integer", Default: &apiextensionsv1.JSON{Raw: fmt.Append(nil, w.installs)}},
		}}
	}
	def := testcrd.New(w.group, "Widget", versions...)
	crds := must(apiextensionsclient.NewForConfig(w.config)).CustomResourceDefinitions()
	w.check(crds.Patch(w.Context(), def.Name, types.ApplyPatchType, must(json.Marshal(def)), metav1.PatchOptions{FieldManager: "test"}))
	w.version = versions[0].Name
	w.check(nil, wait.PollUntilContextTimeout(w.Context(), 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		probe, err := w.client().Create(ctx, w.object("metadata: {name: probe}, probe: {}"), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err == nil && probe.Object["probe"].(content)["install"] == int64(w.installs), nil
	}))
}

func (w *world) object(fields string) *object {
	o := &object{}
	w.check(nil, o.UnmarshalJSON(must(yaml.YAMLToJSON(fmt.Appendf(nil, "{apiVersion: %s/%s, kind: Widget, metadata: {name: w}, %s}", w.group, w.version, fields)))))
	return o
}

func (w *world) create(fields string) *object {
	w.Helper()
	o, err := w.client().Create(w.Context(), w.object(fields), metav1.CreateOptions{})
	w.check(nil, err)
	return o
}

func (w *world) patch(fields string, subresource ...string) {
	w.Helper()
	w.check(w.client().Patch(w.Context(), "w", types.MergePatchType, must(yaml.YAMLToJSON([]byte("{"+fields+"}"))), metav1.PatchOptions{}, subresource...))
}

func (w *world) delete() { w.check(nil, w.client().Delete(w.Context(), "w", metav1.DeleteOptions{})) }

// get returns nil if the object is gone.
func (w *world) get() *object {
	o, _ := w.client().Get(w.Context(), "w", metav1.GetOptions{})
	return o
}

// backUp saves the copies, or else the object as it is, before the loss of the paths.
func (w *world) backUp(paths string, copies ...*object) {
	h := backup.Header{CRD: "widgets." + w.group}
	for path := range strings.FieldsSeq(paths) {
		h.Paths = append(h.Paths, must(fieldpath.Parse(path)))
	}
	if len(copies) == 0 {
		copies = []*object{w.get()}
	}
	w.check(backup.Dir(w.dir).Save(w.Context(), h, func(add func(content) error) error {
		for _, c := range copies {
			w.check(nil, add(c.Object))
		}
		return nil
	}))
}

// lose migrates the object under a version that lacks something.
func (w *world) lose(versions ...apiVersion) {
	w.install(versions...)
	w.patch("")
}

func (w *world) run(config *rest.Config, opts Options) Result {
	w.Helper()
	archive := must(Load(w.Context(), must(backup.InFiles(nil, w.dir))))
	defer archive.Close()
	report, err := Run(w.Context(), config, archive, opts)
	w.check(nil, err)
	if len(report.Objects) != 1 {
		w.Fatalf("the report is %+v", report)
	}
	return report.Objects[0]
}

// restore previews and then writes. The preview must change nothing, and foretell the result.
func (w *world) restore(opts Options, want Outcome, message string) Result {
	w.Helper()
	before := w.get()
	preview := w.run(w.config, opts)
	if !reflect.DeepEqual(w.get(), before) {
		w.Errorf("the preview writes %v", w.get())
	}
	opts.Write = true
	got := w.run(w.config, opts)
	if got.Outcome != want || !strings.Contains(got.Message, message) {
		w.Fatalf("got %s (%s), want %s (%s)", got.Outcome, got.Message, want, message)
	}
	if preview.Outcome != got.Outcome || !reflect.DeepEqual(preview.Missing, got.Missing) || !reflect.DeepEqual(preview.Restored, got.Restored) {
		w.Errorf("the preview is %#v, the result %#v", preview, got)
	}
	if (want == Unchanged || want == Edited || want == Failed) && !reflect.DeepEqual(w.get(), before) {
		w.Errorf("it is written all the same: %v", w.get())
	}
	return got
}

func (w *world) has(fields string) {
	w.Helper()
	if got, want := contentOf(w.get()), contentOf(w.object(fields)); !reflect.DeepEqual(got, want) {
		w.Errorf("the object has %v, want %v", got, want)
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// racing returns a config with which rival runs just before the first PUT to a path with the suffix.
func (w *world) racing(suffix string, rival func()) *rest.Config {
	config, done := rest.CopyConfig(w.config), false
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, suffix) && !done {
				done = true
				rival()
			}
			return next.RoundTrip(r)
		})
	})
	return config
}
