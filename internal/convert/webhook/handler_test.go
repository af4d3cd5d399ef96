package webhook

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// widgets returns a CRD in which the size of v1alpha1 becomes a list of the given name.
func widgets(list string) *definition {
	def := testcrd.New("x.io", "Widget",
		testcrd.WithSpec("v1", "{type: object, properties: {colour: {type: string}, "+list+": {type: array, items: {type: string}}}}"),
		testcrd.Version("v1alpha1", "size", "colour", "legacy"))
	def.Annotations = map[string]string{convert.ServedAnnotation: convert.EncodeServed(must(convert.Parse([]v1alpha1.Conversion{{
		From: "v1alpha1", To: "v1", Rules: []v1alpha1.ConversionRule{{From: ".spec.size", To: ".spec." + list, Value: "[self]", Reverse: "self[0]"}},
	}})))}
	config := ServiceEndpoint("crdpm-system", "crdpm").ClientConfig(NewRoute(def), nil)
	def.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.WebhookConverter, Webhook: &apiextensionsv1.WebhookConversion{ClientConfig: config}}
	return def
}

func reviewOf(objects int) string {
	items := make([]string, objects)
	for i := range items {
		items[i] = fmt.Sprintf(`{"apiVersion":"x.io/v1alpha1","kind":"Widget","metadata":{"name":"w%d","namespace":"default"},"spec":{"size":"s","colour":"red","legacy":"x"}}`, i)
	}
	return `{"apiVersion":"apiextensions.k8s.io/v1","kind":"ConversionReview","request":{"uid":"1","desiredAPIVersion":"x.io/v1","objects":[` + strings.Join(items, ",") + "]}}"
}

func post(h *Handler, def *definition, body io.Reader) string {
	reply := httptest.NewRecorder()
	h.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, NewRoute(def).path(), body))
	return fmt.Sprint(reply.Code, " ", reply.Body)
}

func TestHandler(t *testing.T) {
	before, after, reads := widgets("sizes"), widgets("measures"), 0
	live := before
	h := NewHandler(func(context.Context, string) (*definition, error) { reads++; return live, nil })
	ask := func(def *definition, body, want string, wantReads int) {
		t.Helper()
		if got := post(h, def, strings.NewReader(body)); !strings.Contains(got, want) || reads != wantReads {
			t.Errorf("after %d reads: %s\nwant %s after %d", reads, got, want, wantReads)
		}
	}
	ask(before, reviewOf(1), `"sizes":["s"]`, 1)
	live = after
	ask(after, reviewOf(1), `"measures":["s"]`, 2)
	ask(before, reviewOf(1), `"sizes":["s"]`, 2)
	ask(widgets("earlier"), reviewOf(1), `"measures":["s"]`, 3)

	ask(after, strings.Replace(reviewOf(1), "v1alpha1", "v9", 1), "converting default/w0: the CRD has no version", 3)
	ask(after, strings.Replace(reviewOf(0), "[]", "[null]", 1), `"status":"Failure"`, 3)
	ask(after, "{}", "400 ", 3)
	ask(after, strings.Repeat(" ", maxBody+1), "413 ", 3)
	live = testcrd.New("x.io", "Widget", testcrd.Version("v1"))
	ask(widgets("other"), reviewOf(1), "does not convert through crdpm", 4)
}

func TestParseEndpoint(t *testing.T) {
	for text, want := range map[string]string{
		"https://127.0.0.1:9443": "127.0.0.1:9443", "https://[::1]:1/": "[::1]:1", "https://hook.example": "hook.example:443",
		"http://127.0.0.1:1": "", "127.0.0.1:1": "", "https://:1": "", "https://u:p@hook.example": "", "https://hook.example/path": "",
	} {
		if e, err := ParseEndpoint(text); (err != nil) != (want == "") || err == nil && e.Address() != want {
			t.Errorf("%s: got %v, %v", text, e, err)
		}
	}
}

// BenchmarkList converts 10,000 objects in one review, each by CEL and with a field to keep.
func BenchmarkList(b *testing.B) {
	def, body := widgets("sizes"), reviewOf(10_000)
	h := NewHandler(func(context.Context, string) (*definition, error) { return def, nil })
	for b.Loop() {
		if n := strings.Count(post(h, def, strings.NewReader(body)), `"sizes":["s"]`); n != 10_000 {
			b.Fatalf("%d were converted", n)
		}
	}
}
