package signature_test

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/crdpm/crdpm/internal/test/testsign"
	"github.com/crdpm/crdpm/internal/upstream/signature"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var (
	release, another = digest.FromString("a release"), digest.FromString("another")
	formats          = []testsign.Format{testsign.Bundle, testsign.Tag}
)

const passes = "<nil>"

func wantError(t *testing.T, what string, err error, part string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(err), part) || part == passes && err != nil {
		t.Errorf("%s: got %v, want %s", what, err, part)
	}
}

func TestKeys(t *testing.T) {
	retired, ours, theirs := testsign.NewKey(t), testsign.NewKey(t), testsign.NewKey(t)
	policy := must(signature.NewPolicy(&v1alpha1.Verify{PublicKeys: []string{retired.PEM, "\n " + strings.ReplaceAll(ours.PEM, "\n", "\r\n")}}))
	for _, format := range formats {
		payload := format.Payload(release)
		attestation := strings.NewReplacer("https://sigstore.dev/cosign/sign/v1", "https://spdx.dev/Document", "image signature", "image attestation").Replace(string(payload))
		wantError(t, "any one key", policy.Check(ours.Signature(format, payload), release), passes)
		wantError(t, "another key", policy.Check(theirs.Signature(format, payload), release), "not by a key that spec.verify lists")
		wantError(t, "another release", policy.Check(ours.Signature(format, format.Payload(another)), release), "signs another digest")
		wantError(t, "an attestation", policy.Check(ours.Signature(format, []byte(attestation)), release), "an attestation")
		wantError(t, "no statement", policy.Check(ours.Signature(format, []byte("hello")), release), "malformed")
		wantError(t, "the zero policy", new(signature.Policy).Check(ours.Signature(format, payload), release), "not by a key")
	}

	forged := ours.Signature(testsign.Tag, testsign.Tag.Payload(another))
	forged.Content = bytes.ReplaceAll(forged.Content, []byte(another), []byte(release))
	wantError(t, "an edited payload", policy.Check(forged, release), "not by a key")
}

func TestAPolicyThatMakesNoSenseIsAnError(t *testing.T) {
	key, root := testsign.NewKey(t).PEM, newSigstore().root(nil)
	short := must(rsa.GenerateKey(rand.Reader, 1024))
	private := string(must(cryptoutils.MarshalPrivateKeyToPEM(short)))
	identity := func(subject, pattern string) []v1alpha1.Identity {
		return []v1alpha1.Identity{{Issuer: issuer, Subject: subject, SubjectRegexp: pattern}}
	}
	for _, c := range []struct {
		spec v1alpha1.Verify
		want string
	}{
		{v1alpha1.Verify{}, "give publicKeys or keyless"},
		{v1alpha1.Verify{TrustedRoot: root}, "give publicKeys or keyless"},
		{v1alpha1.Verify{PublicKeys: []string{key, ""}}, "publicKeys[1]: want the text of a key"},
		{v1alpha1.Verify{PublicKeys: []string{"cosign.pub"}}, "want the text of a key"},
		{v1alpha1.Verify{PublicKeys: []string{strings.ReplaceAll(key, "\n", " ")}}, "with its line breaks"},
		{v1alpha1.Verify{PublicKeys: []string{key + key}}, "several keys"},
		{v1alpha1.Verify{PublicKeys: []string{private}}, "a private key"},
		{v1alpha1.Verify{PublicKeys: []string{string(must(cryptoutils.MarshalPublicKeyToPEM(short.Public())))}}, "at least 2048 bits"},
		{v1alpha1.Verify{PublicKeys: []string{key}, Keyless: identity(signer, "")}, "trustedRoot: want the text"},
		{v1alpha1.Verify{Keyless: identity(signer, ""), TrustedRoot: `{"mediaType":"application/vnd.dev.sigstore.trustedroot+json;version=0.1"}`}, "no certificate authority"},
		{v1alpha1.Verify{Keyless: identity("", ""), TrustedRoot: root}, "keyless[0]: give an issuer"},
		{v1alpha1.Verify{Keyless: identity(signer, ".*"), TrustedRoot: root}, "either subject or subjectRegexp"},
		{v1alpha1.Verify{Keyless: identity("", "a)|(b"), TrustedRoot: root}, "parsing regexp"},
	} {
		_, err := signature.NewPolicy(&c.spec)
		wantError(t, "NewPolicy", err, c.want)
		if strings.Contains(fmt.Sprint(err), strings.Split(private, "\n")[1]) {
			t.Error("the error quotes a private key")
		}
	}
}

// Whatever a registry holds, nothing passes for a release that nobody signed.
func FuzzCheck(f *testing.F) {
	key, sigstore := testsign.NewKey(f), newSigstore()
	policy := must(signature.NewPolicy(&v1alpha1.Verify{
		PublicKeys: []string{key.PEM}, Keyless: []v1alpha1.Identity{{Issuer: issuer, Subject: signer}}, TrustedRoot: sigstore.root(nil),
	}))
	for _, format := range formats {
		for _, s := range []*signature.Signature{key.Signature(format, format.Payload(another)), sigstore.sign(format, "stranger@example.com", release)} {
			f.Add(s.MediaType, s.Content, must(json.Marshal(s.Annotations)))
		}
	}
	f.Fuzz(func(t *testing.T, mediaType string, content, annotations []byte) {
		s := &signature.Signature{MediaType: mediaType, Content: content}
		if json.Unmarshal(annotations, &s.Annotations) == nil && policy.Check(s, release) == nil {
			t.Error("it passes")
		}
	})
}
