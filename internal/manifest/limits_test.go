package manifest

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
)

// copies is a folder that holds one file many times.
type copies struct {
	n    int
	data []byte
}

func (copies) Stat(path string) (string, fs.FileMode, error) {
	if path == "." {
		return path, fs.ModeDir, nil
	}
	return path, 0, nil
}

func (c copies) List(string) (paths []string, _ error) {
	for i := range c.n {
		paths = append(paths, fmt.Sprint(i, ".yaml"))
	}
	return paths, nil
}

func (c copies) Read(string, int) ([]byte, error) { return c.data, nil }

func TestLimitsHoldForAllFilesTogether(t *testing.T) {
	aliases := thing + "x: &a " + strings.Repeat("a", 1<<16) + "\nz: [" + strings.Repeat("*a, ", MaxExpansion-4) + "]\n"
	// Zeros would be another error, if they were parsed.
	for want, folder := range map[string]copies{
		"20000.yaml: brings the input past the limit of 20000 files": {MaxFiles + 1, []byte{0}},
		"256.yaml: brings the input past the limit of 256 MiB":       {300, make([]byte, 1<<20)},
		"aliases expand past the limit":                              {20, []byte(aliases)},
	} {
		found, err := Find(folder, ".")
		if err == nil {
			_, err = found.load()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := Parse("f", []byte(aliases)); err != nil {
		t.Errorf("one such file is within the limits, but: %v", err)
	}
}

// These digits are one small number, so nothing would tell afterwards how often they were read.
func TestAliasesAreMeasuredBeforeTheyAreExpanded(t *testing.T) {
	text := thing + "x: &a 1." + strings.Repeat("0", 1<<16) + "\nz: [" + strings.Repeat("*a, ", 2*MaxExpansion) + "]\n"
	if _, err := Parse("f", []byte(text)); !errors.Is(err, errTooManyAliases) {
		t.Errorf("got %v", err)
	}
}
