package gitrepo

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

// A folder is a repository on this machine, which is read where it lies.
type folder string

func newFolder(path string, access Access) (server, error) {
	if !access.UsersOwn {
		return nil, errors.New("a repository on this machine can be read only from the command line")
	}
	return folder(path), nil
}

func (f folder) open(context.Context, limits) (session, error) {
	for _, dir := range []string{filepath.Join(string(f), ".git"), string(f), string(f) + ".git"} {
		if _, err := os.Stat(filepath.Join(dir, "objects")); err != nil {
			continue
		}
		storage := filesystem.NewStorageWithOptions(osfs.New(dir), cache.NewObjectLRU(cacheSize),
			filesystem.Options{KeepDescriptors: true, LargeObjectThreshold: maxObject, AlternatesFS: osfs.New("/")})
		if config, err := storage.Config(); err == nil && config.Raw.Section("extensions").Option("objectformat") == "sha256" {
			return nil, errSHA256
		}
		return local{storage}, nil
	}
	return nil, errors.New("no Git repository is there")
}

// local is a session with a folder, and its objects.
type local struct{ storage *filesystem.Storage }

func (l local) Close() error { return l.storage.Close() }

func (l local) list(ctx context.Context, prefix string) (listing, error) {
	refs, err := l.storage.IterReferences()
	if err != nil {
		return nil, err
	}
	found := listing{}
	return found, refs.ForEach(func(ref *plumbing.Reference) error {
		name := ref.Name().String()
		if !strings.HasPrefix(name, tagRefs+prefix) || ref.Type() != plumbing.HashReference {
			return nil
		}
		id, err := l.peel(ctx, ref.Hash())
		found.add(name, id.String())
		return err
	})
}

// peel follows annotated tags to what they lead to.
func (l local) peel(ctx context.Context, id plumbing.Hash) (plumbing.Hash, error) {
	for range maxLinks {
		kind, data, err := l.object(ctx, id, firstLine)
		if err != nil || kind != plumbing.TagObject {
			return id, err
		}
		id = firstID(data)
	}
	return id, errors.New("its tags form a loop")
}

func (l local) objects(context.Context, string) (objects, error) { return l, nil }

func (local) lacks(plumbing.Hash) bool { return false }

func (local) fetch(context.Context, []plumbing.Hash) error { return nil }

func (l local) object(ctx context.Context, id plumbing.Hash, limit int) (plumbing.ObjectType, []byte, error) {
	if ctx.Err() != nil {
		return 0, nil, context.Cause(ctx)
	}
	object, err := l.storage.EncodedObject(plumbing.AnyObject, id)
	if err != nil {
		return 0, nil, err
	}
	content, err := object.Reader()
	if err != nil {
		return 0, nil, err
	}
	defer content.Close()
	data, err := io.ReadAll(io.LimitReader(content, int64(limit)))
	return object.Type(), data, err
}
