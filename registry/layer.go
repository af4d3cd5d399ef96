package registry

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/crdpm/crdpm/pkg/bundle"
)

// pack archives files with nothing in the result that depends on the clock,
// the user or the file system. It also returns the digest of the plain archive.
func pack(files []bundle.File) (layer []byte, content digest.Digest, err error) {
	var buffer bytes.Buffer
	compressed := gzip.NewWriter(&buffer)
	digester := digest.Canonical.Digester()
	archive := tar.NewWriter(io.MultiWriter(compressed, digester.Hash()))
	var total tally
	for _, file := range files {
		header := &tar.Header{Name: file.Name, Size: int64(len(file.Data)), Mode: 0o644, ModTime: time.Unix(0, 0), Format: tar.FormatPAX}
		if err := total.add(header); err != nil {
			return nil, "", err
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, "", err
		}
		if _, err := archive.Write(file.Data); err != nil {
			return nil, "", err
		}
	}
	if err := errors.Join(archive.Close(), compressed.Close()); err != nil {
		return nil, "", err
	}
	return buffer.Bytes(), digester.Digest(), nil
}

// unpack reads a layer into memory. Nothing of it touches the file system.
// It also returns the digest of the plain archive.
func unpack(layer []byte) (_ []bundle.File, content digest.Digest, _ error) {
	plain, err := gzip.NewReader(bytes.NewReader(layer))
	if err != nil {
		return nil, "", err
	}
	// Headers count too: each file may bring a few blocks of them.
	digester := digest.Canonical.Digester()
	stream := io.TeeReader(io.LimitReader(plain, maxUnpackedSize+maxFiles*4096), digester.Hash())
	archive := tar.NewReader(stream)
	var (
		files []bundle.File
		total tally
	)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err := io.Copy(io.Discard, stream) // Some archivers pad.
			return files, digester.Digest(), err
		}
		if err != nil {
			return nil, "", err
		}
		name := path.Clean(header.Name)
		if header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeDir || !fs.ValidPath(name) {
			return nil, "", fmt.Errorf("%q is not a plain file within the layer", header.Name)
		}
		if err := total.add(header); err != nil {
			return nil, "", err
		}
		if header.Typeflag == tar.TypeDir {
			continue
		}
		data, err := io.ReadAll(archive)
		if err != nil {
			return nil, "", err
		}
		files = append(files, bundle.File{Name: name, Data: data})
	}
}

// A tally keeps a layer within its limits.
type tally struct {
	files int
	size  int64
}

func (t *tally) add(header *tar.Header) error {
	t.files++
	if t.files > maxFiles {
		return fmt.Errorf("a channel may hold at most %d manifests", maxFiles)
	}
	if header.Size > maxUnpackedSize-t.size {
		return fmt.Errorf("a channel may hold at most %d MiB of manifests", maxUnpackedSize>>20)
	}
	t.size += header.Size
	return nil
}
