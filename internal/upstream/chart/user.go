package chart

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/helmpath"

	"github.com/crdpm/crdpm/internal/upstream/wire"
)

// An added is what `helm repo add` stored. Helm's own type comes with all its plugins and getters.
type added struct {
	URL, Username, Password string

	CertFile string `yaml:"certFile"`
	KeyFile  string `yaml:"keyFile"`
	CAFile   string `yaml:"caFile"`
	Insecure bool   `yaml:"insecure_skip_tls_verify"`
}

// addUsersOwn fills in what is left out from the user's entry for the repository, if there is one.
func addUsersOwn(base *url.URL, access *Access, config *tls.Config) error {
	file := cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml"))
	data, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var stored struct{ Repositories []added }
	if yaml.Unmarshal(data, &stored) != nil { // Its words might quote a password.
		return fmt.Errorf("%s cannot be parsed", file)
	}
	for _, entry := range stored.Repositories {
		u, err := url.Parse(entry.URL)
		if err != nil || u.Scheme != base.Scheme || !strings.EqualFold(u.Host, base.Host) || strings.TrimRight(u.Path, "/")+"/" != base.Path {
			continue
		}
		if access.Username == "" && access.Password == "" {
			password, _ := u.User.Password()
			access.Username, access.Password = cmp.Or(entry.Username, u.User.Username()), cmp.Or(entry.Password, password)
		}
		if err := entry.configure(config); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		break
	}
	return nil
}

func (a added) configure(config *tls.Config) error {
	config.InsecureSkipVerify = a.Insecure
	if a.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(a.CertFile, a.KeyFile)
		if err != nil {
			return err
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	if a.CAFile == "" || config.RootCAs != nil {
		return nil
	}
	ca, err := os.ReadFile(a.CAFile)
	if err == nil {
		config.RootCAs, err = wire.Roots(ca)
	}
	return err
}

// RegistryConfig returns the file in which the user's Helm keeps the credentials for registries.
func RegistryConfig() string {
	return cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json"))
}
