package signature

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/sigstore/sigstore/pkg/cryptoutils"
	sigstore "github.com/sigstore/sigstore/pkg/signature"
	"github.com/sigstore/sigstore/pkg/signature/options"
)

const minRSABits = 2048

// parseKey returns a verifier for each way in which some version of cosign signs
// with the key. Its errors never quote the text, which may be a private key.
func parseKey(text string) (verifiers []sigstore.Verifier, _ error) {
	block, rest := pem.Decode([]byte(strings.TrimSpace(text)))
	switch {
	case strings.Contains(text, "PRIVATE KEY"):
		return nil, errors.New("that is a private key: give the public one, which `cosign public-key` prints")
	case block == nil:
		return nil, errors.New("want the text of a key in PEM, from -----BEGIN PUBLIC KEY----- on and with its line breaks")
	case bytes.Contains(rest, []byte("-----BEGIN")):
		return nil, errors.New("it holds several keys: give each an entry of its own")
	}
	key, err := cryptoutils.UnmarshalPEMToPublicKey(pem.EncodeToMemory(block))
	if err != nil {
		return nil, fmt.Errorf("it is no public key: %w", err)
	}

	ways := []sigstore.LoadOption{options.WithHash(crypto.SHA256)}
	switch key := key.(type) {
	case *ecdsa.PublicKey:
		if hash, ok := map[int]crypto.Hash{384: crypto.SHA384, 521: crypto.SHA512}[key.Params().BitSize]; ok {
			ways = append(ways, options.WithHash(hash))
		}
	case *rsa.PublicKey:
		if key.N.BitLen() < minRSABits {
			return nil, fmt.Errorf("an RSA key needs at least %d bits", minRSABits)
		}
	case ed25519.PublicKey:
		ways = append(ways, options.WithED25519ph())
	default:
		return nil, errors.New("want an ECDSA, RSA or Ed25519 key")
	}
	for _, way := range ways {
		verifier, err := sigstore.LoadVerifierWithOpts(key, way)
		if err != nil {
			return nil, err
		}
		verifiers = append(verifiers, verifier)
	}
	return verifiers, nil
}

func (c *claim) isBy(key sigstore.Verifier) bool {
	return key.VerifySignature(bytes.NewReader(c.signature), bytes.NewReader(c.message)) == nil
}
