package registry_test

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/internal/upstream/cloud"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// A sky stands in for one cloud. Its identity services are on loopback, and
// it answers in the place of every registry, so that no host's name is ever dialled.
type sky struct {
	*testing.T
	*cloud.Identity
	host, user string
	backend    http.Handler

	// lifetime is that of the passwords that it gives, in seconds.
	lifetime, logins, visits atomic.Int32
	public, refuses          atomic.Bool
	expiries                 sync.Map // password → time.Time
	warning                  atomic.Value
}

func eachCloud(t *testing.T, test func(s *sky)) {
	backend := testenv.Registry(t)
	must(publish(t, reference("oci://"+backend+"/apis/widgets"), draft(t, "v1.0.0")))
	for _, c := range []struct{ name, host, user string }{
		{"aws", "123456789012.dkr.ecr.eu-west-1.amazonaws.com", "AWS"},
		{"gcp", "europe-west1-docker.pkg.dev", "oauth2accesstoken"},
		{"azure", "apis.azurecr.io", "00000000-0000-0000-0000-000000000000"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := &sky{T: t, host: c.host, user: c.user, backend: httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: backend})}
			s.lifetime.Store(3600)
			services := httptest.NewServer(http.HandlerFunc(s.identify))
			t.Cleanup(services.Close)
			for _, variable := range os.Environ() {
				if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
					t.Setenv(name, "")
				}
			}
			token := filepath.Join(t.TempDir(), "token")
			must(0, os.WriteFile(token, []byte("of-the-pod"), 0o600))
			for name, value := range map[string]string{
				// AWS_ENDPOINT_URL would not do: the SDK makes its client for STS before it reads that.
				"AWS_ENDPOINT_URL_STS": services.URL, "AWS_ENDPOINT_URL_ECR": services.URL, "AWS_EC2_METADATA_SERVICE_ENDPOINT": services.URL,
				"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
				"AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/crdpm", "AWS_WEB_IDENTITY_TOKEN_FILE": token,
				"GCE_METADATA_HOST":    services.Listener.Addr().String(),
				"AZURE_AUTHORITY_HOST": services.URL + "/", "AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "crdpm", "AZURE_FEDERATED_TOKEN_FILE": token,
			} {
				t.Setenv(name, value)
			}
			s.Identity = must(cloud.New(c.name, func(message string) { s.warning.Store(message) }))
			test(s)
		})
	}
}

func (s *sky) issue() (password string, expires time.Time) {
	password, expires = fmt.Sprint("secret", s.logins.Add(1)), time.Now().Add(time.Duration(s.lifetime.Load())*time.Second)
	s.expiries.Store(password, expires)
	return password, expires
}

// identify is STS, ECR's API, the agent of EKS Pod Identity, GKE's metadata server and Entra.
func (s *sky) identify(w http.ResponseWriter, r *http.Request) {
	s.visits.Add(1)
	switch authorization := r.Header.Get("Authorization"); {
	case s.refuses.Load():
		w.WriteHeader(http.StatusForbidden)
	case r.FormValue("WebIdentityToken") == "of-the-pod":
		fmt.Fprint(w, `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>POD</AccessKeyId>`+
			`<SecretAccessKey>k</SecretAccessKey><SessionToken>t</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration>`+
			`</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`)
	case r.URL.Path == "/v1/credentials" && authorization == "of-the-pod":
		fmt.Fprint(w, `{"AccessKeyId":"POD","SecretAccessKey":"k","Token":"t","Expiration":"2100-01-01T00:00:00Z"}`)
	case strings.Contains(authorization, "Credential=POD/") && strings.Contains(authorization, "/eu-west-1/ecr/"):
		password, expires := s.issue()
		fmt.Fprintf(w, `{"authorizationData":[{"authorizationToken":%q,"expiresAt":%.3f}]}`,
			base64.StdEncoding.EncodeToString([]byte("AWS:"+password)), float64(expires.UnixMilli())/1000)
	case r.URL.Path == "/computeMetadata/v1/instance/service-accounts/default/token",
		r.URL.Path == "/tenant/oauth2/v2.0/token" && r.FormValue("client_assertion") == "of-the-pod" && r.FormValue("client_id") == "crdpm":
		password, _ := s.issue()
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":%q,"expires_in":%d}`, password, s.lifetime.Load())
	default:
		s.Errorf("the identity services got %s %s", r.Method, r.URL)
		w.WriteHeader(http.StatusNotFound)
	}
}

// ServeHTTP is the cloud's registry, which redirects to blobs, and every other host.
func (s *sky) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	user, password, hasPassword := r.BasicAuth()
	expires, issued := s.expiries.Load(password)
	switch {
	case r.URL.Host != s.host || r.URL.Scheme != "https":
		if issued {
			s.Errorf("%s got the password", r.URL)
		}
		s.backend.ServeHTTP(w, r)
	case r.URL.Path == "/oauth2/exchange":
		fmt.Fprintf(w, `{"refresh_token":%q}`, r.FormValue("access_token"))
	case hasPassword && (!issued || user != s.user || time.Now().After(expires.(time.Time))):
		w.WriteHeader(http.StatusForbidden) // This is no challenge, so a client would not log in again.
	case r.URL.Path == "/token":
		fmt.Fprintf(w, `{"token":%q}`, cmp.Or(password, "anonymous"))
	case s.user == "AWS" && !issued && !s.public.Load():
		w.Header().Set("WWW-Authenticate", `Basic realm="ecr"`)
		w.WriteHeader(http.StatusUnauthorized)
	case s.user != "AWS" && !s.admits(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")):
		w.Header().Set("WWW-Authenticate", `Bearer realm="https://`+s.host+`/token"`)
		w.WriteHeader(http.StatusUnauthorized)
	case strings.Contains(r.URL.Path, "/blobs/"):
		http.Redirect(w, r, "https://blobs."+s.host+r.URL.Path, http.StatusTemporaryRedirect)
	default:
		s.backend.ServeHTTP(w, r)
	}
}

// admits takes a token for as long as the password that it was given for.
func (s *sky) admits(token string) bool {
	_, issued := s.expiries.Load(token)
	return issued || token == "anonymous" && s.public.Load()
}

func (s *sky) RoundTrip(r *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	s.ServeHTTP(reply, r.Clone(r.Context()))
	response := reply.Result()
	response.Request = r
	return response, nil
}

func (s *sky) Transport(http.RoundTripper) http.RoundTripper { return s.Identity.Transport(s) }

func (s *sky) client() *registry.Client {
	s.Setenv("DOCKER_CONFIG", s.TempDir())
	return &registry.Client{Access: registry.Access{Identity: s}}
}

func (s *sky) pull(client *registry.Client, host string) error {
	r, err := client.Release(s.Context(), reference("oci://"+host+"/apis/widgets"))
	if err == nil {
		_, err = client.Pull(s.Context(), r, release.Standard)
	}
	return err
}

func (s *sky) wantPull(client *registry.Client, logins int32) {
	s.Helper()
	if err := s.pull(client, s.host); err != nil || s.logins.Load() != logins {
		s.Fatalf("after %d logins, want %d: %v (%v)", s.logins.Load(), logins, err, s.warning.Load())
	}
}

func TestAPodsPasswordIsRenewedInTime(t *testing.T) {
	eachCloud(t, func(s *sky) {
		client := s.client()
		s.lifetime.Store(2)
		s.wantPull(client, 1)
		time.Sleep(time.Second)
		s.lifetime.Store(3600)
		s.expiries.Delete("secret1") // It has a second to go, and would now be refused.
		s.wantPull(client, 2)
		s.wantPull(client, 2)
	})
}

func TestAPodsPasswordOutlastsAFailedRenewal(t *testing.T) {
	eachCloud(t, func(s *sky) {
		if s.user != "AWS" {
			return // Only there does each request need it.
		}
		// This time the credentials come from EKS Pod Identity.
		s.Setenv("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"))
		s.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", os.Getenv("AWS_ENDPOINT_URL_STS")+"/v1/credentials")
		s.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", "")
		s.lifetime.Store(6)
		s.wantPull(s.client(), 1)
		s.refuses.Store(true)
		time.Sleep(3 * time.Second)
		if s.wantPull(s.client(), 1); s.warning.Load() == nil {
			s.Error("it did not try to renew")
		}
	})
}

func TestAPodsIdentityIsForItsCloudAlone(t *testing.T) {
	eachCloud(t, func(s *sky) {
		for _, host := range []string{
			"registry.example", s.host + ".example", s.host + ":8443", "123456789012.dkr.ecr.s3.amazonaws.com", "public.ecr.aws",
			"123456789012.dkr.ecr.us-east-1.amazonaws.com.example", "notgcr.io", "sites.google.com", "apis.azurecr.cn", "apisazurecr.io",
			map[bool]string{true: "gcr.io", false: "123456789012.dkr.ecr.eu-west-1.amazonaws.com"}[s.user == "AWS"],
		} {
			must(0, s.pull(s.client(), host))
		}
		must(s.Transport(nil).RoundTrip(httptest.NewRequest(http.MethodGet, "http://"+s.host+"/v2/", nil))).Body.Close()
		if s.visits.Load() != 0 {
			s.Errorf("the identity services got %d requests", s.visits.Load())
		}
	})
}

func TestAPublicRepositoryNeedsNoIdentity(t *testing.T) {
	eachCloud(t, func(s *sky) {
		s.refuses.Store(true)
		s.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", "") // Nor is the node's asked for.
		wantError(s.T, s.pull(s.client(), s.host), "401", "cloud identity")
		wantError(s.T, fmt.Errorf("%v", s.warning.Load()), "gives no password for "+s.host)
		s.public.Store(true)
		s.wantPull(s.client(), 0)
		if most := map[bool]int32{true: 0, false: 1}[s.user == "AWS"]; s.visits.Load() > most {
			s.Errorf("the identity services got %d requests", s.visits.Load())
		}
	})
}

type unused struct{ *testing.T }

func (u unused) Transport(next http.RoundTripper) http.RoundTripper {
	u.Error("the identity is used")
	return next
}

func TestAPullSecretOrPlainHTTPRulesOutTheIdentity(t *testing.T) {
	t.Parallel()
	ref := reference("oci://" + testenv.Registry(t) + "/apis/widgets")
	for _, access := range []registry.Access{{Identity: unused{t}, DockerConfig: []byte("{}")}, {Identity: unused{t}, PlainHTTP: true}} {
		_, err := (&registry.Client{Access: access}).Releases(t.Context(), ref)
		wantError(t, err, "no release is published")
	}
}
