package restore

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/crdpm/crdpm/internal/store/backup"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
)

// Properties of schemas.
const (
	a         = "a: {type: string},"
	b         = "b: {type: string},"
	c         = "c: {type: string},"
	defaulted = "d: {type: string, default: new},"
)

const whole = "spec: {a: A, b: B}, status: {a: A, b: B}"

var keep, overwrite = Options{}, Options{Overwrite: true}

// stocked leaves a whole object, and a backup of it before the loss of both b.
func (w *world) stocked() {
	w.install(declaring("v1", a+b, a+b))
	w.create(whole)
	w.patch(whole, "status")
	w.backUp(".spec.b .status.b")
}

// bereft goes on to lose them, and then gives them a place again.
func (w *world) bereft() {
	w.stocked()
	w.lose(declaring("v1", a, a))
	w.install(declaring("v1", a+b+c, a+b+c))
	w.has("spec: {a: A}, status: {a: A}")
}

var scenarios = map[string]func(*world){
	"what is lost comes back, under the present metadata": func(w *world) {
		w.bereft()
		w.patch("metadata: {labels: {since: then}}")
		if got := w.restore(keep, Restored, ""); !slices.Equal(got.Restored, []string{".spec.b", ".status.b"}) {
			w.Errorf("restored %v", got.Restored)
		}
		w.has(whole)
		if w.get().GetLabels()["since"] != "then" {
			w.Error("the label is lost")
		}
		w.restore(keep, Unchanged, "")
	},
	"fields come back as the CRD gets a place for them": func(w *world) {
		w.install(declaring("v1", a+b+c, a))
		w.create("spec: {a: A, b: B, c: C}")
		w.backUp(".spec.b .spec.c")
		w.lose(declaring("v1", a, a))
		w.restore(keep, Incomplete, "no place for .spec.b, .spec.c")
		w.install(declaring("v1", a+b, a))
		w.restore(keep, Incomplete, "no place for .spec.c")
		w.install(declaring("v1", a+b+c, a))
		w.restore(keep, Restored, "")
		w.has("spec: {a: A, b: B, c: C}")
	},
	"items of lists, values of maps and big integers": func(w *world) {
		spec := func(fields string) string {
			return fmt.Sprintf("l: {type: array, items: {type: object, properties: {%s}}}, m: {type: object, additionalProperties: {type: object, properties: {%[1]s}}}", fields)
		}
		const nested = "{l: [{a: A}, {a: A, i: 9007199254740993}], m: {k: {i: 1}}}"
		w.install(declaring("v1", spec(a+"i: {type: integer}"), spec(a+"i: {type: integer}")))
		w.create("spec: " + nested)
		w.patch("status: "+nested, "status")
		w.backUp(".spec.l[].i .spec.m.*.i .status.l[].i .status.m.*.i")
		w.lose(declaring("v1", spec(a), spec(a)))
		w.install(declaring("v1", spec(a+"i: {type: integer}"), spec(a+"i: {type: integer}")))
		w.restore(keep, Restored, "")
		w.has("spec: " + nested + ", status: " + nested)
	},
	"a status that is no subresource": func(w *world) {
		root := "{type: object, properties: {status: {type: object, properties: {%s}}}}"
		w.install(testcrd.WithRoot("v1", fmt.Sprintf(root, a+b)))
		w.create("status: {a: A, b: B}")
		w.backUp(".status.b")
		w.lose(testcrd.WithRoot("v1", fmt.Sprintf(root, a)))
		w.install(testcrd.WithRoot("v1", fmt.Sprintf(root, a+b)))
		w.restore(keep, Restored, "")
		w.has("status: {a: A, b: B}")
	},
	"a value that the schema now refuses": func(w *world) {
		w.bereft()
		w.install(declaring("v1", a+"b: {type: integer}", a+b))
		w.restore(keep, Failed, "spec.b")
	},
	"a refused status is retried alone": func(w *world) {
		w.bereft()
		w.install(declaring("v1", a+b, a+"b: {type: integer}"))
		w.restore(keep, Incomplete, "its status is refused")
		w.install(declaring("v1", a+b, a+b))
		w.restore(keep, Restored, "")
		w.has(whole)
	},

	"an edit of the spec": func(w *world) {
		w.bereft()
		w.patch("spec: {c: C}")
		w.restore(keep, Edited, "it was edited since the backup")
		w.restore(overwrite, Restored, "")
		w.has(whole)
	},
	"a field that its owner removed": func(w *world) {
		w.stocked()
		w.patch("spec: {b: null}")
		w.restore(keep, Edited, ".spec.b")
	},
	"an edit of the status": func(w *world) {
		w.bereft()
		for _, status := range []string{"{a: other}", "{a: null}", "{a: A, b: other}", "{b: null, c: C}"} {
			w.patch("status: "+status, "status")
			w.restore(keep, Edited, "its status has changed")
		}
		w.restore(overwrite, Restored, "")
		w.has(whole)
	},
	"a namesake": func(w *world) {
		w.bereft()
		w.delete()
		w.create("spec: {a: A}")
		w.restore(keep, Edited, "created again")
		w.restore(overwrite, Restored, "")
		w.has(whole)
	},
	"an edit that races the write": func(w *world) {
		w.bereft()
		if got := w.run(w.racing("/w", func() { w.patch("spec: {a: other}") }), Options{Write: true}); got.Outcome != Edited {
			w.Errorf("got %#v", got)
		}
		w.has("spec: {a: other}, status: {a: A}")
	},
	"a status that races the write": func(w *world) {
		w.bereft()
		if got := w.run(w.racing("/status", func() { w.patch("status: {a: other}", "status") }), Options{Write: true}); got.Outcome != Incomplete {
			w.Errorf("got %#v", got)
		}
		w.has("spec: {a: A, b: B}, status: {a: other}")
	},
	"a label that races the write": func(w *world) {
		w.bereft()
		w.run(w.racing("/status", func() { w.patch("metadata: {labels: {a: b}}") }), Options{Write: true})
		w.has(whole)
	},
	"new defaults are no edit": func(w *world) {
		w.stocked()
		w.lose(declaring("v1", a+defaulted, a+defaulted))
		w.install(declaring("v1", a+defaulted+"b: {type: string, default: new}", a+defaulted+"b: {type: string, default: new}"))
		w.restore(keep, Restored, "")
		w.has("spec: {a: A, b: B, d: new}, status: {a: A, b: B, d: new}")
	},
	"a migration is no edit": func(w *world) {
		w.stocked()
		w.lose(declaring("v2", a+defaulted, a+defaulted), unserved(declaring("v1", a+b, a+b)))
		w.install(declaring("v2", a+b+defaulted, a+b+defaulted), unserved(declaring("v1", a+b, a+b)))
		w.restore(keep, Restored, "")
		w.has("spec: {a: A, b: B, d: new}, status: {a: A, b: B, d: new}")
	},

	"what is gone is created with its status": func(w *world) {
		w.stocked()
		w.delete()
		w.restore(keep, Created, "")
		w.has(whole)
		w.restore(keep, Unchanged, "")
	},
	"a ratcheted spec cannot be created": func(w *world) {
		w.stocked()
		w.delete()
		w.install(declaring("v1", a+"b: {type: string, enum: [other]}", a+b))
		w.restore(keep, Failed, "a new object must meet all of the present schema")
	},
	"a ratcheted status cannot be created": func(w *world) {
		w.stocked()
		w.delete()
		w.install(declaring("v1", a+b, a+"b: {type: string, enum: [other]}"))
		if got := w.restore(keep, Incomplete, "its status is refused"); !got.Created {
			w.Errorf("got %#v", got)
		}
	},
	"what was being deleted stays gone": func(w *world) {
		w.install(declaring("v1", a, a))
		w.create("metadata: {name: w, finalizers: [example.com/hold]}, spec: {a: A}")
		w.delete()
		w.backUp(".spec.a")
		w.patch("metadata: {finalizers: null}")
		w.restore(keep, Edited, "being deleted")
		w.restore(overwrite, Created, "")
	},
	"only living owners are kept": func(w *world) {
		w.install(declaring("v1", a, a))
		owner, o := w.create("metadata: {name: owner}"), w.create("spec: {a: A}")
		o.SetOwnerReferences([]metav1.OwnerReference{
			{APIVersion: owner.GetAPIVersion(), Kind: "Widget", Name: "owner", UID: owner.GetUID()},
			{APIVersion: "v1", Kind: "Namespace", Name: "default", UID: "1"},
			{APIVersion: "v1", Kind: "ConfigMap", Name: "deleted", UID: "2"},
			{APIVersion: "gone.example.com/v1", Kind: "Gone", Name: "x", UID: "3"},
		})
		w.backUp(".spec.a", o)
		w.delete()
		w.restore(keep, Created, "Namespace default, ConfigMap deleted, Gone x")
		if owners := w.get().GetOwnerReferences(); len(owners) != 1 || owners[0].UID != owner.GetUID() {
			w.Errorf("the owners are %v", owners)
		}
	},

	"a narrow version prunes nothing that a wide one shows": func(w *world) {
		w.install(declaring("v2", a+b+c, a), declaring("v1", a+b, a))
		w.create("spec: {a: A, b: B, c: C}")
		w.version = "v1"
		w.backUp(".spec.b")
		w.lose(declaring("v2", a+c, a), declaring("v1", a, a))
		w.install(declaring("v2", a+b+c, a), declaring("v1", a+b, a))
		w.restore(keep, Restored, "")
		w.has("spec: {a: A, b: B, c: C}")
	},
	"copies from several versions and lists are one object": func(w *world) {
		w.install(declaring("v3", a+b+c, a), declaring("v2", a+c, a), declaring("v1", a+b, a))
		stale := w.create("spec: {a: stale, b: B, c: C}")
		w.patch("spec: {a: A}")
		w.version = "v2"
		second := w.get()
		w.version = "v1"
		w.backUp(".spec.b .spec.c", stale, second, w.get())
		w.delete()
		w.restore(keep, Created, "")
		w.version = "v3"
		w.has("spec: {a: A, b: B, c: C}")
	},
	"the losses of two upgrades come back together": func(w *world) {
		w.stocked()
		w.lose(declaring("v1", a, a))
		w.backUp(".spec.a .status.a")
		w.lose(declaring("v1", c, c))
		w.install(declaring("v1", a+b, a+b))
		w.restore(keep, Restored, "")
		w.has(whole)
	},
	"an earlier state is not mixed in": func(w *world) {
		w.bereft()
		w.patch("spec: {c: C}")
		w.backUp(".spec.c")
		w.restore(overwrite, Incomplete, "an earlier state")
		w.has("spec: {a: A, c: C}, status: {a: A}")
	},
	"the later of two backups of one loss wins": func(w *world) {
		w.stocked()
		w.patch("spec: {b: later}")
		w.backUp(".spec.b .status.b")
		w.delete()
		w.restore(keep, Created, "")
		w.has("spec: {a: A, b: later}, status: {a: A, b: B}")
	},
	"an outage is no verdict on an object": func(w *world) {
		w.bereft()
		archive := must(Load(w.Context(), must(backup.InFiles(nil, w.dir))))
		defer archive.Close()
		for _, code := range []int{401, 429, 502, 503, 504} {
			config := rest.CopyConfig(w.config)
			config.Wrap(func(next http.RoundTripper) http.RoundTripper {
				return roundTripper(func(r *http.Request) (*http.Response, error) {
					if strings.HasSuffix(r.URL.Path, "/w") {
						return &http.Response{StatusCode: code, Body: http.NoBody}, nil
					}
					return next.RoundTrip(r)
				})
			})
			if report, err := Run(w.Context(), config, archive, keep); err == nil {
				w.Errorf("%d gives the report %+v", code, report)
			}
		}
	},
	"behind a webhook no other version will do": func(w *world) {
		def := testcrd.New(w.group, "Widget", declaring("v2", a, a), unserved(declaring("v1", a, a)))
		def.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.WebhookConverter}
		w.version = "v1"
		if _, err := must(newResource(def, w.objects)).window(w.object("metadata: {name: w, namespace: default}")); !isAboutObject(err) {
			w.Errorf("got %v", err)
		}
	},
}

func TestRestore(t *testing.T) {
	cluster := testenv.KubeAPIServer(t)
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(newWorld(t, cluster.Config))
		})
	}
}
