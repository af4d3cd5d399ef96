package signature

import (
	"errors"
	"fmt"
	"slices"

	"github.com/opencontainers/go-digest"
	sigstore "github.com/sigstore/sigstore/pkg/signature"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// A Policy says whose signatures count. The zero Policy trusts nobody. It is safe for concurrent use.
type Policy struct {
	keys    []sigstore.Verifier
	keyless *keyless
}

// NewPolicy parses a spec.verify. One that names nobody is an error.
func NewPolicy(spec *v1alpha1.Verify) (_ *Policy, err error) {
	if len(spec.PublicKeys)+len(spec.Keyless) == 0 {
		return nil, errors.New("give publicKeys or keyless, or leave verify out")
	}
	p := &Policy{}
	for i, text := range spec.PublicKeys {
		verifiers, err := parseKey(text)
		if err != nil {
			return nil, fmt.Errorf("publicKeys[%d]: %w", i, err)
		}
		p.keys = append(p.keys, verifiers...)
	}
	if len(spec.Keyless) > 0 {
		if p.keyless, err = newKeyless(spec); err != nil {
			return nil, err
		}
	}
	return p, nil
}

var errOtherKey = errors.New("it is not by a key that spec.verify lists")

// Check returns nil if s is a signature of the digest by somebody whom p trusts,
// and else a clause about s. The answer does not depend on when it is asked.
func (p *Policy) Check(s *Signature, signed digest.Digest) error {
	c, err := s.claim(signed)
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(p.keys, c.isBy):
		return nil
	case p.keyless != nil:
		return p.keyless.check(c, signed)
	default:
		return errOtherKey
	}
}
