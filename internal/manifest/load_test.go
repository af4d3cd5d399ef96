package manifest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func inFolderWith(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(".", tree); err != nil {
		t.Fatal(err)
	}
}

func TestLoad(t *testing.T) {
	inFolderWith(t, map[string]string{
		"d/b.YML":              thing,
		"d/a/c.json":           thingJSON,
		"d/..data/mounted":     thing,
		"d/.git/x.yaml":        "<html>",
		"d/._b.yaml":           "\x00\x05",
		"d/README.md":          "<p>",
		"d/kustomization.yaml": "resources: [b.YML]",
		"d/Chart.yaml":         "apiVersion: v2\nname: c\nversion: 1.0.0",
		"d/values.yaml":        "kind: DaemonSet",
		"d/patch.json":         `[{"op": "remove", "path": "/spec"}]`,
		"d/config.yaml":        "nameReference: []",
		"d/old.yaml":           "# " + strings.ReplaceAll(thing, "\n", "\n# "),
		"d/unrendered.yaml":    "---\n# Source: c/templates/a.yaml\n",
		"named.txt":            thing,
	})
	for link, target := range map[string]string{"d/link.yaml": "..data/mounted", "d/a/loop": "..", "d/broken": "nowhere"} {
		if err := os.Symlink(target, link); err != nil {
			t.Skip("no symbolic links:", err)
		}
	}
	objects, err := Load(strings.NewReader(thing), "named.txt", "-", "d/kustomization.yaml", "d", "d/b.YML", "-")
	want := "named.txt:1 Thing/a, stdin:1 Thing/a, d/a/c.json:1 Thing/a, d/b.YML:1 Thing/a, d/link.yaml:1 Thing/a"
	if got := filepath.ToSlash(summary(objects)); err != nil || got != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

func TestLoadReportsTheFirstFault(t *testing.T) {
	inFolderWith(t, map[string]string{
		"a.yaml": strings.Repeat(thing+"---\n", 500) + "apiVersion: v1\n",
		"b.yaml": "",
	})
	if _, err := Load(nil, "."); err == nil || !strings.HasPrefix(err.Error(), "a.yaml:2501: ") {
		t.Errorf("got %v", err)
	}
	if _, err := Load(nil, "gone.yaml"); !errors.Is(err, fs.ErrNotExist) || !strings.HasPrefix(err.Error(), "gone.yaml: ") {
		t.Errorf("got %v", err)
	}
}
