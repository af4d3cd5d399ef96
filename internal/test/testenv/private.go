package testenv

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/bcrypt"
	"k8s.io/client-go/util/cert"
)

// PrivateDistribution starts Distribution with TLS, for one user. It returns
// its host:port, and the path of the certificate to trust.
func PrivateDistribution(tb testing.TB, user, password string) (host, caFile string) {
	tb.Helper()
	dir := tb.TempDir()
	caFile = filepath.Join(dir, "tls.crt")
	keyFile := filepath.Join(dir, "tls.key")
	usersFile := filepath.Join(dir, "htpasswd")
	certificate, key, certErr := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	hash, hashErr := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	if err := errors.Join(certErr, hashErr, os.WriteFile(caFile, certificate, 0o600), os.WriteFile(keyFile, key, 0o600),
		os.WriteFile(usersFile, append([]byte(user+":"), hash...), 0o600)); err != nil {
		tb.Fatal(err)
	}
	return distribution(tb, "REGISTRY_HTTP_TLS_CERTIFICATE="+caFile, "REGISTRY_HTTP_TLS_KEY="+keyFile,
		"REGISTRY_AUTH=htpasswd", "REGISTRY_AUTH_HTPASSWD_REALM=test", "REGISTRY_AUTH_HTPASSWD_PATH="+usersFile), caFile
}
