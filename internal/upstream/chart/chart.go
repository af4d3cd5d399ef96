// Package chart finds the CRDs of Helm charts. It reads a chart from a
// repository, an archive or a folder, and renders it with Helm's own engine, in
// a child process that has no cluster, no network and no environment.
package chart

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/crdpm/crdpm/internal/text"
)

// The media types of a chart in an OCI registry.
const (
	ConfigMediaType  = "application/vnd.cncf.helm.config.v1+json"
	ContentMediaType = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
)

const (
	// MaxArchive is the most bytes of a chart's .tgz.
	MaxArchive  = 20 << 20
	maxUnpacked = 64 << 20
)

var (
	errLargeArchive = fmt.Errorf("the chart's archive is past the limit of %d MiB", MaxArchive>>20)
	errLargeChart   = fmt.Errorf("the chart is past the limit of %d MiB when unpacked", maxUnpacked>>20)
)

// A File is named by its path in a chart, with slashes.
type File struct {
	Name string
	Data []byte
}

// Unpack returns the files of a chart's .tgz. The archives of subcharts stay packed.
func Unpack(tgz []byte) ([]File, error) {
	if len(tgz) > MaxArchive {
		return nil, errLargeArchive
	}
	// Helm's own limit counts only contents, and so lets any number of empty files through.
	var size int64
	tar, err := gzip.NewReader(bytes.NewReader(tgz))
	if err == nil {
		size, _ = io.Copy(io.Discard, io.LimitReader(tar, maxUnpacked+1)) // Helm tells of any damage that matters.
	}
	if size > maxUnpacked {
		return nil, errLargeChart
	}
	unpacked, err := archive.LoadArchiveFiles(bytes.NewReader(tgz))
	if err != nil {
		return nil, fmt.Errorf("this is not the archive of a chart: %w", shown(err))
	}
	files := make([]File, len(unpacked))
	for i, file := range unpacked {
		files[i] = File{file.Name, file.Data}
	}
	return files, nil
}

// IsChart reports whether a path is a folder with a Chart.yaml, or a file whose name ends in .tgz.
func IsChart(path string) bool {
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		return strings.HasSuffix(path, ".tgz")
	}
	info, err = os.Stat(filepath.Join(path, "Chart.yaml"))
	return path != "" && err == nil && !info.IsDir()
}

// ReadPath returns the files of a .tgz, or those of a chart's folder that its .helmignore leaves.
func ReadPath(path string) ([]File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	read := readArchive
	if info.IsDir() {
		read = readFolder
	}
	files, err := read(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return files, nil
}

func readArchive(path string) ([]File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	tgz, err := io.ReadAll(io.LimitReader(file, MaxArchive+1))
	if err != nil {
		return nil, err
	}
	return Unpack(tgz)
}

func readFolder(path string) ([]File, error) {
	loaded, err := loader.LoadDir(path)
	if err != nil {
		return nil, shown(err)
	}
	files := make([]File, len(loaded.Raw))
	for i, file := range loaded.Raw {
		files[i] = File{file.Name, file.Data}
	}
	return files, nil
}

// Metadata is what a Chart.yaml says of its chart.
type Metadata struct{ Name, Version string }

// MetadataOf reads a chart's Chart.yaml, without rendering it.
func MetadataOf(files []File) (m Metadata, _ error) {
	i := slices.IndexFunc(files, func(file File) bool { return file.Name == "Chart.yaml" })
	if i < 0 {
		return m, errors.New("the chart has no Chart.yaml")
	}
	if err := yaml.Unmarshal(files[i].Data, &m); err != nil {
		return m, shown(fmt.Errorf("the chart's Chart.yaml: %w", err))
	}
	if m.Version == "" {
		return m, errors.New("the chart's Chart.yaml has no version")
	}
	return m, nil
}

// shown makes an error that may quote a chart or a server fit for a terminal.
func shown(err error) error {
	return errors.New(text.Clip(text.Lines(strings.TrimSpace(err.Error())), 2000))
}
