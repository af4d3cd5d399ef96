package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testgit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, url string) *Repository {
	r := must(Open(t.Context(), must(ParseURL(url)), false))
	t.Cleanup(func() { r.Close() })
	return r
}

// lastTree returns the files at the last tag.
func lastTree(t *testing.T, r *Repository) *Tree {
	tags := must(r.Tags(t.Context()))
	return must(r.Tree(t.Context(), tags[len(tags)-1]))
}

func admitAll(http.ResponseWriter, *http.Request) bool { return true }

// configure gives the user's git these settings and no others.
func configure(t *testing.T, settings string) {
	t.Setenv("GIT_CONFIG_GLOBAL", write(t, filepath.Join(t.TempDir(), "config"), settings))
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_ASKPASS", "")
}

func write(t *testing.T, path, content string) string {
	if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestPathsStayWithinTheRepository(t *testing.T) {
	outside := write(t, filepath.Join(t.TempDir(), "secret"), "secret")
	project := testgit.New(t)
	project.Tag("v1", testgit.Files{
		"api/crds/a.yaml": "a",
		"api/b.yaml":      "b",
		"--help/-x y\n":   "odd",
		"chart/crds":      testgit.Link("../api/crds/"),
		"chain":           testgit.Link("./chart/crds/a.yaml"),
		"physical":        testgit.Link("chart/crds/../b.yaml"),
		"absolute":        testgit.Link(outside),
		"chart/up":        testgit.Link("../.."),
		"root":            testgit.Link("."),
		"through":         testgit.Link("root/../project.git/HEAD"),
		"loop":            testgit.Link("loop"),
		"broken":          testgit.Link("gone"),
		"module":          testgit.Submodule,
	})
	tree := lastTree(t, open(t, project.Serve(admitAll)))
	for name, want := range map[string]string{"chart/crds/a.yaml": "a", "chain": "a", "physical": "b", "root/root/api/b.yaml": "b", "--help/-x y\n": "od"} {
		if got, err := tree.Read(name, 2); string(got) != want || err != nil {
			t.Errorf("%q holds %q, %v; want %q", name, got, err, want)
		}
	}
	for name, want := range map[string]error{
		"absolute": ErrOutside, "chart/up/x": ErrOutside, "through": ErrOutside, "../x": ErrOutside,
		"loop": errLoop, "broken": fs.ErrNotExist, "api/b.yaml/..": fs.ErrNotExist, "module/crds": errSubmodule,
	} {
		if got, err := tree.Read(name, 100); !errors.Is(err, want) {
			t.Errorf("%s holds %q, %v; want %v", name, got, err, want)
		}
	}
}

func TestOnlyWhatIsAskedForIsFetched(t *testing.T) {
	configure(t, "")
	project := testgit.New(t)
	project.Tag("v1", testgit.Files{"crds/a": "old"})
	project.Tag("v2", testgit.Files{"crds/a": "new", "video": "large"})
	r := open(t, project.Serve(admitAll))
	must(lastTree(t, r).Read("crds/a", 100))

	objects := string(must(r.run(t.Context(), call{args: []string{"cat-file", "--batch-all-objects", "--batch-check=%(objecttype)"}})))
	if strings.Count(objects, "commit") != 1 || strings.Count(objects, "blob") != 1 {
		t.Errorf("want one commit and one file among:\n%s", objects)
	}
	if err := r.Close(); err != nil || !errors.Is(os.Remove(r.dir), fs.ErrNotExist) {
		t.Errorf("the copy is left: %v", err)
	}
}

func TestTagsCanBeFetchedOneByOne(t *testing.T) {
	configure(t, "")
	project, shared := testgit.New(t), strings.Repeat("line\n", 1000)
	for _, tag := range []string{"v2", "v1", "v3"} {
		project.Tag(tag, testgit.Files{"a": tag + shared, "b": shared})
	}
	r := open(t, project.Serve(admitAll))
	for _, tag := range must(r.Tags(t.Context())) {
		if got, err := must(r.Tree(t.Context(), tag)).Read("a", 2); string(got) != tag.Name {
			t.Errorf("%s holds %q, %v", tag.Name, got, err)
		}
	}
}

func TestEveryKindOfServer(t *testing.T) {
	configure(t, "")
	for name, serve := range map[string]func(*testgit.Repository) string{
		"folder": func(p *testgit.Repository) string { return p.Dir },
		"file":   func(p *testgit.Repository) string { return "file://" + p.Dir },
		"old protocol": func(p *testgit.Repository) string {
			return p.Serve(func(_ http.ResponseWriter, r *http.Request) bool { r.Header.Del("Git-Protocol"); return true })
		},
		"static files": func(p *testgit.Repository) string {
			p.Git("", "update-server-info")
			var requests atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if requests.Add(1) > 50 {
					http.Error(w, "git is in a loop", http.StatusForbidden)
					return
				}
				http.FileServer(http.Dir(p.Dir)).ServeHTTP(w, r)
			}))
			t.Cleanup(server.Close)
			return server.URL
		},
		"bundle": func(p *testgit.Repository) string {
			p.Git("", "bundle", "create", p.Dir+".bundle", "--tags")
			return p.Dir + ".bundle"
		},
	} {
		for _, format := range []string{"sha1", "sha256"} {
			t.Run(name+"/"+format, func(t *testing.T) {
				project := testgit.New(t, "--object-format="+format)
				project.Tag("v1", testgit.Files{"a": "old"})
				project.Tag("v2", testgit.Files{"a": "new", "link": testgit.Link("a")})
				if got, err := lastTree(t, open(t, serve(project))).Read("link", 100); string(got) != "new" {
					t.Errorf("got %q, %v", got, err)
				}
			})
		}
	}
}

func TestNoHookOrFilterRuns(t *testing.T) {
	dir := t.TempDir()
	trace := filepath.Join(dir, "ran")
	script := write(t, filepath.Join(dir, "reference-transaction"), "#!/bin/sh\ntouch "+trace+"\n")
	project, other := testgit.New(t), testgit.New(t)
	project.Tag("v1", testgit.Files{".gitattributes": "* filter=mark text eol=crlf\n", "a": "a\n"})
	configure(t, fmt.Sprintf("[core]\nhooksPath = %s\n[filter \"mark\"]\nsmudge = %s\n", dir, script))
	t.Setenv("GIT_DIR", other.Dir)
	t.Setenv("GIT_OBJECT_DIRECTORY", filepath.Join(other.Dir, "objects"))

	if got, err := lastTree(t, open(t, project.Dir)).Read("a", 100); string(got) != "a\n" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := os.Stat(trace); err == nil {
		t.Error("a hook or a filter ran")
	}
	if objects := other.Git("", "cat-file", "--batch-all-objects", "--batch-check"); objects != "" {
		t.Errorf("the repository around crdpm got objects:\n%s", objects)
	}
}

func TestCredentials(t *testing.T) {
	configure(t, "")
	project := testgit.New(t)
	project.Tag("v1", testgit.Files{"a": "a"})
	url := project.Serve(func(w http.ResponseWriter, r *http.Request) bool {
		switch _, password, _ := r.BasicAuth(); password {
		case "hunter2/right":
			return true
		case "":
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
		default:
			http.Error(w, password+" has expired", http.StatusForbidden)
		}
		return false
	})
	as := func(user string) string { return strings.Replace(url, "://", "://"+user+"@", 1) }

	for url, want := range map[string]string{url: "credential helper", as("hunter2token"): "credential helper", as("me:hunter2%2Fold"): "*** has expired"} {
		_, err := open(t, url).Tags(t.Context())
		if _, remote := errors.AsType[*RemoteError](err); !remote || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v; want %q, and no secret", url, err, want)
		}
	}

	r := open(t, as("me:hunter2%2Fright"))
	must(lastTree(t, r).Read("a", 1))
	if config := must(os.ReadFile(filepath.Join(r.dir, "config"))); strings.Contains(string(config), "hunter2") {
		t.Errorf("the password is on disk:\n%s", config)
	}

	configure(t, "[credential]\nhelper = \"!f() { echo username=me; echo password=hunter2/right; }; f\"\n")
	must(lastTree(t, open(t, url)).Read("a", 1))
}

func TestCancellingEndsASilentServer(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	url := testgit.New(t).Serve(func(_ http.ResponseWriter, r *http.Request) bool {
		cancel()
		<-r.Context().Done() // The server closes only once git's child has hung up.
		return false
	})
	if _, err := open(t, url).Tags(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestURL(t *testing.T) {
	for _, tt := range []struct {
		text, shown string
		refused     bool
	}{
		{"https://me:hunter2@git.example/a.git", "https://git.example/a.git", false},
		{"https://hunter2@git.example/a.git", "https://git.example/a.git", false},
		{"https://git.example/a.git?token=hunter2", "https://git.example/a.git", false},
		{"https://git.example/@me/a.git", "https://git.example/@me/a.git", false},
		{"ssh://git@git.example/a.git", "ssh://git@git.example/a.git", false},
		{"git@git.example:a.git", "git@git.example:a.git", false},
		{"./a@b/c:d", "./a@b/c:d", false},
		{"https://me:hunter2/x@git.example/a.git", "https://git.example/a.git", true},
		{"me:hunter2@git.example/a.git", "git.example/a.git", true},
		{"me:hunter2@git.example/://a.git", "git.example/://a.git", true},
		{"--upload-pack=x", "--upload-pack=x", true},
	} {
		if u, err := ParseURL(tt.text); u.String() != tt.shown || (err != nil) != tt.refused {
			t.Errorf("%s shows as %s: %v", tt.text, u, err)
		}
	}
}
