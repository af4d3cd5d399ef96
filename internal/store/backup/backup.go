// Package backup keeps objects from before an accepted loss, in a folder or in
// Secrets, and reads them again. A backup is YAML that kubectl reads as it is:
//
//	# crdpm backup: {"format":1,"export":"widgets","crd":"widgets.example.com",…}
//	---
//	apiVersion: example.com/v1
//	…
//	# end of crdpm backup: {"objects":1}
//
// The last line is written last, so a backup that has it is whole.
package backup

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// A Header says why a backup was made.
type Header struct {
	Export, CRD string
	From, To    release.ID
	// Paths are the accepted losses.
	Paths []fieldpath.Path
	// Series, if set, is the same for each try at one change. Only the latest backup of a series is kept.
	// A backup From another release is of another change, whatever its Series, and may be all that is left of a loss.
	Series string
}

// A Store keeps backups. It removes none but for a later one of its series, and is safe for concurrent use.
type Store interface {
	// Check fails if no backup could be made now.
	Check(ctx context.Context) error
	// Save makes a backup of the objects that fill adds, and returns once it is
	// durable. If fill adds none, nothing is stored and the location is "".
	//
	// add is for one goroutine. It neither modifies nor keeps the object, which
	// may come again, in the same API version or in another.
	Save(ctx context.Context, h Header, fill func(add func(object map[string]any) error) error) (location string, err error)
}

const (
	formatVersion = 1

	openingMark = "# crdpm backup: "
	closingMark = "# end of crdpm backup: "
	separator   = "---"
)

// An opening is the content of a backup's first line.
type opening struct {
	Format int              `json:"format"`
	Export string           `json:"export"`
	CRD    string           `json:"crd"`
	From   release.ID       `json:"from,omitzero"`
	To     release.ID       `json:"to,omitzero"`
	Paths  []fieldpath.Path `json:"paths"`
	Time   time.Time        `json:"time"`

	// series is fit for a name, or empty.
	series string
}

// A closing is the content of a backup's last line.
type closing struct {
	Objects int `json:"objects"`
}

func newOpening(h Header) opening {
	o := opening{
		Format: formatVersion,
		Export: h.Export,
		CRD:    h.CRD,
		From:   h.From,
		To:     h.To,
		Paths:  append([]fieldpath.Path{}, h.Paths...),
		Time:   time.Now().UTC(),
	}
	if h.Series != "" {
		o.series = digest.FromString(h.Series + " " + h.From.String()).Encoded()[:12]
	}
	return o
}

// stamp sets a backup's name apart from every other, and sorts by time.
func (o opening) stamp() string {
	return fmt.Sprintf("%s-%03d%s", o.Time.Format("20060102-150405"), o.Time.Nanosecond()/1e6, strings.ToLower(rand.Text()[:5]))
}

// A draft is a backup that is being written.
type draft interface {
	io.Writer
	// commit makes all that was written durable, and then removes the earlier backups of its series.
	commit() (location string, err error)
	// discard gives up whatever is not committed.
	discard()
}

// A writer starts its draft with the first object.
type writer struct {
	opening opening
	start   func(opening) (draft, error)
	draft   draft
	objects int
}

// save is Save for the place, such as "the folder x", where start makes drafts.
func save(
	ctx context.Context, h Header, fill func(func(map[string]any) error) error, place string, start func(opening) (draft, error),
) (string, error) {
	w := writer{opening: newOpening(h), start: start}
	defer w.discard()
	explain := func(err error) error { return fmt.Errorf("backing up %s to %s: %w", h.CRD, place, err) }

	// One failure spoils the backup, whatever fill makes of it.
	var failure error
	err := fill(func(object map[string]any) error {
		if failure == nil {
			if err := w.add(ctx, object); err != nil {
				failure = explain(err)
			}
		}
		return failure
	})
	switch {
	case failure != nil:
		return "", failure
	case err != nil || w.objects == 0:
		return "", err
	}
	location, err := w.finish()
	if err != nil {
		return "", explain(err)
	}
	return location, nil
}

func (w *writer) add(ctx context.Context, object map[string]any) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if w.draft == nil {
		d, err := w.start(w.opening)
		if err != nil {
			return err
		}
		w.draft = d
		if err := writeMark(d, openingMark, w.opening); err != nil {
			return err
		}
	}
	w.objects++
	return writeDocument(w.draft, object)
}

func (w *writer) finish() (location string, err error) {
	if err := writeMark(w.draft, closingMark, closing{w.objects}); err != nil {
		return "", err
	}
	return w.draft.commit()
}

func (w *writer) discard() {
	if w.draft != nil {
		w.draft.discard()
	}
}

func writeMark[T opening | closing](w io.Writer, mark string, content T) error {
	data, err := json.Marshal(content)
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", mark, data)
	}
	return err
}

// slug returns at most limit bytes of s, fit for the name of a file or an object.
func slug(s string, limit int) string {
	s = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == '.' {
			return r
		}
		return '-'
	}, strings.ToLower(s))
	return strings.Trim(s[:min(len(s), limit)], ".-")
}
