package gitrepo

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

const cacheSize = 16 * cache.MiByte

var errLargeDelta = fmt.Errorf("a file is past the limit of %d MiB, or is stored as a difference to one that is", maxObject>>20)

// A spool keeps the packs that a server sent in one temporary file, and finds
// objects in them. go-git's own index would work out every delta at once, and
// with no bound on what that takes.
type spool struct {
	limits  limits
	file    *os.File
	scanner *packfile.Scanner
	// size, inflated and count are what has been spent of the limits.
	size, inflated int64
	count          int

	// An id is always worked out from the content, so no server can pass one object off as another.
	byID map[plumbing.Hash]*packed
	// onOffset and onID hold the deltas whose ids are not yet known, by their base.
	onOffset map[int64][]*packed
	onID     map[plumbing.Hash][]*packed
	// bases is a stack of the objects whose deltas are yet to be worked out.
	bases []*packed
	// skipped is set once a delta was too large for that.
	skipped bool
	recent  cache.Buffer
}

// A packed is an object in the file.
type packed struct {
	offset int64
	kind   plumbing.ObjectType
	id     plumbing.Hash
	// base is nil unless the object is a delta.
	base *packed
}

func newSpool(l limits) (*spool, error) {
	file, err := os.CreateTemp("", "crdpm-pack-")
	if err != nil {
		return nil, err
	}
	os.Remove(file.Name()) // Where an open file can go, not even a kill leaves it behind.
	return &spool{
		limits: l, file: file, scanner: packfile.NewScanner(io.NewSectionReader(file, 0, math.MaxInt64)),
		byID: map[plumbing.Hash]*packed{}, onOffset: map[int64][]*packed{}, onID: map[plumbing.Hash][]*packed{},
		recent: cache.NewBufferLRU(cacheSize),
	}, nil
}

func (s *spool) Close() error {
	defer os.Remove(s.file.Name())
	return s.file.Close()
}

// receive appends a pack to the file, and returns it for [spool.index].
func (s *spool) receive(pack io.Reader) (*io.SectionReader, error) {
	start := s.size
	n, err := io.Copy(s.file, io.LimitReader(pack, s.limits.download-start+1))
	if s.size += n; s.size > s.limits.download {
		err = fmt.Errorf("the tag is past the limit of %d MiB to download", s.limits.download>>20)
	}
	return io.NewSectionReader(s.file, start, n), err
}

// index finds the objects of a pack, and the ids of those that are no deltas.
func (s *spool) index(ctx context.Context, pack *io.SectionReader) error {
	_, start, _ := pack.Outer()
	scanner := packfile.NewScanner(pack)
	_, count, err := scanner.Header()
	if err != nil {
		return damaged(err)
	}
	if int64(count) > int64(s.limits.objects-s.count) {
		return fmt.Errorf("the tag is past the limit of %d files and folders", s.limits.objects)
	}
	s.count += int(count)
	older := len(s.bases)
	for range count {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return damaged(err)
		}
		if err := s.spend(ctx, header.Length); err != nil {
			return err
		}
		object := &packed{offset: start + header.Offset, kind: header.Type}
		switch header.Type {
		case plumbing.OFSDeltaObject:
			s.onOffset[start+header.OffsetReference] = append(s.onOffset[start+header.OffsetReference], object)
		case plumbing.REFDeltaObject:
			s.onID[header.Reference] = append(s.onID[header.Reference], object)
		default:
			hasher := plumbing.NewHasher(header.Type, header.Length)
			if _, _, err := scanner.NextObject(hasher); err != nil {
				return damaged(err)
			}
			s.found(object, hasher.Sum())
		}
	}
	slices.Reverse(s.bases[older:]) // Folders come before files, and are needed first.
	if _, err := scanner.Checksum(); err != nil {
		return damaged(err)
	}
	return nil
}

func damaged(err error) error { return fmt.Errorf("the server sent a damaged pack: %w", err) }

func (s *spool) found(object *packed, id plumbing.Hash) {
	object.id, s.byID[id], s.bases = id, object, append(s.bases, object)
}

// spend comes before the work, which the scanner holds to the size that was declared.
func (s *spool) spend(ctx context.Context, size int64) error {
	if size < 0 || size > s.limits.inflated-s.inflated {
		return fmt.Errorf("the tag is past the limit of %d MiB when unpacked", s.limits.inflated>>20)
	}
	s.inflated += size
	return context.Cause(ctx)
}

// object returns the first limit bytes of an object.
func (s *spool) object(ctx context.Context, id plumbing.Hash, limit int) (plumbing.ObjectType, []byte, error) {
	for s.byID[id] == nil && len(s.bases) > 0 {
		if err := s.resolveNext(ctx); err != nil {
			return 0, nil, err
		}
	}
	switch object := s.byID[id]; {
	case object == nil && s.skipped:
		return 0, nil, errLargeDelta
	case object == nil:
		return 0, nil, fmt.Errorf("the server left out the object %s", id)
	case object.base == nil:
		data, err := s.inflate(ctx, object, limit, false)
		return object.kind, data, err
	default:
		data, err := s.content(ctx, object)
		return object.kind, slices.Clone(data[:min(len(data), limit)]), err
	}
}

// resolveNext works out the ids of the deltas on one base.
func (s *spool) resolveNext(ctx context.Context) error {
	base := s.bases[len(s.bases)-1]
	s.bases = s.bases[:len(s.bases)-1]
	deltas := slices.Concat(s.onOffset[base.offset], s.onID[base.id])
	delete(s.onOffset, base.offset)
	delete(s.onID, base.id)
	for _, delta := range deltas {
		delta.base, delta.kind = base, base.kind
		switch data, err := s.content(ctx, delta); {
		case errors.Is(err, errLargeDelta):
			s.skipped = true // It matters only if it is read.
		case err != nil:
			return err
		default:
			s.found(delta, plumbing.ComputeHash(delta.kind, data))
		}
	}
	return nil
}

// content applies a chain of deltas, with two of its links in memory at a time.
func (s *spool) content(ctx context.Context, object *packed) ([]byte, error) {
	var chain []*packed
	var data []byte
	for ; object != nil; object = object.base {
		if recent, ok := s.recent.Get(object.offset); ok {
			data = recent
			break
		}
		chain = append(chain, object)
	}
	for _, link := range slices.Backward(chain) {
		stored, err := s.inflate(ctx, link, maxObject, true)
		if err == nil && link.base != nil {
			stored, err = s.patch(ctx, data, stored)
		}
		if err != nil {
			return nil, err
		}
		data = stored
		s.recent.Put(link.offset, data)
	}
	return data, nil
}

func (s *spool) patch(ctx context.Context, base, delta []byte) ([]byte, error) {
	// A delta starts with the sizes of its base and of its result.
	_, n := binary.Uvarint(delta)
	size, m := binary.Uvarint(delta[max(n, 0):])
	switch {
	case n <= 0 || m <= 0:
		return nil, damaged(packfile.ErrInvalidDelta)
	case size > maxObject:
		return nil, errLargeDelta
	}
	if err := s.spend(ctx, int64(size)); err != nil {
		return nil, err
	}
	data, err := packfile.PatchDelta(base, delta)
	if err != nil {
		return nil, damaged(err)
	}
	return data, nil
}

// inflate returns the first limit bytes of what is stored, or fails if that has to be the whole and is not.
func (s *spool) inflate(ctx context.Context, object *packed, limit int, whole bool) ([]byte, error) {
	header, err := s.scanner.SeekObjectHeader(object.offset)
	if err != nil {
		return nil, damaged(err)
	}
	size := min(header.Length, int64(limit))
	if whole && size < header.Length {
		return nil, errLargeDelta
	}
	if err := s.spend(ctx, size); err != nil {
		return nil, err
	}
	content, err := s.scanner.ReadObject()
	if err != nil {
		return nil, damaged(err)
	}
	defer content.Close()
	data := make([]byte, size)
	if _, err := io.ReadFull(content, data); err != nil {
		return nil, damaged(err)
	}
	return data, nil
}
