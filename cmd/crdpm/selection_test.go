package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testsign"
)

// A shelf is a folder with releases of widgets, which a test may tamper with.
type shelf struct {
	*testing.T
	dir string
}

func newShelf(t *testing.T, versions ...string) shelf {
	s := shelf{t, filepath.Join(t.TempDir(), "widgets")}
	for _, version := range versions {
		s.publish(version, "size")
	}
	return s
}

func (s shelf) String() string { return "oci-layout:" + s.dir }

func (s shelf) widgets(fields ...string) string {
	return testcrd.Manifest(s, testcrd.New("example.com", "Widget", testcrd.Version("v1", fields...)))
}

func (s shelf) publish(version string, fields ...string) {
	crdpm(s.T, exitYes, s.widgets(fields...), "publish", s.String(), "--version", version, "--standard=-", "--allow-breaking")
}

// want runs the CLI, which must exit with code and print each of the parts.
func (s shelf) want(code int, stdin, command string, parts ...string) {
	s.Helper()
	stdout, stderr, got := invoke(s.Context(), stdin, strings.Fields(strings.ReplaceAll(command, "$REF", s.String()))...)
	if got != code || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(stdout+stderr, part) }) {
		s.Errorf("crdpm %s exits with %d, want %d and %q\n%s%s%s", command, got, code, parts, stdin, stdout, stderr)
	}
}

// solves is want for a CrdExtension and, unless need is empty, a requirement.
func (s shelf) solves(spec, need string, code int, parts ...string) {
	s.Helper()
	objects := extension("widgets", s.String(), spec)
	if need != "" {
		objects += requirement("name: app", "widgets", need)
	}
	s.want(code, objects, "solve -f-", parts...)
}

func (s shelf) index() ocispec.Index {
	return decode[ocispec.Index](s.T, string(must(os.ReadFile(filepath.Join(s.dir, "index.json")))))
}

func (s shelf) resolve(tag string) ocispec.Descriptor {
	all := s.index().Manifests
	return all[slices.IndexFunc(all, func(d ocispec.Descriptor) bool { return d.Annotations[ocispec.AnnotationRefName] == tag })]
}

func (s shelf) tag(tag string, desc ocispec.Descriptor) {
	index := s.index()
	desc.Annotations = map[string]string{ocispec.AnnotationRefName: tag}
	index.Manifests = append(slices.DeleteFunc(index.Manifests, func(d ocispec.Descriptor) bool {
		return d.Annotations[ocispec.AnnotationRefName] == tag
	}), desc)
	write(filepath.Join(s.dir, "index.json"), string(must(json.Marshal(index))))
}

func (s shelf) blob(d digest.Digest) string {
	return filepath.Join(s.dir, "blobs", "sha256", d.Encoded())
}

// tagIndex tags an index that has the given content.
func (s shelf) tagIndex(tag, content string) {
	desc := ocispec.Descriptor{MediaType: ocispec.MediaTypeImageIndex, Digest: digest.FromString(content), Size: int64(len(content))}
	write(s.blob(desc.Digest), content)
	s.tag(tag, desc)
}

const newerFormat = `{"annotations": {"dev.crdpm.format": "2"}}`

func TestBoundsAndPins(t *testing.T) {
	t.Parallel()
	s := newShelf(t, "v1.2.3+blue.1", "v1.2.3+blue.2", "v1.2.3+blue.10", "v1.3.0-rc.1", "v1.3.0", "v2.0.0-alpha.1")
	s.solves(`version: ">=1.3.0-rc.1 <2", upgradePolicy: Latest`, "", exitYes, "v1.3.0 ")
	s.solves(`version: ">=1.3.0-rc.1", upgradePolicy: Latest`, `constraint: "<2"`, exitYes, "v1.3.0 ")
	for _, policy := range []string{"Minimum", "LatestPatch", "Latest"} {
		s.solves("version: v1.2.3+blue.2, upgradePolicy: "+policy, "", exitYes, "v1.2.3+blue.2 ")
	}
	s.solves("version: v1.2.3, upgradePolicy: Latest", "", exitYes, "v1.2.3+blue.10 ")
	s.solves("", `constraint: "!=v1.2.3+blue.1"`, exitYes, "v1.2.3+blue.2 ")
	s.solves("version: v1.2.3+blue.3", "", exitNo, "v1.2.3+blue.3")
}

func TestAnUnreadableReleaseMattersOnlyWhereItIsNeeded(t *testing.T) {
	t.Parallel()
	for cause, spoil := range map[string]func(s shelf, tag string){
		"upgrade crdpm":     func(s shelf, tag string) { s.tagIndex(tag, newerFormat) },
		"reading the index": func(s shelf, tag string) { s.tagIndex(tag, "{") },
		"not found":         func(s shelf, tag string) { must(0, os.Remove(s.blob(s.resolve("standard-"+tag).Digest))) },
		"unexpected EOF": func(s shelf, tag string) {
			must(0, os.Remove(s.blob(s.resolve(tag).Digest)))
			write(s.blob(s.resolve(tag).Digest), "{")
		},
	} {
		s := newShelf(t, "v1.0.0", "v1.1.0", "v1.2.0", "v9.0.0")
		spoil(s, "v9.0.0")
		s.solves("version: v1.1.0", "", exitYes, "v1.1.0 ", "Warning", "v9.0.0", cause)
		s.solves("", "minVersion: v1.1.0, resources: [{kind: Widget}]", exitYes, "v1.1.0 ")
		s.solves("upgradePolicy: LatestPatch", "minVersion: v1.2.0", exitYes, "v1.2.0 ")
		s.solves("upgradePolicy: Latest", `constraint: "<9"`, exitYes, "v1.2.0 ")
		s.solves("upgradePolicy: Latest", "", exitNoAnswer, "v9.0.0", cause, "it might be selected")
		s.solves("version: v9.0.0", "", exitNoAnswer, cause)
		s.solves("", "resources: [{kind: Gadget}]", exitNoAnswer, cause)
		s.want(exitNoAnswer, extension("widgets", s.String(), ""), "solve -f- --installed widgets=v9.0.0/standard", cause)

		s.want(exitYes, "", "versions $REF", "v1.2.0", cause)
		s.want(exitYes, "", "show $REF:v1.1.0")
		s.want(exitYes, "", "explain $REF:v1.1.0 widget")
		s.want(exitYes, "", "add $REF")
		s.want(exitNo, s.widgets(), "diff $REF:v1.1.0 -")
		for _, command := range []string{"show $REF", "pull $REF", "explain $REF widget", "pull $REF:v9.0.0"} {
			s.want(exitNoAnswer, "", command, cause)
		}
		copied := "oci-layout:" + t.TempDir()
		s.want(exitNoAnswer, "", "mirror $REF "+copied, cause, "!=v9.0.0")
		s.want(exitYes, "", "mirror $REF "+copied+" --version !=v9.0.0")
		s.want(exitYes, "", "mirror "+copied+" $REF")
		s.want(exitYes, s.widgets("size"), "publish $REF:v1.3.0 --standard=-")
		s.want(exitNoAnswer, s.widgets("size"), "publish $REF:v9.1.0 --standard=-", cause, "--allow-breaking")

		// It now lies between two releases.
		s.publish("v9.1.0")
		s.solves("upgradePolicy: Latest", "", exitYes, "v9.1.0 ")
		s.solves("", "minVersion: v2", exitNoAnswer, cause)
		s.want(exitNoAnswer, "", "diff $REF:v1.2.0 $REF:v9.1.0", "may declare conversions")
	}
}

func TestAStrayTagIsNoRelease(t *testing.T) {
	t.Parallel()
	s := newShelf(t, "v1.1.0", "v1.2.0")
	s.tag("v1.2.1", s.resolve("v1.2.0"))
	other := newShelf(t)
	crdpm(t, exitYes, s.widgets(), "publish", other.String()+":v0.1.0", "--name=gadgets", "--standard=-")
	must(0, os.CopyFS(filepath.Join(s.dir, "blobs"), os.DirFS(filepath.Join(other.dir, "blobs"))))
	s.tag("v0.1.0", other.resolve("v0.1.0"))

	s.solves("version: v1.1.0", "", exitYes, "v1.1.0 ")
	s.solves("upgradePolicy: Latest", "", exitYes, "widgets  v1.2.0 ", "v1.2.1: the tag holds the release v1.2.0")
	s.solves("", "minVersion: v0.1.0", exitYes, "widgets  v1.1.0 ", "v0.1.0: it is a release of gadgets")
	s.solves("version: v1.2.1", "", exitNoAnswer, "the tag holds the release v1.2.0", "spec.version pins it")
	s.want(exitYes, "", "show $REF", "widgets v1.2.0")
	s.want(exitYes, "", "mirror $REF oci-layout:"+t.TempDir())
	s.want(exitYes, s.widgets("size", "colour"), "publish $REF:v1.3.0 --standard=-")
	s.solves("", "resources: [{kind: Widget, fields: [.spec.colour]}]", exitYes, "v1.3.0 ")
}

func TestBadReleasesUnderSpecVerify(t *testing.T) {
	t.Parallel()
	s, key := newShelf(t, "v1.0.0", "v1.1.0"), testsign.NewKey(t)
	key.Sign(s, "v1.0.0", testsign.Tag)
	latest := "upgradePolicy: Latest, " + key.Verify()
	s.tagIndex("v9.0.0", newerFormat)
	s.solves(latest, "", exitYes, "widgets  v1.0.0 ")

	key.Sign(s, "v1.1.0", testsign.Tag)
	must(0, os.Remove(s.blob(digest.FromBytes(testsign.Tag.Payload(s.resolve("v1.1.0").Digest)))))
	s.solves("version: v1.0.0, "+key.Verify(), "", exitYes, "widgets  v1.0.0 ")
	s.solves(latest, "", exitNoAnswer, "v1.1.0: reading its signatures")

	key.Sign(s, "v9.0.0", testsign.Tag)
	s.solves(latest, "", exitNoAnswer, "upgrade crdpm. No answer")
}
