package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"
)

// SecretName is that of the Secret through which replicas share their certificates.
const SecretName = "crdpm-webhook"

// secretType has the version of the Secret's format, which is 0.crt, 0.key, 1.crt and so on.
const secretType corev1.SecretType = "crdpm.dev/webhook-certificates.v1"

// Certificates issues and rotates those of the webhook. On a server that has no
// Secrets, or not their namespace, they are kept in memory alone.
type Certificates struct {
	Secrets corev1client.SecretInterface
	Host    string
	// Overlap must be well above the time between two calls of Sync.
	Overlap time.Duration

	ring   keyring
	stored bool
	// These are read by other goroutines than that of Sync.
	served atomic.Pointer[keyPair]
	bundle atomic.Pointer[[]byte]
}

// Get is for [tls.Config.GetCertificate]. Like Bundle, it needs a Sync that has succeeded.
func (c *Certificates) Get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return &c.served.Load().Certificate, nil
}

// Bundle returns what CRDs have to trust.
func (c *Certificates) Bundle() []byte { return *c.bundle.Load() }

// Sync merges this replica's certificates with the Secret's, and adds one if it
// is due or the Secret was deleted. It is told whether all CRDs trust a certificate.
func (c *Certificates) Sync(ctx context.Context, now time.Time, trusted func(certPEM []byte) bool) error {
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	if err := retry.OnError(retry.DefaultRetry, lostRace, func() error { return c.merge(ctx, now, trusted) }); err != nil {
		return fmt.Errorf("keeping the webhook's certificate in the Secret %s: %w", SecretName, err)
	}
	c.bundle.Store(new(c.ring.bundle()))
	c.served.Store(c.ring.serving(now, c.Overlap, trusted))
	return nil
}

func (c *Certificates) merge(ctx context.Context, now time.Time, trusted func(certPEM []byte) bool) error {
	secret, err := c.Secrets.Get(ctx, SecretName, metav1.GetOptions{})
	missing := apierrors.IsNotFound(err)
	switch {
	case missing:
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: SecretName}, Type: secretType}
	case err != nil:
		return err
	case secret.Type != secretType:
		return fmt.Errorf("its type is %q, which this crdpm does not know: upgrade crdpm, or delete the Secret to have a new one issued", secret.Type)
	}
	ring := slices.Concat(c.ring, decode(secret.Data)).tidy(c.Host, now, c.Overlap, trusted)
	if len(ring) == 0 || ring[len(ring)-1].age(now) > renewal || missing && c.stored {
		successor, err := issue(c.Host, now)
		if err != nil {
			return err
		}
		ring = append(ring, successor)
	}
	before := secret.Data
	secret.Data = encode(ring)
	if missing {
		_, err = c.Secrets.Create(ctx, secret, metav1.CreateOptions{})
	} else if !maps.EqualFunc(before, secret.Data, bytes.Equal) {
		_, err = c.Secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	if err != nil && (!missing || !apierrors.IsNotFound(err)) {
		return err
	}
	c.ring, c.stored = ring, err == nil
	return nil
}

func encode(ring keyring) map[string][]byte {
	data := map[string][]byte{}
	for i, p := range ring {
		data[strconv.Itoa(i)+".crt"], data[strconv.Itoa(i)+".key"] = p.certPEM, p.keyPEM
	}
	return data
}

// decode leaves out what is damaged, which is then replaced.
func decode(data map[string][]byte) (ring keyring) {
	for i := range len(data) {
		if p, err := parseKeyPair(data[strconv.Itoa(i)+".crt"], data[strconv.Itoa(i)+".key"]); err == nil {
			ring = append(ring, p)
		}
	}
	return ring
}
