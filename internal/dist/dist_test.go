package main

import (
	"archive/zip"
	"bufio"
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/crdpm/crdpm/internal/test/testenv"
)

const version = "v9.8.7"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func run(t *testing.T, dir string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
	return string(out)
}

func TestArchive(t *testing.T) {
	dir, root := t.TempDir(), must(filepath.Abs("../.."))
	run(t, root, "make", "dist", "DIST="+dir, "VERSION="+version, "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	archive := fmt.Sprintf("crdpm_%s_%s_%s.tar.gz", version, runtime.GOOS, runtime.GOARCH)
	checksum := fmt.Sprintf("%x  %s\n", sha256.Sum256(must(os.ReadFile(filepath.Join(dir, archive)))), archive)
	if got := string(must(os.ReadFile(filepath.Join(dir, "checksums.txt")))); got != checksum {
		t.Errorf("the checksums are %q, want %q", got, checksum)
	}
	run(t, dir, "tar", "xzf", archive)
	if out := run(t, dir, "./kubectl-crdpm", "version"); !strings.HasPrefix(out, "crdpm "+version+" ") {
		t.Errorf("it calls itself %s", out)
	}
	binary := must(os.ReadFile(filepath.Join(dir, "crdpm")))
	if bytes.Contains(binary, []byte(root+"/cmd/")) {
		t.Error("the binary tells where it was built")
	}
	if runtime.GOOS == "linux" && slices.ContainsFunc(must(elf.NewFile(bytes.NewReader(binary))).Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the binary is not static")
	}

	sandbox := exec.Command(testenv.Tether(t, filepath.Join(dir, "crdpm-sandbox")), "--kubeconfig", filepath.Join(dir, "kubeconfig"))
	stdout := bufio.NewReader(must(sandbox.StdoutPipe()))
	must(0, sandbox.Start())
	t.Cleanup(func() {
		must(0, sandbox.Process.Signal(os.Interrupt))
		must(0, sandbox.Wait())
	})
	must(stdout.ReadString('\n'))
	source := "oci://" + strings.Fields(must(stdout.ReadString('\n')))[1] + "/teapots"
	t.Setenv("CRDPM_CACHE_DIR", dir)
	run(t, dir, "./crdpm", "publish", source, "-f", filepath.Join(root, "examples/teapots/releases/v1.0.0"))
	must(0, os.WriteFile(filepath.Join(dir, "teapots.yaml"), []byte(run(t, dir, "./crdpm", "add", source+":v1.0.0")), 0o600))
	if out := run(t, dir, "./crdpm", "apply", "-f", "teapots.yaml", "--kubeconfig", "kubeconfig"); !strings.Contains(out, "teapots.tea.example.com") {
		t.Errorf("apply says:\n%s", out)
	}
}

func TestZip(t *testing.T) {
	data := must(packZip([]entry{{name: "crdpm.exe", mode: 0o755, data: []byte("program")}}))
	archive := must(zip.NewReader(bytes.NewReader(data), int64(len(data))))
	if got := must(fs.ReadFile(archive, "crdpm.exe")); string(got) != "program" || !archive.File[0].Modified.Equal(epoch) {
		t.Errorf("got %q of %v", got, archive.File[0].Modified)
	}
}

func TestImage(t *testing.T) {
	ko := testenv.Program(t, "ko")
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	host, dir := testenv.Registry(t), t.TempDir()
	base := must(random.Image(100, 1))
	config := must(base.ConfigFile())
	config.OS, config.Architecture = "linux", runtime.GOARCH
	must(0, remote.Write(must(name.ParseReference(host+"/base")), must(mutate.ConfigFile(base, config))))

	check := func(image v1.Image) {
		t.Helper()
		got := must(image.ConfigFile())
		if got.Config.User != "65532:65532" || filepath.Base(got.Config.Entrypoint[0]) != "crdpm" || got.RootFS.DiffIDs[0] != config.RootFS.DiffIDs[0] {
			t.Errorf("the image is %+v", got)
		}
	}
	command := []string{"make", "image", "KO=" + ko, "DIST=" + dir, "VERSION=" + version, "BASE_IMAGE=" + host + "/base", "IMAGE_PLATFORMS=linux/" + runtime.GOARCH}
	run(t, "../..", command...)
	index := must(layout.ImageIndexFromPath(filepath.Join(dir, "image")))
	check(must(index.Image(must(index.IndexManifest()).Manifests[0].Digest)))

	run(t, "../..", append(command, "IMAGE="+host+"/crdpm")...)
	check(must(remote.Image(must(name.ParseReference(host + "/crdpm:" + version)))))
}
