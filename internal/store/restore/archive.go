package restore

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/crdpm/crdpm/internal/store/backup"
)

// An Archive holds the objects of backups that were read to their end and found
// whole. They wait in a private temporary file, and only their names in memory.
type Archive struct {
	file    *os.File
	size    int64
	ids     []ID
	extents map[ID][]extent
}

// An extent is where one copy of an object lies in the file.
type extent struct {
	offset, length int64
	backup         *backup.Backup
}

// Load reads every source. It fails if any is damaged.
func Load(ctx context.Context, sources []backup.Source) (*Archive, error) {
	file, err := os.CreateTemp("", "crdpm-restore-")
	if err != nil {
		return nil, fmt.Errorf("making room for the backups: %w", err)
	}
	os.Remove(file.Name()) // Where an open file can go, not even a kill leaves it behind.
	a := &Archive{file: file, extents: map[ID][]extent{}}
	for _, source := range sources {
		if _, err := source.Read(ctx, a.add); err != nil {
			a.Close()
			return nil, err
		}
	}
	return a, nil
}

// Close removes the temporary file.
func (a *Archive) Close() {
	a.file.Close()
	os.Remove(a.file.Name())
}

func (a *Archive) add(b *backup.Backup, content map[string]any) error {
	data, err := json.Marshal(content)
	if err != nil {
		return err
	}
	if _, err := a.file.Write(data); err != nil {
		return err
	}
	o := object{Object: content}
	id := ID{b.CRD, o.GetNamespace(), o.GetName()}
	if a.extents[id] == nil {
		a.ids = append(a.ids, id)
	}
	a.extents[id] = append(a.extents[id], extent{a.size, int64(len(data)), b})
	a.size += int64(len(data))
	return nil
}

type object = unstructured.Unstructured

// copies returns an object each time that it was saved, the latest first.
func (a *Archive) copies(id ID) ([]*saved, error) {
	var copies []*saved
	for _, e := range slices.SortedFunc(slices.Values(a.extents[id]), func(a, b extent) int {
		return cmp.Or(b.backup.Time.Compare(a.backup.Time), cmp.Compare(b.offset, a.offset))
	}) {
		data := make([]byte, e.length)
		if _, err := a.file.ReadAt(data, e.offset); err != nil {
			return nil, err
		}
		s := &saved{object: &object{}, backup: e.backup, losses: e.backup.Paths}
		if err := utiljson.Unmarshal(data, &s.Object); err != nil {
			return nil, err
		}
		copies = append(copies, s)
	}
	return copies, nil
}
