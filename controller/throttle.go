package controller

import (
	"net/http"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/rest"
)

const crdWritesAtOnce = 4

// throttled bounds the writes of CRDs by all runs together. Each is costly to
// the API server, and hundreds at once crowd out even the renewal of the Lease.
func throttled(cfg *rest.Config) *rest.Config {
	slots := make(chan struct{}, crdWritesAtOnce)
	cfg = rest.CopyConfig(cfg)
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper { return throttle{next, slots} })
	return cfg
}

type throttle struct {
	next  http.RoundTripper
	slots chan struct{}
}

func (t throttle) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet && strings.Contains(request.URL.Path, "/apis/"+apiextensionsv1.GroupName+"/") {
		select {
		case t.slots <- struct{}{}:
			defer func() { <-t.slots }()
		case <-request.Context().Done(): // The next one fails it, and closes its body.
		}
	}
	return t.next.RoundTrip(request)
}
