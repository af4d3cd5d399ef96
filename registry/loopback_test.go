package registry_test

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/crdpm/crdpm/registry"
)

func TestAPlainLoopbackRegistryWorksBesideAnotherHostsCA(t *testing.T) {
	t.Parallel()
	ref := proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) { next.ServeHTTP(w, r) })
	must(publish(t, ref, draft(t, "v1.0.0")))
	other := httptest.NewTLSServer(nil)
	defer other.Close()
	client := &registry.Client{Access: registry.Access{CA: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: other.Certificate().Raw})}}
	if releases, err := client.Releases(t.Context(), ref); len(releases) != 1 {
		t.Errorf("got %d releases: %v", len(releases), err)
	}
}
