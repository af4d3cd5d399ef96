package signature_test

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	protodsse "github.com/sigstore/protobuf-specs/gen/pb-go/dsse"
	protorekor "github.com/sigstore/protobuf-specs/gen/pb-go/rekor/v1"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/testing/ca"
	"github.com/sigstore/sigstore-go/pkg/tlog"
	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/crdpm/crdpm/internal/test/testsign"
	"github.com/crdpm/crdpm/internal/upstream/signature"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

const issuer, signer = "https://login.example.com", "release@example.com"

// A sigstore is a certificate authority, a log and a timestamp authority in memory.
type sigstore struct {
	*ca.VirtualSigstore
	// delay is how long after its certificate was issued a signature is logged.
	delay time.Duration
}

func newSigstore() *sigstore { return &sigstore{must(ca.NewVirtualSigstore()), time.Minute} }

// root returns its trusted_root.json. Its certificates are in no log, so that has none unless given.
func (s *sigstore) root(certificateLogs map[string]*root.TransparencyLog) string {
	logs := s.RekorLogs()
	for id, log := range logs {
		log.ID = must(hex.DecodeString(id))
	}
	return string(must(must(root.NewTrustedRoot(root.TrustedRootMediaType01, s.FulcioCertificateAuthorities(), certificateLogs, s.TimestampingAuthorities(), logs)).MarshalJSON()))
}

// promise returns what the log said when it took the entry.
func (s *sigstore) promise(entry *tlog.Entry) (tlog.RekorPayload, []byte) {
	payload := tlog.RekorPayload{Body: entry.Body(), IntegratedTime: entry.IntegratedTime().Unix(), LogIndex: entry.LogIndex(), LogID: must(s.RekorLogID())}
	return payload, must(s.RekorSignPayload(payload))
}

func (s *sigstore) sign(format testsign.Format, subject string, signed digest.Digest) *signature.Signature {
	payload, logged := format.Payload(signed), time.Now().Add(s.delay)
	if format == testsign.Bundle {
		entity := must(s.AttestAtTime(subject, issuer, payload, logged, true))
		entry := must(entity.TlogEntries())[0]
		_, promise := s.promise(entry)
		entry.TransparencyLogEntry().KindVersion = &protorekor.KindVersion{Kind: "dsse", Version: "0.0.1"}
		entry.TransparencyLogEntry().InclusionPromise = &protorekor.InclusionPromise{SignedEntryTimestamp: promise}
		return bundleOf(entity, payload)
	}
	entity := must(s.SignAtTime(subject, issuer, payload, logged))
	entry, promise := s.promise(must(entity.TlogEntries())[0])
	return &signature.Signature{MediaType: string(format), Content: payload, Annotations: map[string]string{
		"dev.cosignproject.cosign/signature":   base64.StdEncoding.EncodeToString(must(entity.SignatureContent()).Signature()),
		"dev.sigstore.cosign/certificate":      string(must(cryptoutils.MarshalCertificateToPEM(must(entity.VerificationContent()).Certificate()))),
		"dev.sigstore.cosign/bundle":           string(must(json.Marshal(map[string]any{"SignedEntryTimestamp": promise, "Payload": entry}))),
		"dev.sigstore.cosign/rfc3161timestamp": string(must(json.Marshal(map[string]any{"SignedRFC3161Timestamp": must(entity.Timestamps())[0]}))),
	}}
}

func bundleOf(entity *ca.TestEntity, payload []byte) *signature.Signature {
	b := must(bundle.NewBundle(&protobundle.Bundle{
		MediaType: string(testsign.Bundle),
		VerificationMaterial: &protobundle.VerificationMaterial{
			Content:     &protobundle.VerificationMaterial_Certificate{Certificate: &protocommon.X509Certificate{RawBytes: must(entity.VerificationContent()).Certificate().Raw}},
			TlogEntries: []*protorekor.TransparencyLogEntry{must(entity.TlogEntries())[0].TransparencyLogEntry()},
			TimestampVerificationData: &protobundle.TimestampVerificationData{
				Rfc3161Timestamps: []*protocommon.RFC3161SignedTimestamp{{SignedTimestamp: must(entity.Timestamps())[0]}},
			},
		},
		Content: &protobundle.Bundle_DsseEnvelope{DsseEnvelope: &protodsse.Envelope{
			Payload: payload, PayloadType: "application/vnd.in-toto+json", Signatures: []*protodsse.Signature{{Sig: must(entity.SignatureContent()).Signature()}},
		}},
	}))
	return &signature.Signature{MediaType: string(testsign.Bundle), Content: must(b.MarshalJSON())}
}

func TestKeyless(t *testing.T) {
	s := newSigstore()
	trusting := func(root string, identities ...v1alpha1.Identity) *signature.Policy {
		return must(signature.NewPolicy(&v1alpha1.Verify{Keyless: identities, TrustedRoot: root}))
	}
	ours := v1alpha1.Identity{Issuer: issuer, Subject: signer}
	policy := trusting(s.root(nil), v1alpha1.Identity{Issuer: issuer, Subject: "other@example.com"}, ours)
	pattern := trusting(s.root(nil), v1alpha1.Identity{Issuer: issuer, SubjectRegexp: `ci@example\.com|re[a-z]+@example\.com`})
	const unvouched = "the trusted root does not vouch for it"

	for _, format := range formats {
		good := s.sign(format, signer, release)
		wantError(t, "any one identity", policy.Check(good, release), passes)
		wantError(t, "a pattern", pattern.Check(good, release), passes)
		for _, subject := range []string{"p" + signer, signer + ".test", "ci@example.com.test"} {
			wantError(t, "part of a subject", pattern.Check(s.sign(format, subject, release), release), "it is by "+subject+" of "+issuer)
		}
		wantError(t, "another issuer", trusting(s.root(nil), v1alpha1.Identity{Issuer: issuer + ".test", Subject: signer}).Check(good, release), "whom spec.verify does not list")
		wantError(t, "another release", policy.Check(good, another), "signs another digest")
		wantError(t, "another Sigstore", policy.Check(newSigstore().sign(format, signer, release), release), unvouched)
		wantError(t, "an expired certificate", policy.Check((&sigstore{s.VirtualSigstore, 20 * time.Minute}).sign(format, signer, release), release), unvouched)
		wantError(t, "an unlogged certificate", trusting(s.root(s.CTLogs()), ours).Check(good, release), "certificate timestamp")
		wantError(t, "a plain key", policy.Check(testsign.NewKey(t).Signature(format, format.Payload(release)), release), "not by a key")
	}

	payload := testsign.Bundle.Payload(release)
	wantError(t, "a tiled log", policy.Check(bundleOf(must(s.AttestHashedRekordV2(signer, issuer, payload)), payload), release), passes)

	tagged := s.sign(testsign.Tag, signer, release)
	delete(tagged.Annotations, "dev.sigstore.cosign/rfc3161timestamp")
	wantError(t, "the log's time alone", policy.Check(tagged, release), passes)
	delete(tagged.Annotations, "dev.sigstore.cosign/bundle")
	wantError(t, "an unlogged signature", policy.Check(tagged, release), unvouched)
}

func BenchmarkCheck(b *testing.B) {
	key, s := testsign.NewKey(b), newSigstore()
	for name, c := range map[string]struct {
		spec      v1alpha1.Verify
		signature *signature.Signature
	}{
		"key":     {v1alpha1.Verify{PublicKeys: []string{key.PEM}}, key.Signature(testsign.Bundle, testsign.Bundle.Payload(release))},
		"keyless": {v1alpha1.Verify{Keyless: []v1alpha1.Identity{{Issuer: issuer, Subject: signer}}, TrustedRoot: s.root(nil)}, s.sign(testsign.Bundle, signer, release)},
	} {
		policy := must(signature.NewPolicy(&c.spec))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := policy.Check(c.signature, release); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
