package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/opencontainers/go-digest"

	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/internal/upstream/signature"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// Signers are those whose signatures count.
type Signers struct {
	policy *signature.Policy
	// id is equal for equal specs.
	id digest.Digest
}

// ParseSigners reads a CrdExtension's spec.verify. One that names nobody is an error.
func ParseSigners(spec *v1alpha1.Verify) (*Signers, error) {
	policy, err := signature.NewPolicy(spec)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(spec)
	return &Signers{policy, digest.FromBytes(data)}, err
}

// A Rejection is a release for which none of the Signers vouches.
type Rejection struct {
	*Release
	// Reason and Remedy are clauses about the release.
	Reason, Remedy string
	// Bad is set in their place where a signature is damaged, so that nobody can tell whose it is.
	Bad *BadTagError
}

// Verify sorts releases of one repository by whether one of the signers has
// signed their digest, which covers their name, version and content. It keeps
// their order. A registry that fails is an error, and rejects nothing.
//
// The cache holds signatures and no verdicts, so that a change of signers takes
// effect at once. The registry is asked only where those do not suffice.
func (c *Client) Verify(ctx context.Context, releases []*Release, signers *Signers) (trusted []*Release, rejected []Rejection, err error) {
	if len(releases) == 0 {
		return nil, nil, nil
	}
	repository := releases[0].repository
	defer blame(repository, &err)
	v := &verification{Client: c, signers: signers, cached: map[string][]byte{}, learnt: map[string][]byte{}}
	c.disk(repository).Read(repository.bucket(), func(get func(string) []byte) {
		for _, r := range releases {
			if !v.isVerified(r) {
				v.cached[r.Digest] = bytes.Clone(get(signaturesPrefix + r.Digest))
			}
		}
	})
	v.finder = sync.OnceValues(func() (*signatureFinder, error) {
		s, err := c.open(ctx, repository)
		if err != nil {
			return nil, err
		}
		return newSignatureFinder(ctx, s, releases[0])
	})
	verdicts, err := parallel.Map(ctx, requestsAtOnce, releases, v.verdict)
	c.writeCache(repository, v.learnt)
	if err != nil {
		return nil, nil, err
	}
	for i, r := range releases {
		if verdicts[i] == nil {
			trusted = append(trusted, r)
		} else {
			rejected = append(rejected, *verdicts[i])
		}
	}
	return trusted, rejected, nil
}

// Unsigned reports whether a bad tag is known to hold nothing that the signers have signed.
func (c *Client) Unsigned(ctx context.Context, b *BadTagError, signers *Signers) bool {
	if digest.Digest(b.Digest).Validate() != nil {
		return false
	}
	_, rejected, err := c.Verify(ctx, []*Release{{Version: b.Version, Digest: b.Digest, repository: b.repository}}, signers)
	return err == nil && len(rejected) > 0 && rejected[0].Bad == nil
}

func howToSign(r *Release) string {
	const advice = "have it signed by somebody whom spec.verify lists"
	if r.repository.IsFolder() {
		return advice + ", with `cosign sign` in its registry, and mirror it again"
	}
	return fmt.Sprintf("%s, with `cosign sign %s/%s@%s`", advice, r.repository.host, r.repository.repo, r.Digest)
}

// A verification is one call of Verify.
type verification struct {
	*Client
	signers *Signers
	finder  func() (*signatureFinder, error)
	// cached holds the cache's entries by the release's digest.
	cached map[string][]byte

	mu sync.Mutex
	// learnt is for the cache, which takes it in one transaction.
	learnt map[string][]byte
}

// A signedRelease is signers and a digest that one of them has signed, which stays true.
type signedRelease struct{ signers, release digest.Digest }

func (v *verification) isVerified(r *Release) bool {
	_, ok := v.memory().verified.Load(signedRelease{v.signers.id, digest.Digest(r.Digest)})
	return ok
}

// verdict is nil for a release that is trusted.
func (v *verification) verdict(ctx context.Context, r *Release) (*Rejection, error) {
	switch reason, err := v.judge(ctx, r); {
	case isDamage(err):
		bad := &BadTagError{Version: r.Version, Digest: r.Digest, repository: r.repository, cause: err}
		v.warnOf([]*BadTagError{bad})
		return &Rejection{Release: r, Bad: bad}, nil
	case err != nil:
		return nil, &Error{r.Reference(), err}
	case reason != "":
		return &Rejection{Release: r, Reason: reason, Remedy: howToSign(r)}, nil
	}
	return nil, nil
}

// judge returns why a release is not trusted, or nothing.
func (v *verification) judge(ctx context.Context, r *Release) (reason string, err error) {
	if v.isVerified(r) {
		return "", nil
	}
	var known []signature.Signature
	subject, cached := digest.Digest(r.Digest), v.cached[r.Digest]
	seen := json.Unmarshal(cached, &known) == nil
	if reason = v.check(known, subject); reason == "" || seen && v.Offline {
		return reason, nil
	}
	if v.Offline && !r.repository.IsFolder() {
		return "", fmt.Errorf("reading its signatures: %w", errOffline)
	}

	finder, err := v.finder()
	if err != nil {
		return "", err
	}
	found, err := finder.download(ctx, subject, known)
	if err != nil {
		return "", fmt.Errorf("reading its signatures: %w", err)
	}
	data, err := json.Marshal(found)
	if err != nil || bytes.Equal(data, cached) {
		return reason, err
	}
	v.mu.Lock()
	v.learnt[signaturesPrefix+r.Digest] = data
	v.mu.Unlock()
	return v.check(found, subject), nil
}

// maxReason bounds what a reason quotes from a signature, which anybody may have written.
const maxReason = 400

func (v *verification) check(signatures []signature.Signature, subject digest.Digest) (reason string) {
	for i := range signatures {
		err := v.signers.policy.Check(&signatures[i], subject)
		if err == nil {
			v.memory().verified.Store(signedRelease{v.signers.id, subject}, true)
			return ""
		}
		reason = text.Clip(text.Line(err.Error()), maxReason)
	}
	switch len(signatures) {
	case 0:
		return "it is not signed, and spec.verify demands that"
	case 1:
		return "its signature does not verify: " + reason
	default:
		return "none of its signatures verifies; as for the last, " + reason
	}
}

// download returns the signatures of a release. It fetches no blob that is among the known ones.
func (f *signatureFinder) download(
	ctx context.Context, subject digest.Digest, known []signature.Signature,
) (found []signature.Signature, _ error) {
	manifests, tagged, err := f.find(ctx, subject)
	if err != nil {
		return nil, err
	}
	if tagged != nil {
		manifests = append(manifests, tagged)
	}
	blobs := map[digest.Digest][]byte{}
	for _, s := range known {
		blobs[digest.FromBytes(s.Content)] = s.Content
	}
	for _, m := range manifests {
		for _, layer := range m.signatures() {
			if _, ok := blobs[layer.Digest]; !ok {
				if blobs[layer.Digest], err = fetch(ctx, f.store, layer, maxSignatureSize); err != nil {
					return nil, err
				}
			}
			found = append(found, signature.Signature{
				MediaType:   layer.MediaType,
				Annotations: layer.Annotations,
				Content:     blobs[layer.Digest],
			})
		}
	}
	return found, nil
}
