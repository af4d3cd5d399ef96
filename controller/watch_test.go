package controller_test

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/crdpm/crdpm/controller"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// A stallingTransport lets watches of CRDs hear nothing, once it is told to.
type stallingTransport struct {
	next    http.RoundTripper
	stalled *atomic.Bool
}

func (t stallingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, err := t.next.RoundTrip(r)
	if err == nil && strings.HasSuffix(r.URL.Path, "/customresourcedefinitions") && r.URL.Query().Has("watch") {
		reply.Body = stallingBody{reply.Body, t.stalled}
	}
	return reply, err
}

type stallingBody struct {
	io.ReadCloser
	stalled *atomic.Bool
}

func (b stallingBody) Read(p []byte) (n int, err error) {
	for {
		if n, err = b.ReadCloser.Read(p); err != nil || !b.stalled.Load() {
			return n, err
		}
	}
}

func TestARollCallDoesNotRestOnTheWatch(t *testing.T) {
	t.Parallel()
	var stalled atomic.Bool
	server := testenv.Embedded(t)
	server.Apply(t, kinds.Definition(kinds.CrdExtension), kinds.Definition(kinds.APIRequirement))
	account := *server
	account.Config = rest.CopyConfig(server.Config)
	account.Config.Wrap(func(next http.RoundTripper) http.RoundTripper { return stallingTransport{next, &stalled} })
	s := &site{Cluster: server, account: &account}
	s.run(t, controller.Options{DisableEvents: true})

	w := newBareWorld(t, s)
	w.publish("v1.0.0", w.widgets("size"))
	s.Await(t, "No resources", "get", "crdextensions")
	w.extend("version: v1.0.0")
	w.awaitExtension("v1.0.0 Ready=True")
	stalled.Store(true)
	w.kubectl("", "delete", "crd", "widgets."+w.group)
	w.kubectl("", "annotate", "crdextension", w.export, v1alpha1.RollCallAnnotation+"=now")
	w.awaitStatus("now True", `{.status.rollCall} {.status.conditions[?(@.type=="Ready")].status}`)
	w.kubectl("", "get", "crd", "widgets."+w.group)
}
