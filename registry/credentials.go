package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"

	"github.com/crdpm/crdpm/internal/upstream/chart"
)

// An Identity adds credentials of its own to the requests for some registries, as a pod's in a cloud does.
type Identity interface {
	Transport(next http.RoundTripper) http.RoundTripper
}

// helperTimeout leaves time for a keychain to ask its owner.
const helperTimeout = time.Minute

func credentialsOf(access Access) (auth.CredentialFunc, error) {
	if access.DockerConfig != nil {
		return givenCredentials(access.DockerConfig)
	}
	if home, _ := os.UserHomeDir(); home == "" && os.Getenv("DOCKER_CONFIG") == "" {
		return nil, nil // A service may have no home.
	}
	docker, err := dockerConfig()
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, host string) (auth.Credential, error) {
		ctx, cancel := context.WithTimeout(ctx, helperTimeout)
		defer cancel()
		credential, err := credentials.Credential(docker)(ctx, host)
		if err == nil && credential == auth.EmptyCredential {
			return helmsCredential(ctx, host), nil
		}
		if err != nil && strings.Contains(err.Error(), "auth field") {
			// That error quotes the entry.
			err = fmt.Errorf("the entry for %s in %s is malformed: run `crdpm login %[1]s`", host, docker.ConfigPath())
		}
		return credential, err
	}, nil
}

// helmsCredential returns what `helm registry login` has saved. A fault of that file is Helm's to tell.
func helmsCredential(ctx context.Context, host string) auth.Credential {
	helm, err := credentials.NewStore(chart.RegistryConfig(), credentials.StoreOptions{})
	if err != nil {
		return auth.EmptyCredential
	}
	credential, _ := credentials.Credential(helm)(ctx, host)
	return credential
}

func dockerConfig() (*credentials.DynamicStore, error) {
	docker, err := credentials.NewStoreFromDocker(credentials.StoreOptions{AllowPlaintextPut: true})
	if err != nil {
		return nil, fmt.Errorf("reading Docker's config: %w", err)
	}
	return docker, nil
}

// givenCredentials runs no helper, whatever the config says.
func givenCredentials(config []byte) (auth.CredentialFunc, error) {
	given, err := credentials.NewMemoryStoreFromDockerConfig(config)
	if err != nil {
		// That error may quote a password.
		return nil, errors.New("the credentials that were given are not in the form of Docker's config.json")
	}
	return func(ctx context.Context, host string) (auth.Credential, error) {
		names := []string{host}
		if host == "registry-1.docker.io" {
			names = append(names, "index.docker.io", "docker.io")
		}
		for _, name := range names {
			if credential, err := given.Get(ctx, name); err != nil || credential != auth.EmptyCredential {
				return credential, err
			}
		}
		return auth.EmptyCredential, nil
	}, nil
}

// Login tries a password or token on a registry, and saves it where Docker would.
// It returns the config file, which holds it unless it names a credential helper.
func (c *Client) Login(ctx context.Context, host, user, password string) (config string, err error) {
	ref := Reference{host: host}
	defer blame(ref, &err)
	docker, err := dockerConfig()
	if err != nil {
		return "", err
	}
	if c.Offline {
		return "", errOffline
	}
	repository, err := c.openRemote(ctx, ref)
	if err != nil {
		return "", err
	}
	registry := &remote.Registry{RepositoryOptions: remote.RepositoryOptions{
		Client:    repository.Client,
		Reference: repository.Reference,
		PlainHTTP: repository.PlainHTTP,
	}}
	return docker.ConfigPath(), credentials.Login(ctx, docker, registry, auth.Credential{Username: user, Password: password})
}

// Logout removes what Login saved.
func Logout(ctx context.Context, host string) error {
	docker, err := dockerConfig()
	if err != nil {
		return err
	}
	return credentials.Logout(ctx, docker, host)
}
