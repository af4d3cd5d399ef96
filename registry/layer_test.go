package registry

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/release"
)

func TestALayerHoldsJustWhatItsSummarySays(t *testing.T) {
	widgets := testcrd.New("example.com", "Widget", testcrd.Version("v1"))
	whole := testcrd.Manifest(t, widgets)
	promised := &Channel{Candidate: release.Candidate{CRDs: summarize(testcrd.Bundle(t, widgets))}}
	const policy = "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: p}, spec: {}}"
	for want, extra := range map[string]struct {
		header tar.Header
		data   string
	}{
		`"link" is not a plain file`:     {tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: "/etc"}, ""},
		`"../up" is not a plain file`:    {tar.Header{Name: "../up"}, whole},
		`"/root" is not a plain file`:    {tar.Header{Name: "/root"}, whole},
		"at most 256 MiB":                {tar.Header{Name: "huge", Size: 1 << 30}, ""},
		"may hold only CRDs":             {tar.Header{Name: "role"}, "{apiVersion: v1, kind: Secret, metadata: {name: s}}"},
		"its CRDs are not those":         {tar.Header{Name: "more"}, strings.ReplaceAll(whole, "idget", "edge")},
		"files are not those":            {tar.Header{Name: "./", Typeflag: tar.TypeDir}, ""}, // Only the digest objects to a folder.
		"its policies are not those":     {tar.Header{Name: "policy"}, policy},
		"its files are not those of the": {tar.Header{Name: "again"}, whole},
	} {
		var layer bytes.Buffer
		compressed := gzip.NewWriter(&layer)
		archive := tar.NewWriter(compressed)
		add := func(header tar.Header, data string) error {
			header.Size = max(header.Size, int64(len(data)))
			if err := archive.WriteHeader(&header); err != nil {
				return err
			}
			_, err := archive.Write([]byte(data))
			return err
		}
		err := errors.Join(add(tar.Header{Name: "widgets"}, whole), add(extra.header, extra.data))
		_ = archive.Close() // It objects to the size that no data follows.
		if err := errors.Join(err, compressed.Close()); err != nil {
			t.Fatal(err)
		}
		if _, err := openLayer(layer.Bytes(), promised); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestADifferenceFromTheSummaryIsNamed(t *testing.T) {
	found := []release.CRD{{Name: "widgets.example.com", SpecHash: "sha256:a"}}
	for want, promised := range map[string]release.CRD{
		`the specHash of widgets.example.com would be "sha256:a"`: {Name: "widgets.example.com", SpecHash: "sha256:b"},
		"the labels of widgets.example.com would be left out":     {Name: "widgets.example.com", SpecHash: "sha256:a", Labels: map[string]string{"a": "b"}},
	} {
		if err := compareSummaries(found, []release.CRD{promised}); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
