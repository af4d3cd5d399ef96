package chart

import (
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func says(answer string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) }
}

func isRemote(err error) bool {
	_, remote := errors.AsType[*RemoteError](err)
	return remote
}

func TestRepositoryThatHelmIndexed(t *testing.T) {
	// The last two make an index too large to be parsed whole.
	padding := "description: |\n  entries:\n  - version: 6.6.6\n\n  # " + strings.Repeat("x\n  ", 1000) + "\nannotations: {a: " + strings.Repeat("x", 600_000) + "}"
	for name, tt := range map[string]struct{ flag, more string }{
		"small": {"--json=false", ""}, "large": {"--json=false", padding}, "json": {"--json", padding},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for _, chart := range []string{"api 3.0.0", "widgets 1.0.0", "widgets 1.10.0", "widgets-crds 2.0.0"} {
				name, version, _ := strings.Cut(chart, " ")
				write(filepath.Join(dir, "charts", name+"-"+version+".tgz"),
					string(contents{"Chart.yaml": fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n%s", name, version, tt.more)}.archive()))
			}
			runHelm(t, "repo", "index", tt.flag, filepath.Join(dir, "charts"))
			url := serve(t, http.FileServer(http.Dir(dir)).ServeHTTP) + "/charts/"
			r := must(Dial(url+"widgets", Access{}))
			versions := must(r.Versions(t.Context()))
			if len(versions) != 2 || versions[0].Name != "1.10.0" || versions[1].Name != "1.0.0" || len(versions[1].Digest) != 64 {
				t.Fatalf("got %v", versions)
			}
			file := filepath.Join(dir, "charts", "widgets-1.0.0.tgz")
			stored := Version{Name: versions[1].Name, Digest: versions[1].Digest}
			if got, err := r.Fetch(t.Context(), stored); !bytes.Equal(got, must(os.ReadFile(file))) {
				t.Errorf("got another archive: %v", err)
			}
			write(file, "changed")
			_, err := r.Fetch(t.Context(), versions[1])
			wantError(t, err, "but the index says")
			_, err = must(Dial(url+"wigdets", Access{})).Versions(t.Context())
			wantError(t, err, "no chart wigdets; did you mean widgets?")
			_, err = must(Dial(url+"x", Access{})).Versions(t.Context())
			wantError(t, err, "it has api, widgets, widgets-crds")
		})
	}
}

func TestAnUnchangedIndexIsNotSentAgain(t *testing.T) {
	for _, etag := range []bool{true, false} {
		var version, sent atomic.Int64
		r := must(Dial(serve(t, func(w http.ResponseWriter, r *http.Request) {
			modified := time.Unix(1e9+version.Load(), 0)
			if etag {
				w.Header().Set("ETag", fmt.Sprintf(`"%d"`, version.Load()))
				modified = time.Time{}
			}
			index := strings.NewReader(fmt.Sprintf("entries: {a: [{version: 1.%d}]}", version.Load()))
			if http.ServeContent(w, r, "index.txt", modified, index); index.Len() == 0 {
				sent.Add(1)
			}
		})+"/a", Access{}))
		var got []string
		for _, v := range []int64{0, 0, 10, 10} {
			version.Store(v)
			got = append(got, must(r.Versions(t.Context()))[0].Name)
		}
		if !slices.Equal(got, []string{"1.0", "1.0", "1.10", "1.10"}) || sent.Load() != 2 {
			t.Errorf("got %v from %d answers", got, sent.Load())
		}
	}
}

func TestCredentialsStayWithTheRepository(t *testing.T) {
	other := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Errorf("another port got the credentials for %s", r.URL)
		}
		fmt.Fprint(w, "tgz")
	}))
	defer other.Close()
	own := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "me" || password != "hunter2" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if r.URL.Path == "/index.yaml" {
			fmt.Fprintf(w, "entries: {a: [{version: 1, urls: [moved.tgz]}, {version: 2, urls: [%q]}]}", other.URL)
		} else {
			http.Redirect(w, r, other.URL, http.StatusFound)
		}
	}))
	defer own.Close()
	ca, dir := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: own.Certificate().Raw}), t.TempDir()
	t.Setenv("HELM_REPOSITORY_CONFIG", write(filepath.Join(dir, "repositories.yaml"), fmt.Sprintf(
		"repositories: [{url: %q, username: other}, {url: %q, username: me, password: hunter2, caFile: %q, pass_credentials_all: true}]",
		other.URL, own.URL, write(filepath.Join(dir, "ca"), string(ca)))))

	for _, access := range []Access{{Username: "me", Password: "hunter2", CA: ca}, {UsersOwn: true}} {
		r := must(Dial(own.URL+"/a", access))
		for _, v := range must(r.Versions(t.Context())) {
			if got, err := r.Fetch(t.Context(), v); string(got) != "tgz" {
				t.Errorf("got %q, %v", got, err)
			}
		}
	}
	_, err := must(Dial(own.URL+"/a", Access{CA: ca})).Versions(t.Context())
	wantError(t, err, "needs credentials")
	_, err = must(Dial(strings.Replace(own.URL, "://", "://you:hunter2@", 1)+"/a?hunter2", Access{CA: ca})).Versions(t.Context())
	wantError(t, err, "refuses the credentials")
	for url, want := range map[string]string{
		"http://me:hunter2@charts.example/a": "loopback", "https://charts.example/": "names no chart", "https://me:1/hunter2@charts.example/a": "not valid",
	} {
		_, err := Dial(url, Access{})
		wantError(t, err, want)
	}
}

func TestABadIndexIsAFailureOfTheServer(t *testing.T) {
	for _, tt := range []struct {
		handler http.HandlerFunc
		want    string
	}{
		{func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "less than 4 KiB in 100ms"},
		{func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "1000000000") }, "limit of 256 MiB"},
		{http.NotFound, "404"},
		{says("<html>"), "not the index"},
		{says(`{"error": "no"}`), "not the index"},
		{says(strings.Repeat("<p>\n", maxPiece)), "not the index"},
		{says("entries:\n  a:\n  - x:\n" + strings.Repeat("    - y\n", maxPiece/4)), "entry is past the limit"},
		{says(`{"entries": {"b": [{"x": "` + strings.Repeat("y", 3*maxPiece)), "entry is past the limit"},
		{says("entries:\n" + strings.Repeat("  b:\n", maxKept/perKept)), "limit of 16 MiB"},
	} {
		r := must(Dial(serve(t, tt.handler)+"/a", Access{}))
		if strings.HasSuffix(tt.want, "ms") {
			r.patience = 100 * time.Millisecond
		}
		_, err := r.Versions(t.Context())
		if wantError(t, err, tt.want); !isRemote(err) {
			t.Errorf("%v is no RemoteError", err)
		}
	}
}

func TestFetchTellsAVersionsFaultFromTheServers(t *testing.T) {
	r := must(Dial(serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/down":
			w.WriteHeader(http.StatusBadGateway)
		case "/large":
			_, _ = w.Write(make([]byte, MaxArchive+1))
		default:
			http.NotFound(w, r)
		}
	})+"/a", Access{}))
	for url, want := range map[string]string{
		"down": "502", "large": "limit of 20 MiB", "gone": "is gone", "file:///a.tgz": "not https://", "oci://localhost/a:1": "in a registry",
	} {
		_, err := r.Fetch(t.Context(), Version{Name: "1", url: url})
		_, elsewhere := errors.AsType[*ElsewhereError](err)
		if wantError(t, err, want); isRemote(err) != (url == "down") || elsewhere != strings.HasPrefix(url, "oci") {
			t.Errorf("%s: %v is a %[2]T", url, err)
		}
	}
}
