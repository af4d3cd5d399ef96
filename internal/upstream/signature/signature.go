// Package signature decides whether one of cosign's signatures vouches for a
// digest. It does no I/O: keys, identities and the trusted root are all given.
package signature

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/opencontainers/go-digest"
	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	"github.com/sigstore/sigstore-go/pkg/bundle"
)

// The two formats in which cosign writes a signature as a layer.
const (
	bundleMediaTypes       = "application/vnd.dev.sigstore.bundle" // a version follows
	simpleSigningMediaType = "application/vnd.dev.cosign.simplesigning.v1+json"
)

// What each format calls the plain statement "I sign this".
const (
	signPredicate     = "https://sigstore.dev/cosign/sign/v1"
	simpleSigningType = "cosign container image signature"
)

const (
	predicateAnnotation = "dev.sigstore.bundle.predicateType"
	signatureAnnotation = "dev.cosignproject.cosign/signature"
)

// IsLayer reports whether a layer says that it is a signature, given its media
// type and the annotations of its manifest. That spares downloading attestations.
func IsLayer(mediaType string, manifest map[string]string) bool {
	predicate := manifest[predicateAnnotation]
	return mediaType == simpleSigningMediaType ||
		strings.HasPrefix(mediaType, bundleMediaTypes) && (predicate == "" || predicate == signPredicate)
}

// A Signature is a layer as a registry holds it. Its JSON form is part of the cache's format.
type Signature struct {
	MediaType   string            `json:"mediaType"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Content     []byte            `json:"content"`
}

// A claim is a signature of either format that is about the right digest.
// Whether anybody made it is yet to be seen.
type claim struct {
	message, signature []byte
	// bundle adds the certificate and what the logs said of it.
	bundle func() (*bundle.Bundle, error)
}

var (
	errOtherDigest = errors.New("it signs another digest")
	errAttestation = errors.New("it is an attestation, and no signature")
)

func (s *Signature) claim(signed digest.Digest) (*claim, error) {
	if s.MediaType == simpleSigningMediaType {
		return s.simpleClaim(signed)
	}
	b := new(bundle.Bundle)
	if err := b.UnmarshalJSON(s.Content); err != nil {
		return nil, malformed(err)
	}
	envelope, err := b.Envelope()
	if err != nil || len(envelope.Signatures) != 1 {
		return nil, malformed(errors.New("want a statement with one signature"))
	}
	statement, err := envelope.Statement()
	if err != nil {
		return nil, malformed(err)
	}
	if statement.GetPredicateType() != signPredicate {
		return nil, errAttestation
	}
	for _, subject := range statement.GetSubject() {
		if hash, ok := subject.GetDigest()[signed.Algorithm().String()]; ok && hash == signed.Encoded() {
			raw := b.GetDsseEnvelope()
			return &claim{
				dsse.PAE(raw.GetPayloadType(), raw.GetPayload()),
				raw.GetSignatures()[0].GetSig(),
				func() (*bundle.Bundle, error) { return b, nil },
			}, nil
		}
	}
	return nil, errOtherDigest
}

// simpleClaim passes over the repository that the payload names, as cosign
// does, so that a signature holds in a mirror.
func (s *Signature) simpleClaim(signed digest.Digest) (*claim, error) {
	var payload struct {
		Critical struct {
			Type  string
			Image struct {
				Digest digest.Digest `json:"docker-manifest-digest"`
			}
		}
	}
	if err := json.Unmarshal(s.Content, &payload); err != nil {
		return nil, malformed(err)
	}
	signature, err := base64.StdEncoding.DecodeString(s.Annotations[signatureAnnotation])
	switch {
	case err != nil:
		return nil, malformed(err)
	case payload.Critical.Type != simpleSigningType:
		return nil, errAttestation
	case payload.Critical.Image.Digest != signed:
		return nil, errOtherDigest
	}
	return &claim{s.Content, signature, func() (*bundle.Bundle, error) { return s.asBundle(signature) }}, nil
}

func malformed(err error) error { return fmt.Errorf("it is malformed: %w", err) }
