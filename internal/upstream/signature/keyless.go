package signature

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"

	"github.com/opencontainers/go-digest"
	"github.com/sigstore/sigstore-go/pkg/fulcio/certificate"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/verify"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// keyless trusts identities on the word of one Sigstore instance.
type keyless struct {
	verifier   *verify.Verifier
	identities []verify.PolicyOption
}

func newKeyless(spec *v1alpha1.Verify) (_ *keyless, err error) {
	k := &keyless{}
	for i, given := range spec.Keyless {
		identity, err := parseIdentity(given)
		if err != nil {
			return nil, fmt.Errorf("keyless[%d]: %w", i, err)
		}
		k.identities = append(k.identities, verify.WithCertificateIdentity(identity))
	}
	if k.verifier, err = parseRoot(spec.TrustedRoot); err != nil {
		return nil, fmt.Errorf("trustedRoot: %w", err)
	}
	return k, nil
}

func parseIdentity(given v1alpha1.Identity) (none verify.CertificateIdentity, _ error) {
	if given.Issuer == "" || (given.Subject == "") == (given.SubjectRegexp == "") {
		return none, errors.New("give an issuer, and either subject or subjectRegexp")
	}
	whole := ""
	if given.SubjectRegexp != "" {
		// By itself first, so that a stray parenthesis cannot undo the anchors.
		if _, err := regexp.Compile(given.SubjectRegexp); err != nil {
			return none, err
		}
		whole = `^(?:` + given.SubjectRegexp + `)$`
	}
	return verify.NewShortCertificateIdentity(given.Issuer, "", given.Subject, whole)
}

// parseRoot returns a verifier that demands proof from each kind of log that the root lists.
func parseRoot(text string) (*verify.Verifier, error) {
	trusted, err := root.NewTrustedRootFromJSON([]byte(text))
	switch {
	case err != nil:
		return nil, fmt.Errorf("want the text of a trusted_root.json: %w", err)
	case len(trusted.FulcioCertificateAuthorities()) == 0:
		return nil, errors.New("it lists no certificate authority")
	case len(trusted.RekorLogs())+len(trusted.TimestampingAuthorities()) == 0:
		return nil, errors.New("it lists no transparency log and no timestamp authority, so nothing tells when a certificate was used")
	}
	demands := []verify.VerifierOption{verify.WithObserverTimestamps(1)}
	if len(trusted.RekorLogs()) > 0 {
		demands = append(demands, verify.WithTransparencyLog(1))
	}
	if len(trusted.CTLogs()) > 0 {
		demands = append(demands, verify.WithSignedCertificateTimestamps(1))
	}
	return verify.NewVerifier(trusted, demands...)
}

func (k *keyless) check(c *claim, signed digest.Digest) error {
	b, err := c.bundle()
	if err != nil {
		return malformed(err)
	}
	signer, err := b.VerificationContent()
	if err != nil {
		return malformed(err)
	}
	if signer.Certificate() == nil {
		return errOtherKey
	}
	artifact := verify.WithArtifact(bytes.NewReader(c.message))
	if b.GetDsseEnvelope() != nil {
		hash, err := hex.DecodeString(signed.Encoded())
		if err != nil {
			return err
		}
		artifact = verify.WithArtifactDigest(signed.Algorithm().String(), hash)
	}
	_, err = k.verifier.Verify(b, verify.NewPolicy(artifact, k.identities...))
	if _, ok := errors.AsType[*verify.ErrNoMatchingCertificateIdentity](err); ok {
		who, _ := certificate.SummarizeCertificate(signer.Certificate()) // Verify has done the same.
		return fmt.Errorf("it is by %s of %s, whom spec.verify does not list", who.SubjectAlternativeName, who.Issuer)
	}
	if err != nil {
		return fmt.Errorf("the trusted root does not vouch for it: %w", err)
	}
	return nil
}
