package gitrepo

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// objects are Git's objects: those of one commit, or more.
type objects interface {
	// lacks reports whether a file is yet to be fetched.
	lacks(id plumbing.Hash) bool
	fetch(ctx context.Context, ids []plumbing.Hash) error
	// object returns the first limit bytes of one that is not lacking.
	object(ctx context.Context, id plumbing.Hash, limit int) (plumbing.ObjectType, []byte, error)
}

const (
	// maxObject is the most bytes of a folder's listing, and of a file that comes as a difference to another.
	maxObject = 32 << 20
	// maxNames is the most bytes of all paths. A few folders that hold each other many times can stand for billions.
	maxNames = 32 << 20
	// firstLine is enough of a commit or a tag for [firstID].
	firstLine = 64
)

// firstID returns the tree of a commit, or the object of a tag.
func firstID(data []byte) plumbing.Hash {
	line, _, _ := strings.Cut(string(data), "\n")
	_, id, _ := strings.Cut(line, " ")
	return plumbing.NewHash(id)
}

// A snapshot makes a Tree of objects, and is its contents.
type snapshot struct {
	objects objects
	url     URL
}

func (s *snapshot) tree(ctx context.Context, commit string, maxPaths int) (*Tree, error) {
	data, err := s.get(ctx, plumbing.CommitObject, plumbing.NewHash(commit), firstLine)
	if err != nil {
		return nil, err
	}
	t, names := newTree(ctx, s), 0
	t.entries["."].id = firstID(data).String()
	for folders := []string{"."}; len(folders) > 0; folders = folders[1:] {
		data, err := s.get(ctx, plumbing.TreeObject, plumbing.NewHash(t.entries[folders[0]].id), maxObject+1)
		if err != nil {
			return nil, err
		}
		for tooLarge := len(data) > maxObject; len(data) > 0; {
			// Each record is "MODE NAME", a zero and an id.
			about, rest, _ := bytes.Cut(data, []byte{0})
			mode, name, _ := strings.Cut(string(about), " ")
			const idSize = len(plumbing.ZeroHash)
			if len(rest) < idSize || strings.Contains(name, "/") {
				return nil, badPath(name)
			}
			if folders[0] != "." {
				name = folders[0] + "/" + name
			}
			if names += len(name); tooLarge || names > maxNames || len(t.entries) > maxPaths {
				return nil, fmt.Errorf("the tag is past the limit of %d paths, or of %d MiB for their names", maxPaths, maxNames>>20)
			}
			e, err := t.add(name, mode, hex.EncodeToString(rest[:idSize]))
			if err != nil {
				return nil, err
			}
			if e.mode.IsDir() {
				folders = append(folders, name)
			}
			data = rest[idSize:]
		}
	}
	return t, nil
}

func (s *snapshot) get(ctx context.Context, want plumbing.ObjectType, id plumbing.Hash, limit int) ([]byte, error) {
	kind, data, err := s.objects.object(ctx, id, limit)
	switch {
	case errors.Is(err, errLargeDelta):
		return nil, err
	case err != nil:
		return nil, &RemoteError{s.url, err}
	case kind != want:
		return nil, fmt.Errorf("%.12s is a %s, and not a %s", id, kind, want)
	}
	return data, nil
}

func (s *snapshot) lacks(id string) bool { return s.objects.lacks(plumbing.NewHash(id)) }

func (s *snapshot) FetchFiles(ctx context.Context, ids []string) error {
	var lacking []plumbing.Hash
	for _, id := range ids {
		if s.lacks(id) {
			lacking = append(lacking, plumbing.NewHash(id))
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	if err := s.objects.fetch(ctx, lacking); err != nil {
		return &RemoteError{s.url, err}
	}
	return nil
}

func (s *snapshot) read(ctx context.Context, id string, limit int) ([]byte, error) {
	return s.get(ctx, plumbing.BlobObject, plumbing.NewHash(id), limit)
}
