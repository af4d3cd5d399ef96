package gitrepo

import (
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/crdpm/crdpm/internal/test/testgit"
)

func dial(url string, access Access) *Remote { return must(Dial(must(ParseURL(url)), access)) }

// readLast returns a file at the last tag.
func readLast(ctx context.Context, r *Remote, name string) (content string, err error) {
	tags, err := r.Tags(ctx)
	if err != nil {
		return "", err
	}
	err = r.Read(ctx, tags[len(tags)-1], func(tree *Tree) error {
		data, err := tree.Read(name, 1<<20)
		content = string(data)
		return err
	})
	return content, err
}

func wantA(t *testing.T, r *Remote) {
	t.Helper()
	if got, err := readLast(t.Context(), r, "a"); got != "a" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func wantFailure(t *testing.T, r *Remote, words string) {
	t.Helper()
	_, err := readLast(t.Context(), r, "a")
	if _, remote := errors.AsType[*RemoteError](err); !remote || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v; want a RemoteError with %q, and no secret", err, words)
	}
}

func small(t *testing.T) *testgit.Repository {
	project := testgit.New(t)
	project.Tag("v1", testgit.Files{"a": "a"})
	return project
}

// newHome gives the user an empty home, with no agent and no settings.
func newHome(t *testing.T) string {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("SSH_AUTH_SOCK", "")
	t.Setenv("NETRC", "")
	configure(t, "")
	return home
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// body reads that of a request, and leaves it to be read again.
func body(r *http.Request) string {
	data := must(io.ReadAll(r.Body))
	r.Body = io.NopCloser(bytes.NewReader(data))
	return string(data)
}

// describe returns all that a tree tells of itself.
func describe(tree *Tree) map[string]string {
	all := map[string]string{"files": fmt.Sprint(tree.Files()), "crds": fmt.Sprint(tree.List("chart/crds"))}
	for _, name := range append(tree.Files(), "chart/crds/3.yaml", "out", "loop", "module/x") {
		data, err := tree.Read(name, 9000)
		all[name] = fmt.Sprint(string(data), err)
	}
	return all
}

func TestRemoteReadsWhatGitReads(t *testing.T) {
	newHome(t)
	files := testgit.Files{
		"chart/crds": testgit.Link("../api"), "out": testgit.Link("../x"), "loop": testgit.Link("loop"),
		"module": testgit.Submodule, "empty": "", "--odd \n": "odd",
	}
	var similar string // so that the server sends deltas
	for i := range 1000 {
		if similar += fmt.Sprintf("line %d\n", i); i%100 == 3 {
			files[fmt.Sprintf("api/%d.yaml", i)] = similar
		}
	}
	project := small(t)
	project.Tag("v2", files)
	project.Git("", "tag", "v10-light", "main")
	project.Git("", "tag", "-m", "nested", "v3", "v2")
	project.Git("", "repack", "-adf")
	byGit := open(t, project.Dir)
	wantTags, want := must(byGit.Tags(t.Context())), describe(lastTree(t, byGit))
	ssh := newSSHHost(t)

	// edit serves the project with some words of each request replaced by as many others.
	edit := func(from, to string) *Remote {
		return dial(project.Serve(func(_ http.ResponseWriter, r *http.Request) bool {
			r.Body = io.NopCloser(strings.NewReader(strings.Replace(body(r), from, to, 1)))
			return true
		}), Access{})
	}
	for name, remote := range map[string]func(*testing.T) *Remote{
		"version 2":    func(*testing.T) *Remote { return dial(project.Serve(admitAll), Access{}) },
		"deltas by id": func(*testing.T) *Remote { return edit("ofs-delta", "thin-pack") },
		"version 0": func(*testing.T) *Remote {
			return dial(project.Serve(func(_ http.ResponseWriter, r *http.Request) bool { r.Header.Del("Git-Protocol"); return true }), Access{})
		},
		"no filter": func(*testing.T) *Remote {
			defer project.Git("", "config", "uploadpack.allowFilter", "false")
			return dial(project.Serve(admitAll), Access{})
		},
		"no files by id": func(*testing.T) *Remote {
			return dial(project.Serve(func(w http.ResponseWriter, r *http.Request) bool {
				if request := body(r); !strings.Contains(request, "want") || strings.Contains(request, "deepen") {
					return true
				}
				w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
				_, _ = w.Write(packets("ERR not our ref"))
				return false
			}), Access{})
		},
		"ssh":            func(*testing.T) *Remote { return dial(ssh.url("git", project.Dir), ssh.access()) },
		"ssh, version 0": func(*testing.T) *Remote { return dial(ssh.url("old", project.Dir), ssh.access()) },
		"file, with no git": func(t *testing.T) *Remote {
			t.Setenv("PATH", "")
			return dial("file://"+project.Dir, Access{UsersOwn: true})
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, temp := remote(t), t.TempDir()
			t.Setenv("TMPDIR", temp)
			tags, err := r.Tags(t.Context())
			if !slices.Equal(tags, wantTags) {
				t.Fatalf("got %v, %v; want %v", tags, err, wantTags)
			}
			for _, tag := range tags[1:] {
				var got map[string]string
				if err := r.Read(t.Context(), tag, func(tree *Tree) error { got = describe(tree); return nil }); !reflect.DeepEqual(got, want) {
					t.Errorf("%s: %v\ngot  %.80q\nwant %.80q", tag.Name, err, got, want)
				}
			}
			if left := must(os.ReadDir(temp)); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}

func TestRemoteFetchesAFolderAtOnceAndNoMore(t *testing.T) {
	project := small(t)
	project.Tag("v2", testgit.Files{"crds/a.yaml": "a", "crds/b.yaml": "b", "crds/video.mp4": "large", "c.yaml": "c"})
	var fetches []string
	r := dial(project.Serve(func(_ http.ResponseWriter, r *http.Request) bool {
		if request := body(r); strings.Contains(request, "want") {
			fetches = append(fetches, fmt.Sprint(strings.Count(request, "want"), strings.Contains(request, "deepen 1") && strings.Contains(request, "blob:none")))
		}
		return true
	}), Access{})
	err := r.Read(t.Context(), must(r.Tags(t.Context()))[1], func(tree *Tree) error {
		must(tree.Read("crds/a.yaml", 1))
		must(tree.Read("crds/b.yaml", 1))
		return nil
	})
	if want := []string{"1 true", "2 false"}; err != nil || !slices.Equal(fetches, want) {
		t.Errorf("got %q, %v; want %q", fetches, err, want)
	}
}

func TestRemoteRefusesATagThatChanged(t *testing.T) {
	project := small(t)
	r := dial(project.Serve(admitAll), Access{})
	seen := must(r.Tags(t.Context()))[0]
	for _, want := range []string{"no longer has the tag v1", "was moved"} {
		project.Git("", "update-ref", "-d", "refs/tags/v1")
		if want == "was moved" {
			project.Tag("v1", testgit.Files{"a": "other"})
		}
		err := r.Read(t.Context(), seen, func(*Tree) error { return nil })
		if _, remote := errors.AsType[*RemoteError](err); err == nil || remote || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}

func TestDialRefusesWhatAccessMayNotReach(t *testing.T) {
	for _, tt := range []struct {
		url    string
		access Access
		want   string
	}{
		{"file:///project.git", Access{}, "command line"},
		{"/project.git", Access{}, "command line"},
		{"project.git", Access{UsersOwn: true}, "want a URL"},
		{"http://me:hunter2@git.example/a", Access{UsersOwn: true}, "loopback"},
		{"https://me:hunter2@git.example:x/a", Access{}, "no valid URL"},
		{"git://git.example/a", Access{UsersOwn: true}, "want a URL"},
		{"git@git.example:a", Access{Password: "hunter2"}, "known_hosts"},
		{"git@git.example:--help", Access{UsersOwn: true}, "want ssh://"},
		{"ssh://git.example/a", Access{KnownHosts: []byte("x"), Identity: []byte("hunter2")}, "identity cannot be used"},
		{"https://git.example/a", Access{CA: []byte("x")}, "no PEM"},
	} {
		if _, err := Dial(must(ParseURL(tt.url)), tt.access); err == nil || !strings.Contains(err.Error(), tt.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v; want %q", tt.url, err, tt.want)
		}
	}
}

func TestRemoteCredentials(t *testing.T) {
	host := small(t).Host("me", "hunter2")
	newHome(t)
	wantA(t, dial(host.URL, Access{Username: "me", Password: "hunter2"}))
	wantA(t, dial(strings.Replace(host.URL, "://", "://me:hunter2@", 1), Access{}))
	wantFailure(t, dial(host.URL, Access{Username: "me", Password: "hunter2-old"}), "refuses the credentials")

	insteadOf := fmt.Sprintf("[url %q]\ninsteadOf = %s\n", strings.Replace(host.URL, "://", "://me:hunter2@", 1), host.URL)
	for name, give := range map[string]func(t *testing.T, home string){
		"netrc": func(t *testing.T, home string) {
			write(t, filepath.Join(home, ".netrc"), "machine 127.0.0.1 login me password hunter2\n")
		},
		"helper": func(t *testing.T, _ string) {
			configure(t, "[credential]\nhelper = \"!f() { echo username=me; echo password=hunter2; }; f\"\n")
		},
		"header": func(t *testing.T, _ string) {
			configure(t, fmt.Sprintf("[http %q]\nextraHeader = Authorization: Basic bWU6aHVudGVyMg==\n", host.URL))
		},
		"insteadOf":              func(t *testing.T, _ string) { configure(t, insteadOf) },
		"insteadOf, with no git": func(t *testing.T, _ string) { configure(t, insteadOf); t.Setenv("PATH", "") },
	} {
		t.Run(name, func(t *testing.T) {
			give(t, newHome(t))
			wantA(t, dial(host.URL, Access{UsersOwn: true}))
			wantFailure(t, dial(host.URL, Access{}), "needs credentials")
		})
	}
	t.Run("nobody is asked", func(t *testing.T) {
		askpass := write(t, filepath.Join(newHome(t), "askpass"), "#!/bin/sh\necho asked\n")
		t.Setenv("GIT_ASKPASS", askpass)
		t.Setenv("SSH_ASKPASS", askpass)
		wantFailure(t, dial(host.URL, Access{UsersOwn: true}), "credential helper")
	})
}

func TestRemoteKeepsCredentialsFromOtherHosts(t *testing.T) {
	var leaked atomic.Bool
	elsewhere := small(t).Serve(func(_ http.ResponseWriter, r *http.Request) bool {
		leaked.CompareAndSwap(false, r.Header.Get("Authorization") != "" || strings.Contains(fmt.Sprint(r.URL, r.Header), "hunter2"))
		return true
	})
	redirect := http.RedirectHandler(elsewhere+"/info/refs?service=git-upload-pack", http.StatusFound)
	wantA(t, dial(serve(t, redirect.ServeHTTP)+"/moved?token=hunter2", Access{Username: "me", Password: "hunter2"}))
	if leaked.Load() {
		t.Error("another port got the credentials")
	}

	overTLS := func(handler http.Handler) (string, Access) {
		server := httptest.NewTLSServer(handler)
		t.Cleanup(server.Close)
		return server.URL + "/project.git", Access{CA: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})}
	}
	wantFailure(t, dial(overTLS(redirect)), "not https://")
	secure, access := overTLS(httputil.NewSingleHostReverseProxy(must(url.Parse(strings.TrimSuffix(elsewhere, "/project.git")))))
	wantA(t, dial(secure, access))
	wantFailure(t, dial(secure, Access{}), "certificate")
}

func TestRemoteFailsClearlyOnABadServer(t *testing.T) {
	const greeting = "application/x-git-upload-pack-advertisement"
	endless := func(pause time.Duration) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			for w.Header().Set("Content-Type", greeting); r.Context().Err() == nil; time.Sleep(pause) {
				_, _ = w.Write(packets(strings.Repeat("1", 40) + " refs/tags/v1"))
				if pause > 0 {
					w.(http.Flusher).Flush()
				}
			}
		}
	}
	says := func(kind, answer string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", kind)
			fmt.Fprint(w, answer)
		}
	}
	for name, tt := range map[string]struct {
		handler http.HandlerFunc
		want    string
	}{
		"silent":    {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "less than 4 KiB in 200ms"},
		"dripping":  {endless(20 * time.Millisecond), "less than 4 KiB in 200ms"},
		"endless":   {endless(0), "limit of 1 MiB"},
		"web page":  {says("text/html", "<html>"), "not that of a Git server"},
		"nonsense":  {says(greeting, "<html>"), "not that of a Git server"},
		"cut short": {says(greeting, "0040abc"), "cut short"},
		"echoing":   {says(greeting, string(packets("ERR \x1b[2Jhunter2 has expired"))), `\x1b[2J*** has expired`},
		"absent":    {http.NotFound, "no Git repository"},
	} {
		t.Run(name, func(t *testing.T) {
			r := dial(serve(t, tt.handler), Access{Password: "hunter2"})
			if r.limits.listing = 1 << 20; strings.Contains(tt.want, "200ms") {
				r.limits.patience = 200 * time.Millisecond
			}
			wantFailure(t, r, tt.want)
		})
	}
	project := testgit.New(t, "--object-format=sha256")
	project.Tag("v1", testgit.Files{"a": "a"})
	wantFailure(t, dial(project.Serve(admitAll), Access{}), "SHA-256")
}

func TestRemoteRefusesATagPastItsLimits(t *testing.T) {
	project := testgit.New(t)
	project.Tag("v1", testgit.Files{"a": strings.Repeat("0", 2<<20), "b": "b"})
	served := project.Serve(admitAll)
	for want, lower := range map[string]func(*limits){
		"1 MiB when unpacked": func(l *limits) { l.inflated = 1 << 20 },
		"to download":         func(l *limits) { l.download = 2000 },
		"3 files and folders": func(l *limits) { l.objects = 3 },
	} {
		r := dial(served, Access{})
		lower(&r.limits)
		wantFailure(t, r, want)
	}

	// Each of these folders holds the one before it twice.
	tree := project.Git("", "rev-parse", "v1^{tree}")
	for range 12 {
		tree = project.Git(fmt.Sprintf("040000 tree %s\ta\n040000 tree %[1]s\tb\n", tree), "mktree")
	}
	project.Git("", "tag", "v2", project.Git("", "commit-tree", "-m", "many", tree))
	r := dial(served, Access{})
	r.limits.objects = 1000
	if _, err := readLast(t.Context(), r, "a"); err == nil || !strings.Contains(err.Error(), "limit of 1000 paths") {
		t.Errorf("got %v", err)
	}
}

// BenchmarkColdRead reads a folder at one of 200 tags, beside a shallow clone.
func BenchmarkColdRead(b *testing.B) {
	project, files := testgit.New(b), testgit.Files{}
	for i := range 200 {
		files[fmt.Sprintf("crds/%d.yaml", i%10)] = strings.Repeat(fmt.Sprintf("field%d: value\n", i), 3000)
		files[fmt.Sprintf("code/%d/main.go", i%40)] = fmt.Sprint("package p", i)
		project.Tag(fmt.Sprintf("v1.%03d.0", i), files)
	}
	project.Git("", "gc")
	served := project.Serve(admitAll)
	b.Run("crdpm", func(b *testing.B) {
		for b.Loop() {
			r := dial(served, Access{})
			err := r.Read(b.Context(), must(r.Tags(b.Context()))[100], func(tree *Tree) error {
				for _, name := range must(tree.List("crds")) {
					must(tree.Read(name, 1<<20))
				}
				return nil
			})
			if err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("git clone", func(b *testing.B) {
		for b.Loop() {
			must(exec.Command("git", "clone", "--quiet", "--depth=1", "--branch=v1.100.0", served, b.TempDir()).Output())
		}
	})
}
