package registry

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
)

func FuzzParseReference(f *testing.F) {
	for _, seed := range []string{
		"oci://r.example:5000/apis/widgets:v1.2.0_build", "oci://[::1]/w@sha256:" + strings.Repeat("a", 64),
		"oci-layout:./a@b/c:d/w:1.0.0", "git@git.example:o/w.git", "https://git.example/o/w/tree/main/crds", "://.git",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		const secret = "hunter2"
		for _, start := range []string{"oci://me:", "https://me:", "me:"} {
			if _, err := ParseReference(start + secret + "@r.example/" + text); err == nil || strings.Contains(err.Error(), secret) && !strings.Contains(strings.ToLower(text), secret) {
				t.Fatalf("with a password before %q: %v", text, err)
			}
		}
		ref, err := ParseReference(text)
		if err != nil {
			return
		}
		if !IsReference(text) || ref.IsFolder() == (ref.host != "") {
			t.Fatalf("%q reads as %#v", text, ref)
		}
		for _, ref := range []Reference{ref, ref.Repository(), ref.At(release.NewVersion(1, 0, 0))} {
			if again, err := ParseReference(ref.String()); err != nil || again != ref {
				t.Fatalf("%#v reads back as %#v, %v", ref, again, err)
			}
		}
		if version, ok := versionOf(tagOf(ref.version)); !ref.version.IsZero() && (!ok || version != ref.version) {
			t.Fatalf("the tag of %s reads back as %s", ref.version, version)
		}
	})
}

func seedArtifact(f *testing.F) *artifact {
	widgets := testcrd.Bundle(f, testcrd.New("example.com", "Widget", testcrd.Version("v1", "size")))
	v1 := release.NewVersion(1, 0, 0)
	kubernetes, _ := release.ParseConstraint(">=1.30")
	a, err := (&Draft{
		Export: "widgets", Version: v1, Channels: map[release.Channel]*bundle.Bundle{release.Standard: widgets},
		Terms: map[release.Channel]release.Terms{release.Standard: {
			Kubernetes: kubernetes, Requires: []release.Need{{Export: "gadgets", MinVersion: v1}}, Retracts: []release.Retraction{{Version: v1}},
		}},
	}).build(f.Context(), (*bundle.Bundle).Validate)
	if err != nil {
		f.Fatal(err)
	}
	return a
}

// fixedStore has one index under every tag.
type fixedStore struct {
	store
	index []byte
	blobs [][]byte
}

func (s fixedStore) FetchReference(context.Context, string) (ocispec.Descriptor, io.ReadCloser, error) {
	return content.NewDescriptorFromBytes(ocispec.MediaTypeImageIndex, s.index), io.NopCloser(bytes.NewReader(s.index)), nil
}

func (s fixedStore) Fetch(_ context.Context, desc ocispec.Descriptor) (io.ReadCloser, error) {
	for _, data := range s.blobs {
		if digest.FromBytes(data) == desc.Digest {
			return io.NopCloser(bytes.NewReader(data)), nil
		}
	}
	return nil, errdef.ErrNotFound
}

// A publisher can give any content the right digest, so the test does that for the fuzzer.
func FuzzReadRelease(f *testing.F) {
	a := seedArtifact(f)
	seed := a.channels[0]
	pointer := func(data []byte) []byte {
		pointer, _ := json.Marshal(content.NewDescriptorFromBytes("x", data))
		return bytes.Trim(bytes.Replace(pointer, []byte(`"mediaType":"x",`), nil, 1), "{}")
	}
	f.Add(a.index.data, seed.manifest.data, seed.config.data)
	for old, odd := range map[string]string{`"retracts":[`: `"retracts":[{},`, `"crds":[`: `"crds":[{},{},`} {
		f.Add(a.index.data, seed.manifest.data, bytes.Replace(seed.config.data, []byte(old), []byte(odd), 1))
	}
	f.Fuzz(func(t *testing.T, index, manifest, config []byte) {
		manifest = bytes.ReplaceAll(manifest, pointer(seed.config.data), pointer(config))
		index = bytes.ReplaceAll(index, pointer(seed.manifest.data), pointer(manifest))
		r, err := readRelease(t.Context(), fixedStore{index: index, blobs: [][]byte{manifest, config}}, Reference{dir: "widgets", version: seed.summary.Version})
		if err != nil {
			if bytes.Equal(index, a.index.data) && bytes.Equal(manifest, seed.manifest.data) {
				t.Fatalf("the seed is refused: %v", err)
			}
			return
		}
		if r.Version != seed.summary.Version || checkName(r.Export) != nil || r.Digest != digest.FromBytes(index).String() || len(r.Channels) == 0 {
			t.Fatalf("got %+v", r)
		}
		for _, c := range r.Channels {
			if c.Version != r.Version || r.Channel(c.Channel).config.Digest != c.config.Digest {
				t.Fatalf("%s has the channel %s", r.Version, c.ID)
			}
			// The solver looks CRDs up by name.
			for i := range c.CRDs {
				if c.CRD(c.CRDs[i].Name) != &c.CRDs[i] {
					t.Fatalf("the CRD %q is not found", c.CRDs[i].Name)
				}
			}
			// The cache and -o json write what was read.
			var again release.Candidate
			written, err := json.Marshal(c.Candidate)
			if err == nil {
				err = json.Unmarshal(written, &again)
			}
			if rewritten, _ := json.Marshal(again); err != nil || !bytes.Equal(written, rewritten) {
				t.Fatalf("%s reads back as %s, %v", written, rewritten, err)
			}
			if _, err := openLayer(seed.layer.data, &c); err == nil && !slices.EqualFunc(c.CRDs, seed.summary.CRDs, func(a, b release.CRD) bool { return a.SpecHash == b.SpecHash }) {
				t.Fatalf("the layer passes for %s", written)
			}
		}
	})
}

// The fuzzer changes the plain archive, since it could not get past gzip's checksum.
func FuzzLayer(f *testing.F) {
	a := seedArtifact(f)
	promised := &a.release(Reference{}).Channels[0]
	unzipped, err := gzip.NewReader(bytes.NewReader(a.channels[0].layer.data))
	if err != nil {
		f.Fatal(err)
	}
	seed, err := io.ReadAll(unzipped)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	var layer bytes.Buffer
	zip, _ := gzip.NewWriterLevel(nil, gzip.NoCompression)
	f.Fuzz(func(t *testing.T, archive []byte) {
		archive = withChecksums(archive)
		layer.Reset()
		zip.Reset(&layer)
		if _, err := zip.Write(archive); err != nil || zip.Close() != nil {
			t.Fatal("gzip failed")
		}
		if _, err := openLayer(layer.Bytes(), promised); (err == nil) != bytes.Equal(archive, seed) {
			t.Fatalf("only the published archive may pass, but: %v", err)
		}
		files, plain, err := unpack(layer.Bytes())
		if err != nil {
			return
		}
		size := 0
		for _, file := range files {
			if size += len(file.Data); !fs.ValidPath(file.Name) || size > len(archive) {
				t.Fatalf("%d bytes hold %q, and %d bytes of files", len(archive), file.Name, size)
			}
		}
		if plain != digest.FromBytes(archive) {
			t.Fatalf("the digest %s is not that of the archive", plain)
		}
	})
}

// withChecksums returns an archive in which each header's checksum is right.
func withChecksums(archive []byte) []byte {
	archive = bytes.Clone(archive)
	for block := range slices.Chunk(archive, 512) {
		if len(block) < 512 || string(block[257:262]) != "ustar" {
			continue
		}
		copy(block[148:156], "        ")
		sum := 0
		for _, b := range block {
			sum += int(b)
		}
		copy(block[148:], fmt.Sprintf("%06o\x00", sum))
	}
	return archive
}
