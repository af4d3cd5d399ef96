package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testenv"
)

// Like those of testdata/stored, this artifact is never changed.
func TestStoredAllowancesOpen(t *testing.T) {
	t.Parallel()
	contains(t, crdpm(t, exitYes, "", "show", "oci-layout:testdata/allowed-v1"),
		"may break widgets.example.com v1 .spec.ports[].name: never read", "may break widgets.example.com v1beta2: never used")
}

func TestAReleaseWithoutAllowancesIsAsItWas(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(0, os.CopyFS(dir, os.DirFS("testdata/stored/v1/artifact")))
	contains(t, crdpm(t, exitYes, "", "publish", "oci-layout:"+dir, "-f", filepath.Join(examples, "teapots/releases/v1.0.0")), "published already")
}

func TestDiffTellsNoReleaseFromNoAnswer(t *testing.T) {
	t.Parallel()
	crds := filepath.Join(examples, "teapots/releases/v1.0.0/standard")
	crdpm(t, exitYes, "", "diff", "oci://"+testenv.Registry(t)+"/teapots", crds)
	crdpm(t, exitNoAnswer, "", "diff", "--offline", "oci://"+testenv.Registry(t)+"/teapots", crds)
	for _, c := range []struct {
		status int
		tags   string
		want   int
	}{
		{http.StatusOK, `{"tags":["latest"]}`, exitYes},
		{http.StatusNotFound, `{"errors":[{"code":"NOT_FOUND"}]}`, exitYes},
		{http.StatusNotFound, "default backend - 404", exitNoAnswer},
		{http.StatusOK, `{"tags":["v1.0.0"]}`, exitNoAnswer}, // It is an image.
		{http.StatusOK, "<html>Sign in</html>", exitNoAnswer},
		{http.StatusUnauthorized, `{"errors":[{"code":"NAME_UNKNOWN"}]}`, exitNoAnswer},
		{http.StatusForbidden, `{"errors":[{"code":"DENIED"}]}`, exitNoAnswer},
		{http.StatusServiceUnavailable, "", exitNoAnswer},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.Contains(r.URL.Path, "/manifests/") {
				w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
				must(io.WriteString(w, `{"config":{"mediaType":"application/vnd.oci.image.config.v1+json"}}`))
				return
			}
			w.WriteHeader(c.status)
			must(io.WriteString(w, c.tags))
		}))
		if _, stderr, code := invoke(t.Context(), "", "diff", "oci://"+server.Listener.Addr().String()+"/teapots", crds); code != c.want {
			t.Errorf("on %d %s it exits with %d, want %d: %s", c.status, c.tags, code, c.want, stderr)
		}
		server.Close()
	}
}
