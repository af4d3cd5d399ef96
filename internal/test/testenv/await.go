package testenv

import (
	"errors"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/util/jsonpath"
)

// AwaitCRD is AwaitObject for the CRD of a name.
func (c *Cluster) AwaitCRD(tb testing.TB, want, name, template string) string {
	tb.Helper()
	return c.AwaitObject(tb, want, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/"+name, template)
}

// AwaitObject reads the object at a URL's path until a JSONPath template makes
// a text of it that holds want, and returns that text. Unlike Await, it starts no process.
func (c *Cluster) AwaitObject(tb testing.TB, want, path, template string) string {
	tb.Helper()
	client := discovery.NewDiscoveryClientForConfigOrDie(c.Config).RESTClient()
	read := func() (string, error) {
		data, err := client.Get().AbsPath(path).DoRaw(tb.Context())
		if err != nil {
			return "", err
		}
		var (
			object any
			text   strings.Builder
		)
		// A template with a range can be executed only once.
		printer := jsonpath.New(path).AllowMissingKeys(true)
		if err := errors.Join(printer.Parse(template), json.Unmarshal(data, &object)); err != nil {
			tb.Fatal(err)
		}
		err = printer.Execute(&text, object)
		return text.String(), err
	}
	for start := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		text, err := read()
		if err == nil && strings.Contains(text, want) {
			return text
		}
		if time.Since(start) > Patience {
			tb.Fatalf("waited in vain for %q in %s of %s; it is %q, with the error %v", want, template, path, text, err)
		}
	}
}
