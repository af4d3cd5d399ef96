package webhook

import (
	"bytes"
	"context"
	"testing"
	"time"

	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/test/testenv"
)

func TestReplicasRotateTogether(t *testing.T) {
	config := testenv.KubeAPIServer(t).Config
	config.QPS = -1
	secrets := must(corev1client.NewForConfig(config)).Secrets("kube-system")
	replicas := make([]*Certificates, 3)
	for i := range replicas {
		replicas[i] = &Certificates{Secrets: secrets, Host: "crdpm.crdpm-system.svc", Overlap: time.Minute}
	}
	var caBundle []byte
	now := time.Now()
	// after has the replicas race, and returns the certificate that they all serve.
	after := func(d time.Duration, wantInBundle int) []byte {
		t.Helper()
		now = now.Add(d)
		must(0, parallel.Each(t.Context(), len(replicas), replicas, func(ctx context.Context, c *Certificates) error {
			return c.Sync(ctx, now, func(certPEM []byte) bool { return bytes.Contains(caBundle, certPEM) })
		}))
		for _, c := range replicas {
			if n := bytes.Count(c.Bundle(), []byte("BEGIN")); n != wantInBundle || !bytes.Equal(c.served.Load().certPEM, replicas[0].served.Load().certPEM) {
				t.Fatalf("the replicas disagree, or the bundle has %d and not %d", n, wantInBundle)
			}
		}
		return replicas[0].served.Load().certPEM
	}
	first := after(0, 1)
	caBundle = replicas[0].Bundle()
	if !bytes.Equal(after(renewal+time.Minute, 2), first) || !bytes.Equal(after(time.Hour, 2), first) {
		t.Error("a successor is served that no CRD trusts")
	}
	caBundle = replicas[0].Bundle()
	second := after(0, 1)
	if bytes.Equal(second, first) || bytes.Equal(after(2*lifetime, 1), second) {
		t.Error("a certificate is served for good")
	}
}
