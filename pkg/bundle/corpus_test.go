package bundle

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testenv"
)

// corpusChannels returns the folder of every channel of every release, by name.
func corpusChannels(tb testing.TB) map[string]string {
	tb.Helper()
	shared := os.Getenv("CRDPM_SHARED")
	if shared == "" {
		tb.Skip("CRDPM_SHARED is unset, so there is no corpus of real releases")
	}
	corpus := filepath.Join(shared, "corpus")
	folders := map[string]string{}
	for _, channel := range []string{"standard", "experimental"} {
		found, err := filepath.Glob(filepath.Join(corpus, "*", "*", channel))
		if err != nil || len(found) == 0 {
			tb.Fatalf("no %s channel in %s: %v", channel, corpus, err)
		}
		for _, folder := range found {
			folders[filepath.ToSlash(strings.TrimPrefix(folder, corpus))[1:]] = folder
		}
	}
	return folders
}

func TestCorpus(t *testing.T) {
	folders := corpusChannels(t)
	for _, name := range testenv.Sample(t, 8, slices.Sorted(maps.Keys(folders))) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, err := Load(nil, folders[name])
			if err != nil {
				t.Fatal(err)
			}
			if err := b.Validate(t.Context()); err != nil {
				t.Error(err)
			}
			roundTrip(t, b)
		})
	}
}

func BenchmarkCorpus(b *testing.B) {
	for name, folder := range corpusChannels(b) {
		b.Run(name, func(b *testing.B) {
			loaded, err := Load(nil, folder)
			if err != nil {
				b.Fatal(err)
			}
			measure := func(step string, run func() error) {
				b.Run(step, func(b *testing.B) {
					for b.Loop() {
						if err := run(); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
			measure("Load", func() error { _, err := Load(nil, folder); return err })
			measure("Validate", func() error { return loaded.Validate(b.Context()) })
			measure("Files", func() error { _, err := loaded.Files(); return err })
		})
	}
}
