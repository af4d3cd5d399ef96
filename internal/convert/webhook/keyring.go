package webhook

import (
	"bytes"
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"slices"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	lifetime = 365 * 24 * time.Hour
	// renewal is the age at which a certificate gets a successor.
	renewal = lifetime * 2 / 3
	// backdating allows for an API server whose clock is behind.
	backdating = time.Hour
)

// A keyPair is a certificate that signs itself, with its key.
type keyPair struct {
	tls.Certificate
	certPEM, keyPEM []byte
}

func parseKeyPair(certPEM, keyPEM []byte) (*keyPair, error) {
	parsed, err := tls.X509KeyPair(certPEM, keyPEM)
	return &keyPair{parsed, certPEM, keyPEM}, err
}

func issue(host string, now time.Time) (*keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "crdpm conversion webhook"},
		NotBefore: now.Add(-backdating), NotAfter: now.Add(lifetime),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return nil, err
	}
	return parseKeyPair(pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der}), keyPEM)
}

func (p *keyPair) age(now time.Time) time.Duration { return now.Sub(p.Leaf.NotBefore) - backdating }

// A keyring holds the certificates that are in use, oldest first. A successor is
// trusted for one overlap before it is served, and served for one more before
// its predecessor goes. So replicas and API servers that lag by less never disagree.
type keyring []*keyPair

// tidy returns those that are still needed, each once, in an order on which all replicas agree.
func (k keyring) tidy(host string, now time.Time, overlap time.Duration, trusted func(certPEM []byte) bool) keyring {
	k = slices.DeleteFunc(slices.Clone(k), func(p *keyPair) bool {
		return now.After(p.Leaf.NotAfter) || p.Leaf.VerifyHostname(host) != nil
	})
	slices.SortFunc(k, func(a, b *keyPair) int {
		return cmp.Or(a.Leaf.NotBefore.Compare(b.Leaf.NotBefore), bytes.Compare(a.certPEM, b.certPEM))
	})
	k = slices.CompactFunc(k, func(a, b *keyPair) bool { return bytes.Equal(a.certPEM, b.certPEM) })
	for len(k) > 1 && k[1].age(now) > 2*overlap && trusted(k[1].certPEM) {
		k = k[1:]
	}
	return k
}

// serving returns the newest that every CRD trusts, and for choice one that has had its overlap.
func (k keyring) serving(now time.Time, overlap time.Duration, trusted func(certPEM []byte) bool) *keyPair {
	for _, p := range slices.Backward(k) {
		if p.age(now) > overlap && trusted(p.certPEM) {
			return p
		}
	}
	return k[max(0, slices.IndexFunc(k, func(p *keyPair) bool { return trusted(p.certPEM) }))]
}

func (k keyring) bundle() (certsPEM []byte) {
	for _, p := range k {
		certsPEM = append(certsPEM, p.certPEM...)
	}
	return certsPEM
}
