// Package testsign signs releases as cosign does, for tests that need many
// signatures or wrong ones. The registry's tests run cosign itself too.
package testsign

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/content/oci"
	"oras.land/oras-go/v2/registry/remote"

	"github.com/crdpm/crdpm/internal/upstream/signature"
)

// A Format is one of cosign's two, by its layer's media type.
type Format string

// The formats.
const (
	Bundle Format = "application/vnd.dev.sigstore.bundle.v0.3+json"
	Tag    Format = "application/vnd.dev.cosign.simplesigning.v1+json"
)

// Payload returns what the format signs to vouch for a digest.
func (f Format) Payload(signed digest.Digest) []byte {
	if f == Tag {
		return fmt.Appendf(nil, `{"critical":{"identity":{"docker-reference":"elsewhere.example/api"},"image":{"docker-manifest-digest":%q},"type":"cosign container image signature"}}`, signed)
	}
	return fmt.Appendf(nil, `{"_type":"https://in-toto.io/Statement/v1","subject":[{"digest":{"sha256":%q}}],"predicateType":"https://sigstore.dev/cosign/sign/v1"}`, signed.Encoded())
}

// A Key is a new key pair.
type Key struct {
	// PEM is the public half.
	PEM string

	tb      testing.TB
	private *ecdsa.PrivateKey
}

// NewKey returns a Key, whose failures are the test's.
func NewKey(tb testing.TB) *Key {
	k := &Key{tb: tb}
	var err error
	k.private, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	k.check(err)
	public, err := cryptoutils.MarshalPublicKeyToPEM(k.private.Public())
	k.check(err)
	k.PEM = string(public)
	return k
}

func (k *Key) check(err error) {
	k.tb.Helper()
	if err != nil {
		k.tb.Fatal(err)
	}
}

// Verify returns the field of a CrdExtension's spec that trusts the key, as YAML.
func (k *Key) Verify() string { return fmt.Sprintf("verify: {publicKeys: [%q]}", k.PEM) }

// Signature signs a payload.
func (k *Key) Signature(format Format, payload []byte) *signature.Signature {
	const payloadType = "application/vnd.in-toto+json"
	encode := base64.StdEncoding.EncodeToString
	sign := func(message []byte) string {
		hash := sha256.Sum256(message)
		signed, err := ecdsa.SignASN1(rand.Reader, k.private, hash[:])
		k.check(err)
		return encode(signed)
	}
	if format == Tag {
		return &signature.Signature{
			MediaType:   string(Tag),
			Content:     payload,
			Annotations: map[string]string{"dev.cosignproject.cosign/signature": sign(payload)},
		}
	}
	return &signature.Signature{MediaType: string(Bundle), Content: fmt.Appendf(nil,
		`{"mediaType":%q,"verificationMaterial":{"publicKey":{}},"dsseEnvelope":{"payload":%q,"payloadType":%q,"signatures":[{"sig":%q}]}}`,
		Bundle, encode(payload), payloadType, sign(dsse.PAE(payloadType, payload)))}
}

// Sign attaches a signature to a version in a folder, or in a registry that speaks
// plain HTTP. One of the format Tag replaces any other of that format.
func (k *Key) Sign(repository fmt.Stringer, version string, format Format) {
	k.tb.Helper()
	ctx, target := k.tb.Context(), k.open(repository.String())
	subject, err := target.Resolve(ctx, version)
	k.check(err)
	s := k.Signature(format, format.Payload(subject.Digest))
	layer := content.NewDescriptorFromBytes(s.MediaType, s.Content)
	there, err := target.Exists(ctx, layer)
	k.check(err)
	if !there {
		k.check(target.Push(ctx, layer, bytes.NewReader(s.Content)))
	}
	layer.Annotations = s.Annotations

	opts := oras.PackManifestOptions{Layers: []ocispec.Descriptor{layer}}
	if format == Bundle {
		opts.Subject = &ocispec.Descriptor{MediaType: subject.MediaType, Digest: subject.Digest, Size: subject.Size}
	}
	manifest, err := oras.PackManifest(ctx, target, oras.PackManifestVersion1_1, s.MediaType, opts)
	k.check(err)
	if format == Tag {
		k.check(target.Tag(ctx, manifest, "sha256-"+subject.Digest.Encoded()+".sig"))
	}
}

func (k *Key) open(reference string) oras.Target {
	if dir, ok := strings.CutPrefix(reference, "oci-layout:"); ok {
		folder, err := oci.New(dir)
		k.check(err)
		return folder
	}
	repository, err := remote.NewRepository(strings.TrimPrefix(reference, "oci://"))
	k.check(err)
	repository.PlainHTTP, repository.SkipReferrersGC = true, true
	return repository
}
