package registry_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/internal/test/testsign"
	"github.com/crdpm/crdpm/registry"
)

// A cosign is the real program, with one key and no way beyond this host.
type cosign struct {
	*testing.T
	program, dir, proxy string
	// public is the key in PEM.
	public string
}

func newCosign(t *testing.T, key crypto.PrivateKey) *cosign {
	nowhere := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(nowhere.Close)
	c := &cosign{T: t, program: testenv.Program(t, "cosign"), dir: t.TempDir(), proxy: nowhere.URL}
	c.write("private.pem", must(cryptoutils.MarshalPrivateKeyToPEM(key)))
	c.write("root.json", []byte(`{"mediaType":"application/vnd.dev.sigstore.trustedroot+json;version=0.1"}`))
	c.run("import-key-pair", "--key=private.pem", "--output-key-prefix=cosign")
	c.public = string(must(os.ReadFile(filepath.Join(c.dir, "cosign.pub"))))
	return c
}

func (c *cosign) write(name string, data []byte) {
	if err := os.WriteFile(filepath.Join(c.dir, name), data, 0o600); err != nil {
		c.Fatal(err)
	}
}

func (c *cosign) run(args ...string) {
	c.Helper()
	cmd := exec.CommandContext(c.Context(), c.program, args...)
	cmd.Dir = c.dir
	cmd.Env = []string{"HOME=" + c.dir, "COSIGN_PASSWORD=", "HTTP_PROXY=" + c.proxy, "HTTPS_PROXY=" + c.proxy}
	if out, err := cmd.CombinedOutput(); err != nil {
		c.Fatalf("cosign %s: %v\n%s", strings.Join(args, " "), err, out)
	}
}

// on runs a command on a version, in the format that the version stands for.
func (c *cosign) on(ref registry.Reference, version string, args ...string) {
	c.Helper()
	c.run(append(args, fmt.Sprint("--new-bundle-format=", version != "v1.1.0"), strings.TrimPrefix(ref.String(), "oci://")+":"+version)...)
}

func (c *cosign) sign(ref registry.Reference, version string) {
	c.Helper()
	c.on(ref, version, "sign", "--yes", "--key=cosign.key", "--use-signing-config=false", "--tlog-upload=false")
}

func (c *cosign) verify(ref registry.Reference, version string) {
	c.Helper()
	c.on(ref, version, "verify", "--key=cosign.pub", "--insecure-ignore-tlog", "--trusted-root=root.json")
}

func TestRealCosign(t *testing.T) {
	t.Parallel()
	host := testenv.Distribution(t)
	for name, key := range map[string]crypto.PrivateKey{
		"p256":    must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)),
		"p384":    must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader)),
		"rsa":     must(rsa.GenerateKey(rand.Reader, 2048)),
		"ed25519": ed25519.NewKeyFromSeed([]byte(rand.Text() + rand.Text())[:ed25519.SeedSize]),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCosign(t, key)
			source := reference("oci://" + host + "/public/" + name)
			folder := newFolder(t)
			inside := reference("oci://" + host + "/inside/" + name)
			for _, version := range []string{"v1.0.0", "v1.1.0", "v1.2.0"} {
				must(publish(t, source, draft(t, version, "size")))
			}
			c.sign(source, "v1.0.0")
			c.sign(source, "v1.1.0")
			if name == "p256" {
				c.write("predicate.json", []byte("{}"))
				c.on(source, "v1.2.0", "attest", "--yes", "--key=cosign.key", "--use-signing-config=false", "--tlog-upload=false", "--predicate=predicate.json", "--type=https://example.com/scanned")
			}
			wantMirrored(t, source, folder, "", "v1.0.0:new+1 v1.1.0:new+1 v1.2.0:new+0")
			wantMirrored(t, folder, inside, "", "v1.0.0:new+1 v1.1.0:new+1 v1.2.0:new+0")
			for _, ref := range []registry.Reference{source, folder, inside} {
				if got := verified(t, new(registry.Client), ref, c.public); got != "v1.0.0 v1.1.0" {
					t.Errorf("verified in %s: %q", ref, got)
				}
				wantVerified(t, new(registry.Client), ref, "", testsign.NewKey(t))
			}
			if name != "p256" {
				return
			}

			// cosign itself finds what was mirrored, what was merged, and can add to that.
			local := newCosign(t, must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)))
			later := testsign.NewKey(t)
			local.sign(inside, "v1.1.0")
			later.Sign(folder, "v1.1.0", testsign.Tag)
			wantMirrored(t, folder, inside, "v1.1.0", "v1.1.0:old+1")
			c.verify(inside, "v1.0.0")
			c.verify(inside, "v1.1.0")
			local.verify(inside, "v1.1.0")
			local.sign(inside, "v1.1.0")
			wantVerified(t, new(registry.Client), inside, "v1.1.0", later)
		})
	}
}
