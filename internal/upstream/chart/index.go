package chart

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/internal/text/suggest"
)

const (
	maxIndex = 256 << 20
	// maxPiece is the most that is parsed at once: a small index, or one entry of a large one.
	maxPiece = 1 << 20
	// maxKept is the most bytes that are kept of an index, with perKept more for each version or name.
	maxKept = 16 << 20
	perKept = 64
)

var (
	errNoIndex    = errors.New("this is not the index of a chart repository")
	errLargeEntry = fmt.Errorf("an entry is past the limit of %d MiB", maxPiece>>20)
)

// An index is what an index.yaml says of one chart. Parsed whole, a large
// one would take twenty times its size in memory.
type index struct {
	chart    string
	versions []Version
	// charts are the names of all.
	charts []string
	seen   map[string]bool
	kept   int
}

type entry struct {
	Version, Digest string
	URLs            []string
}

func (x *index) read(body io.Reader) error {
	x.seen = map[string]bool{}
	start, err := io.ReadAll(io.LimitReader(body, maxPiece))
	start, small := bytes.TrimPrefix(start, []byte("\ufeff")), len(start) < maxPiece
	switch whole := io.MultiReader(bytes.NewReader(start), body); {
	case err != nil:
		return err
	case bytes.HasPrefix(bytes.TrimSpace(start), []byte("{")) && (!small || json.Valid(start)):
		return x.readJSON(whole)
	case small:
		return x.readWhole(start)
	default:
		return x.readLines(whole)
	}
}

func (x *index) keep(size int) error {
	if x.kept += size + perKept; x.kept > maxKept {
		return fmt.Errorf("the names and the versions are past the limit of %d MiB", maxKept>>20)
	}
	return nil
}

func (x *index) addChart(name string) error {
	x.charts = append(x.charts, name)
	return x.keep(len(name))
}

// addVersions takes the first of two entries for one version, as Helm does.
func (x *index) addVersions(entries ...entry) error {
	for _, e := range entries {
		if e.Version == "" || x.seen[e.Version] {
			continue
		}
		v := Version{Name: e.Version, Digest: strings.ToLower(strings.TrimPrefix(e.Digest, "sha256:")), url: cmp.Or(e.URLs...)}
		x.seen[v.Name], x.versions = true, append(x.versions, v)
		if err := x.keep(len(v.Name) + len(v.Digest) + len(v.url)); err != nil {
			return err
		}
	}
	return nil
}

func (x *index) readWhole(data []byte) error {
	var whole struct {
		APIVersion string `yaml:"apiVersion"`
		Entries    map[string]yaml.Node
	}
	if yaml.Unmarshal(data, &whole) != nil || whole.APIVersion == "" && whole.Entries == nil {
		return errNoIndex
	}
	x.charts = slices.Sorted(maps.Keys(whole.Entries))
	var entries []entry
	if node, ok := whole.Entries[x.chart]; ok {
		if err := node.Decode(&entries); err != nil {
			return shown(err)
		}
	}
	return x.addVersions(entries...)
}

// readLines finds entries by their indentation, as every program that writes a large index lays it out.
func (x *index) readLines(r io.Reader) error {
	var (
		item                     []byte
		found, inEntries, wanted bool
		chartIndent, itemIndent  int
	)
	endItem := func() error {
		var entries []entry
		if len(item) == 0 {
			return nil
		}
		if err := yaml.Unmarshal(item, &entries); err != nil {
			return shown(fmt.Errorf("an entry of %s: %w", x.chart, err))
		}
		item = item[:0]
		return x.addVersions(entries...)
	}
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxPiece)
	for lines.Scan() && lines.Err() == nil {
		line := lines.Bytes()
		content := bytes.TrimLeft(line, " ")
		indent := len(line) - len(content)
		var err error
		switch {
		case len(content) == 0 || content[0] == '#':
		case indent == 0:
			inEntries, wanted = string(bytes.TrimSpace(content)) == "entries:", false
			found = found || inEntries
		case inEntries && content[0] != '-' && (chartIndent == 0 || indent == chartIndent):
			name, _, _ := bytes.Cut(content, []byte(":"))
			name = bytes.Trim(name, `"' `)
			chartIndent, itemIndent, wanted = indent, 0, string(name) == x.chart
			if err := x.addChart(string(name)); err != nil {
				return err
			}
			continue
		case wanted && content[0] == '-' && (itemIndent == 0 || indent == itemIndent):
			itemIndent, err = indent, endItem()
		}
		if err != nil {
			return err
		}
		if wanted {
			if item = append(append(item, line...), '\n'); len(item) > maxPiece {
				return errLargeEntry
			}
		}
	}
	switch err := lines.Err(); {
	case err != nil && !errors.Is(err, bufio.ErrTooLong):
		return err
	case !found:
		return errNoIndex
	case err != nil:
		return errLargeEntry
	}
	return endItem()
}

// readJSON reads what `helm repo index --json` writes.
func (x *index) readJSON(r io.Reader) error {
	piece := &io.LimitedReader{R: r, N: maxPiece}
	d := json.NewDecoder(piece)
	// each calls use for each member of an object or an array, with its key if it has one.
	each := func(open json.Delim, use func(key string) error) error {
		token, err := d.Token()
		if err != nil || token != open {
			return cmp.Or(err, errNoIndex)
		}
		for err == nil && d.More() {
			if piece.N = maxPiece; open == '{' {
				token, err = d.Token()
			}
			if key, _ := token.(string); err == nil {
				err = use(key)
			}
		}
		if err == nil {
			_, err = d.Token()
		}
		return err
	}
	readChart := func(name string) error {
		if err := x.addChart(name); err != nil {
			return err
		}
		return each('[', func(string) error {
			var e entry
			if name != x.chart {
				return d.Decode(&struct{}{})
			}
			if err := d.Decode(&e); err != nil {
				return err
			}
			return x.addVersions(e)
		})
	}
	found := false
	err := each('{', func(key string) error {
		if key != "entries" {
			return d.Decode(&json.RawMessage{})
		}
		found = true
		return each('{', readChart)
	})
	switch {
	case err != nil && piece.N == 0:
		return errLargeEntry
	case err == nil && !found:
		return errNoIndex
	}
	return err
}

// hint names the charts that may have been meant.
func (x *index) hint() string {
	others := slices.DeleteFunc(slices.Clone(x.charts), func(name string) bool { return name == x.chart })
	near := slices.DeleteFunc(slices.Clone(others), func(name string) bool {
		return !strings.Contains(name, x.chart) && !strings.Contains(x.chart, name)
	})
	if nearest, ok := suggest.Nearest(x.chart, others); ok && !slices.Contains(near, nearest) {
		near = slices.Insert(near, 0, nearest)
	}
	list := func(names []string) string { return text.Clip(text.Line(text.List(names, 5)), 500) }
	switch {
	case len(near) > 0:
		return "; did you mean " + list(near) + "?"
	case len(others) > 0:
		return "; it has " + list(others)
	}
	return ""
}
