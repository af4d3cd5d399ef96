package gitrepo

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// A Repository is a temporary copy of as little of a repository as was asked for, made by the user's own git.
// It and its trees are for one goroutine.
type Repository struct {
	url       URL
	mayPrompt bool
	dir       string

	objectFormat string
	// shallow and filtered hold until the server proves unable.
	shallow, filtered bool
	// fetched is by Tag.ID.
	fetched map[string]Tag
	// absent are the files of the fetched tags that the filter left out, by id.
	absent map[string]bool
}

// Open prepares to read from url. Unless mayPrompt is set, git asks nobody for
// a password. The caller closes the Repository.
func Open(ctx context.Context, url URL, mayPrompt bool) (*Repository, error) {
	r := &Repository{url: url, mayPrompt: mayPrompt, objectFormat: "sha1", shallow: true, filtered: true}
	if err := r.reset(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Close removes the copy.
func (r *Repository) Close() error { return os.RemoveAll(r.dir) }

// reset starts over with an empty copy.
func (r *Repository) reset(ctx context.Context) (err error) {
	if err := r.Close(); err != nil {
		return err
	}
	r.fetched, r.absent = map[string]Tag{}, map[string]bool{}
	if r.dir, err = os.MkdirTemp("", "crdpm-import-"); err != nil {
		return err
	}
	_, err = r.run(ctx, call{args: []string{"init", "--quiet", "--bare", "--template=", "--object-format=" + r.objectFormat}})
	return err
}

// Tags lists the tags, sorted by name.
func (r *Repository) Tags(ctx context.Context) ([]Tag, error) {
	out, err := r.ask(ctx, listTimeout, call{args: []string{"ls-remote", "--tags", remote}})
	if err != nil {
		return nil, err
	}
	found := listing{}
	for line := range strings.Lines(string(out)) {
		id, ref, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		found.add(ref, id)
	}
	tags := found.tags()
	if len(tags) > 0 && len(tags[0].ID) == 2*sha256.Size && r.objectFormat != "sha256" {
		r.objectFormat = "sha256"
		return tags, r.reset(ctx)
	}
	return tags, nil
}

// Fetch gets the folders of some tags in one go: without their history, and
// where the server can, without their files.
func (r *Repository) Fetch(ctx context.Context, tags ...Tag) error {
	wanted := map[string]Tag{}
	var refspecs []string
	for _, tag := range tags {
		if r.fetched[tag.ID].ID == "" && wanted[tag.ID].ID == "" {
			wanted[tag.ID] = tag
			refspecs = append(refspecs, fmt.Sprintf("+refs/tags/%s:refs/tags/at-%s", tag.Name, tag.ID))
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	var flags []string
	if r.shallow {
		flags = []string{"--depth=1"}
	}
	err := r.fetch(ctx, refspecs, flags...)
	if r.shallow && failedWith(err, "does not support shallow") {
		// The server has only static files. From one of those, git must not fetch into
		// a copy that ever had a filter: it starts another fetch for each object, without end.
		r.shallow = false
		return r.refetchWhole(ctx, tags...)
	}
	if err != nil {
		return err
	}

	out, err := r.run(ctx, call{
		args:  []string{"rev-list", "--objects", "--no-walk", "--quiet", "--missing=print", "--stdin"},
		stdin: slices.Collect(maps.Keys(wanted)),
	})
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(out)) {
		if id, ok := strings.CutPrefix(strings.TrimSpace(line), "?"); ok {
			r.absent[id] = true
		}
	}
	maps.Copy(r.fetched, wanted)
	return nil
}

// FetchFiles gets files of the fetched tags in one go, by [Tree.IDs]. Left to
// itself, git would connect once for each.
func (r *Repository) FetchFiles(ctx context.Context, ids []string) error {
	ids = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(ids))), func(id string) bool { return !r.absent[id] })
	if len(ids) == 0 {
		return nil
	}
	err := r.fetch(ctx, ids)
	if failedWith(err, "unadvertised object") { // The server leaves files out, and then does not hand them over.
		return r.refetchWhole(ctx)
	}
	if err != nil {
		return err
	}
	for _, id := range ids {
		delete(r.absent, id)
	}
	return nil
}

// refetchWhole starts over, and gets the tags so far and some more with all their files.
func (r *Repository) refetchWhole(ctx context.Context, more ...Tag) error {
	tags := slices.AppendSeq(slices.Clone(more), maps.Values(r.fetched))
	r.filtered = false
	if err := r.reset(ctx); err != nil {
		return err
	}
	return r.Fetch(ctx, tags...)
}

func (r *Repository) fetch(ctx context.Context, refspecs []string, flags ...string) error {
	args := []string{"fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--recurse-submodules=no", "--stdin"}
	if r.filtered {
		args = append(args, "--filter=blob:none")
	}
	_, err := r.ask(ctx, fetchTimeout, call{args: slices.Concat(args, flags, []string{remote}), stdin: refspecs})
	return err
}

// Tree returns the files at a tag, which it fetches if need be. They can be read until ctx ends.
func (r *Repository) Tree(ctx context.Context, tag Tag) (*Tree, error) {
	if err := r.Fetch(ctx, tag); err != nil {
		return nil, err
	}
	out, err := r.run(ctx, call{args: []string{"ls-tree", "-r", "-t", "-z", "--full-tree", tag.ID}})
	if err != nil {
		return nil, fmt.Errorf("listing the files: %w", err)
	}
	t := newTree(ctx, r)
	for record := range strings.FieldsFuncSeq(string(out), func(r rune) bool { return r == 0 }) {
		about, name, _ := strings.Cut(record, "\t")
		fields := strings.Fields(about)
		if len(fields) != 3 {
			return nil, badPath(name)
		}
		if _, err := t.add(name, fields[0], fields[2]); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// Read is as [Remote.Read].
func (r *Repository) Read(ctx context.Context, tag Tag, use func(*Tree) error) error {
	tree, err := r.Tree(ctx, tag)
	if err != nil {
		return err
	}
	return use(tree)
}

func (r *Repository) lacks(id string) bool { return r.absent[id] }

func (r *Repository) read(ctx context.Context, id string, limit int) ([]byte, error) {
	data, err := r.run(ctx, call{args: []string{"cat-file", "blob", id}, limit: limit})
	if errors.Is(err, errTooLong) {
		return data, nil
	}
	return data, err
}
