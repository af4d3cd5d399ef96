package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/crdpm/crdpm/internal/manifest/retext"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// A Revision is new content for an object.
type Revision struct {
	Content map[string]any
	// Follow returns where a field has gone. It is not exact at and below a value that is made anew.
	Follow func(fieldpath.Path) (_ fieldpath.Path, exact bool)
}

// A File is one that holds objects, before and after they are revised.
type File struct {
	Name          string
	Before, After []byte
	// Text is After in UTF-8, with no byte order mark.
	Text string
	// Revised are the objects that change, as they were.
	Revised []Object
}

// Rewrite reads what [Load] would, and returns the files with the objects
// revised. It changes as little of their text as it can, and writes nothing.
// For an object that stays, revise returns nil. The error tells of every object that fails.
func Rewrite(stdin io.Reader, paths []string, revise func(Object) (*Revision, error)) (files []File, _ error) {
	found, err := find(stdin, paths)
	if err != nil {
		return nil, err
	}
	sources, err := found.readAll()
	if err != nil {
		return nil, err
	}
	var (
		parser   Parser
		failures []error
	)
	for _, s := range sources {
		if objects, err := parser.parse(s); err != nil {
			return nil, err
		} else if len(objects) > 0 {
			file, err := s.rewrite(revise)
			files = append(files, file)
			failures = append(failures, err)
		}
	}
	return files, errors.Join(failures...)
}

var lineBreak = regexp.MustCompile(`\r\n|\r|\n`)

func (s source) rewrite(revise func(Object) (*Revision, error)) (File, error) {
	// The source was parsed before, so reading it cannot fail.
	text, _ := toText(s.name, s.data)
	documents, _ := split(s.name, text)
	values, _ := collect(documents, document.values)
	raw, _ := toUTF8(s.data)

	var (
		file     = File{Name: s.name, Before: s.data, After: s.data}
		out      []byte
		at       = cursor{text: text, raw: raw, line: 1}
		kept     int
		failures []error
	)
	for _, v := range values {
		old := strings.TrimSuffix(v.text, "\n")
		start, end := at.find(v.origin.Line, old)
		if v.content == nil || v.isForeign() {
			continue
		}
		edited, revised, err := v.rewrite(old, revise)
		failures = append(failures, err)
		if err != nil || revised == nil {
			continue
		}
		ending := cmp.Or(string(lineBreak.Find(raw[start:])), "\n")
		out = append(append(out, raw[kept:start]...), strings.ReplaceAll(edited, "\n", ending)...)
		file.Revised = append(file.Revised, revised...)
		kept = end
	}
	out = append(out, raw[kept:]...)
	file.Text = string(out)
	if err := errors.Join(failures...); err != nil || file.Revised == nil {
		return file, err
	}
	var err error
	file.After, err = encodeLike(s.data, out)
	return file, err
}

// A cursor goes through a file as it is parsed and, in step, as it is saved.
type cursor struct {
	text string
	raw  []byte
	// i and j are offsets in each.
	line, i, j int
}

// find returns where in raw the next piece of text lies, which starts on a line.
func (c *cursor) find(line int, piece string) (start, end int) {
	for c.line < line || !strings.HasPrefix(c.text[c.i:], piece) {
		c.advance()
	}
	c.skipMark()
	start = c.j
	for range len(piece) {
		c.advance()
	}
	return start, min(c.j, len(c.raw))
}

func (c *cursor) rest() []byte { return c.raw[min(c.j, len(c.raw)):] }

func (c *cursor) skipMark() {
	if bytes.HasPrefix(c.rest(), []byte(byteOrderMark)) && !strings.HasPrefix(c.text[c.i:], byteOrderMark) {
		c.j += len(byteOrderMark)
	}
}

func (c *cursor) advance() {
	c.skipMark()
	if c.text[c.i] == '\n' {
		c.line++
	}
	if bytes.HasPrefix(c.rest(), []byte("\r\n")) {
		c.j++
	}
	c.i, c.j = c.i+1, c.j+1
}

// rewrite returns the text of one document, and the objects that have changed in it.
func (v value) rewrite(text string, revise func(Object) (*Revision, error)) (_ string, revised []Object, err error) {
	objects, err := v.objects()
	if err != nil {
		return "", nil, err
	}
	revisions, failures := make([]*Revision, len(objects)), make([]error, len(objects))
	for i, o := range objects {
		if revisions[i], failures[i] = revise(o); revisions[i] != nil {
			revised = append(revised, o)
		}
	}
	if err := errors.Join(failures...); err != nil || revised == nil {
		return "", nil, err
	}
	edit, err := v.edit(objects, revisions)
	if err != nil {
		return "", nil, err
	}
	for _, edit.Expand = range []bool{false, true} {
		if edited, err := edit.Apply(text); err == nil && reads(edited, objects, revisions) {
			return edited, revised, nil
		}
	}
	return "", nil, revised[0].Errorf("its YAML is in a form that cannot be edited safely: write it in plain block style")
}

func (v value) edit(objects []Object, revisions []*Revision) (edit retext.Edit, err error) {
	data, err := json.Marshal(v.content)
	if err == nil {
		err = json.Unmarshal(data, &edit.Before)
	}
	if kind := stringAt(v.content, "kind"); err != nil || kind == objects[0].Kind {
		edit.After = revisions[0].Content
		edit.Follow = func(path fieldpath.Path, _ []int) (fieldpath.Path, bool) { return revisions[0].Follow(path) }
		return edit, err
	}

	items, _ := edit.Before["items"].([]any)
	if len(items) != len(objects) {
		return edit, v.origin.errorf("a list within a list cannot be rewritten: make one list of them")
	}
	edit.After, items = maps.Clone(edit.Before), slices.Clone(items)
	edit.After["items"] = items
	for i, r := range revisions {
		if r == nil {
			continue
		}
		items[i] = r.Content
		if edit.Before["kind"] != "List" {
			edit.After["apiVersion"] = r.Content["apiVersion"]
		}
	}
	edit.Follow = func(path fieldpath.Path, indices []int) (fieldpath.Path, bool) {
		if len(path) <= 2 || path[0] != ".items" || revisions[indices[0]] == nil {
			return path, true
		}
		to, exact := revisions[indices[0]].Follow(path[2:])
		return slices.Concat(path[:2], to), exact
	}
	return edit, nil
}

// reads reports whether a document holds just the objects, as they are revised.
func reads(text string, objects []Object, revisions []*Revision) bool {
	got, err := new(Parser).parse(source{data: []byte(text)})
	if err != nil || len(got) != len(objects) {
		return false
	}
	for i, o := range objects {
		if revisions[i] != nil {
			// Through the parser, so that numbers are spelt alike.
			data, _ := json.Marshal(revisions[i].Content) // It came from JSON.
			wanted, err := new(Parser).parse(source{data: data})
			if err != nil || len(wanted) != 1 {
				return false
			}
			o = wanted[0]
		}
		if !bytes.Equal(got[i].JSON, o.JSON) {
			return false
		}
	}
	return true
}
