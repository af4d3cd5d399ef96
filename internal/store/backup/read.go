package backup

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// maxDocument is far more than any object that an API server stores takes as YAML.
const maxDocument = 64 << 20

var (
	errNoBackup = errors.New("this is no crdpm backup: it does not start with the comment that marks one")
	errCutOff   = errors.New("the backup is cut off: its closing comment is missing")
	errTooLarge = fmt.Errorf("the backup is damaged: an object is larger than %d MiB", maxDocument>>20)
)

// A Backup is what a backup says of itself.
type Backup struct {
	Header
	Time    time.Time
	Objects int
}

// Read returns the backups of a source, and passes each of their objects to
// visit. Damage may show only at the end, so nothing may be done with an object
// until Read has returned no error. With a nil visit, objects are only counted.
// On an error, the backups are those whose first line was read.
func (s Source) Read(ctx context.Context, visit func(*Backup, map[string]any) error) ([]*Backup, error) {
	stream, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	r := reader{visit: visit}
	if err := r.read(ctx, stream); err != nil {
		return r.backups, fmt.Errorf("%s: %w", s, err)
	}
	return r.backups, nil
}

// Opens reports whether text starts a backup.
func Opens(text string) bool { return strings.Contains("\n"+text, "\n"+openingMark) }

// A reader splits a stream at its marks and separators. No line of an object
// looks like one, since all but its keys are indented.
type reader struct {
	visit   func(*Backup, map[string]any) error
	backups []*Backup
	current *Backup // nil between backups

	line         int
	document     []byte
	documentLine int // 0 while the document has only comments
}

func (r *reader) read(ctx context.Context, stream io.Reader) error {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxDocument)
	for lines.Scan() && lines.Err() == nil {
		if err := ctx.Err(); err != nil {
			return err
		}
		r.line++
		if err := r.take(lines.Bytes()); err != nil {
			return err
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return errTooLarge
	case err != nil:
		return err
	case r.current != nil:
		return errCutOff
	case len(r.backups) == 0:
		return errNoBackup
	}
	return nil
}

func (r *reader) take(line []byte) error {
	if content, ok := bytes.CutPrefix(line, []byte(openingMark)); ok {
		return r.open(content)
	}
	trimmed := bytes.TrimSpace(line)
	isComment := len(trimmed) == 0 || trimmed[0] == '#'
	isSeparator := string(bytes.TrimRight(line, " \t")) == separator
	content, isClosing := bytes.CutPrefix(line, []byte(closingMark))
	switch {
	case r.current == nil && (isComment || isSeparator):
		return nil
	case r.current == nil && len(r.backups) == 0:
		return errNoBackup
	case r.current == nil:
		return damage(r.line, errors.New("it goes on after its closing comment"))
	case isClosing:
		return r.close(content)
	case isSeparator:
		return r.endDocument()
	case len(r.document)+len(line) > maxDocument:
		return errTooLarge
	case r.documentLine == 0 && !isComment:
		r.documentLine = r.line
	}
	r.document = append(append(r.document, line...), '\n')
	return nil
}

func damage(line int, err error) error {
	return fmt.Errorf("the backup is damaged at line %d: %w", line, err)
}

func (r *reader) open(content []byte) error {
	if r.current != nil {
		return errCutOff
	}
	// A newer format may have changed any other field.
	var version struct{ Format int }
	if json.Unmarshal(content, &version) == nil && version.Format > formatVersion {
		return fmt.Errorf("the backup was written in format %d by a newer crdpm: upgrade this one", version.Format)
	}
	var o opening
	if err := json.Unmarshal(content, &o); err != nil {
		return damage(r.line, err)
	}
	if o.Format != formatVersion || o.CRD == "" {
		return damage(r.line, errors.New("it does not name its format and its CRD"))
	}
	b := &Backup{Header: Header{Export: o.Export, CRD: o.CRD, From: o.From, To: o.To, Paths: o.Paths}, Time: o.Time}
	r.current = b
	r.backups = append(r.backups, b)
	return nil
}

func (r *reader) close(content []byte) error {
	var c closing
	if json.Unmarshal(content, &c) != nil {
		return errCutOff
	}
	if err := r.endDocument(); err != nil {
		return err
	}
	if c.Objects != r.current.Objects {
		return damage(r.line, fmt.Errorf("its closing comment gives %d as the number of objects, but it holds %d",
			c.Objects, r.current.Objects))
	}
	r.current = nil
	return nil
}

func (r *reader) endDocument() error {
	document, line := r.document, r.documentLine
	r.document, r.documentLine = r.document[:0], 0
	if line == 0 {
		return nil
	}
	r.current.Objects++
	if r.visit == nil {
		return nil
	}
	object, err := decode(document)
	if err != nil {
		return damage(line, err)
	}
	return r.visit(r.current, object)
}

// decode reads a document as kubectl does, but for refusing a key that comes twice.
func decode(document []byte) (object map[string]any, err error) {
	data, err := yaml.YAMLToJSONStrict(document)
	if err != nil {
		return nil, fmt.Errorf("within the object that starts there: %w", err)
	}
	u := unstructured.Unstructured{}
	if utiljson.Unmarshal(data, &u.Object) != nil || u.GetAPIVersion() == "" || u.GetKind() == "" || u.GetName() == "" {
		return nil, errors.New("an object lacks its apiVersion, kind or name")
	}
	return u.Object, nil
}
