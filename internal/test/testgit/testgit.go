// Package testgit makes Git repositories for tests, and serves them on loopback.
package testgit

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testenv"
)

// A Repository is a bare repository in a temporary folder.
type Repository struct {
	Dir string

	tb      testing.TB
	program string
}

// New returns an empty repository, given further flags of `git init`.
func New(tb testing.TB, flags ...string) *Repository {
	tb.Helper()
	r := &Repository{Dir: filepath.Join(tb.TempDir(), "project.git"), tb: tb, program: testenv.Program(tb, "git")}
	r.Git("", append([]string{"init", "--bare", "--template="}, flags...)...)
	return r
}

// Git runs git in the repository, without the user's configuration, and returns stdout.
func (r *Repository) Git(stdin string, args ...string) string {
	r.tb.Helper()
	var stderr strings.Builder
	cmd := exec.Command(r.program, append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Stdin, cmd.Stderr, cmd.Env = strings.NewReader(stdin), &stderr, r.environment()
	out, err := cmd.Output()
	if err != nil {
		r.tb.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func (r *Repository) environment() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_DIR=" + r.Dir}
}

// Files are the contents of a commit, by path. See also [Link] and [Submodule].
type Files map[string]string

const linkMark = "\x00link "

// Link returns the content of a symbolic link.
func Link(target string) string { return linkMark + target }

// Submodule is the content of a submodule.
const Submodule = "\x00submodule"

// Tag commits exactly these files on top of the last commit, and gives that an annotated tag.
func (r *Repository) Tag(name string, files Files) {
	r.tb.Helper()
	const by = "Test <test@example.com> 0 +0000\ndata 0\n"
	var stream strings.Builder
	stream.WriteString("commit refs/heads/main\ncommitter " + by)
	if parent := r.Git("", "for-each-ref", "--format=%(objectname)", "refs/heads/main"); parent != "" {
		stream.WriteString("from " + parent + "\n")
	}
	stream.WriteString("deleteall\n")
	for path, content := range files {
		mode := "100644"
		if target, ok := strings.CutPrefix(content, linkMark); ok {
			mode, content = "120000", target
		}
		if content == Submodule {
			fmt.Fprintf(&stream, "M 160000 %s %q\n", strings.Repeat("1", 40), path)
		} else {
			fmt.Fprintf(&stream, "M %s inline %q\ndata %d\n%s\n", mode, path, len(content), content)
		}
	}
	stream.WriteString("tag " + name + "\nfrom refs/heads/main\ntagger " + by)
	r.Git(stream.String(), "fast-import", "--quiet")
}

// Serve returns the URL of the repository behind git's own HTTP server, which
// filters as the large hosts do. A request reaches it if admit returns true.
func (r *Repository) Serve(admit func(http.ResponseWriter, *http.Request) bool) string {
	r.tb.Helper()
	r.Git("", "config", "uploadpack.allowFilter", "true")
	backend := &cgi.Handler{
		Path: r.program, Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_HTTP_EXPORT_ALL=1", "GIT_PROJECT_ROOT=" + filepath.Dir(r.Dir)},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if admit(w, request) {
			backend.ServeHTTP(w, request)
		}
	}))
	r.tb.Cleanup(server.Close)
	return server.URL + "/" + filepath.Base(r.Dir)
}
