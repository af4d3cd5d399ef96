// Dist builds the release archives, with their checksums. The same source and
// the same Go give the same bytes, on any machine.
//
//	go run ./internal/dist FOLDER VERSION OS/ARCH...
package main

import (
	"crypto/sha256"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	plainVersion = regexp.MustCompile(`^\w[\w.+-]*$`)
	platform     = regexp.MustCompile(`^([a-z0-9]+)/([a-z0-9]+)$`)
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 4 {
		log.Fatal("usage: dist FOLDER VERSION OS/ARCH...")
	}
	if err := dist(os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		log.Fatal("dist: ", err)
	}
}

func dist(folder, version string, platforms []string) error {
	if !plainVersion.MatchString(version) {
		return fmt.Errorf("%q is no version for a file's name: set VERSION", version)
	}
	if i := slices.IndexFunc(platforms, func(p string) bool { return !platform.MatchString(p) }); i >= 0 {
		return fmt.Errorf("%q is no OS/ARCH", platforms[i])
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	var checksums []byte
	for _, p := range platforms {
		goos, goarch, _ := strings.Cut(p, "/")
		name, pack := fmt.Sprintf("crdpm_%s_%s_%s.tar.gz", version, goos, goarch), packTar
		if goos == "windows" {
			name, pack = strings.TrimSuffix(name, ".tar.gz")+".zip", packZip
		}
		log.Print("Building ", filepath.Join(folder, name))
		entries, err := build(version, goos, goarch)
		if err != nil {
			return fmt.Errorf("building for %s: %w", p, err)
		}
		archive, err := pack(entries)
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, name), archive, 0o644)
		}
		if err != nil {
			return err
		}
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	return os.WriteFile(filepath.Join(folder, "checksums.txt"), checksums, 0o644)
}

// build returns the content of one platform's archive.
func build(version, goos, goarch string) (entries []entry, _ error) {
	dir, err := os.MkdirTemp("", "crdpm-dist")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false",
		"-ldflags=-s -w -buildid= -X main.stampedVersion="+version, "-o", dir, "./cmd/...")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch, "GOAMD64=v1", "GOARM64=v8.0")
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, err
	}
	programs, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, program := range programs {
		data, err := os.ReadFile(filepath.Join(dir, program.Name()))
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry{name: program.Name(), mode: 0o755, data: data})
	}
	if goos != "windows" {
		entries = append(entries, entry{name: "kubectl-crdpm", mode: 0o755, link: "crdpm"}, entry{
			name: "kubectl_complete-crdpm",
			mode: 0o755,
			link: "crdpm",
		})
	}
	readme, err := os.ReadFile("README.md")
	return append(entries, entry{name: "README.md", mode: 0o644, data: readme}), err
}
