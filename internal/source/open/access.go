package open

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/crdpm/crdpm/internal/source/address"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/registry"
)

// keys are what the Secret of spec.git or spec.helm holds, under the names that Flux gives them.
type keys struct {
	username, password                     string
	identity, knownHosts, ca, dockerConfig []byte
}

func (s Sources) keysOf(ctx context.Context, spec *Spec) (keys, error) {
	field, ref := "helm.secretRef", ptr.Deref(spec.Helm, v1alpha1.HelmTerms{}).SecretRef
	if spec.Address.Kind == address.Git {
		field, ref = "git.secretRef", spec.Git.SecretRef
	}
	secret, err := s.secret(ctx, ref, field)
	if secret == nil {
		return keys{}, err
	}
	data := secret.Data
	k := keys{
		username: string(data[corev1.BasicAuthUsernameKey]), password: string(data[corev1.BasicAuthPasswordKey]),
		identity: data["identity"], knownHosts: data["known_hosts"], ca: data[corev1.ServiceAccountRootCAKey], dockerConfig: data[corev1.DockerConfigJsonKey],
	}
	if k.identity == nil {
		k.identity = data[corev1.SSHAuthPrivateKey]
	}
	if len(k.password)+len(k.identity)+len(k.ca)+len(k.dockerConfig) == 0 {
		return k, fmt.Errorf("spec.%s: the Secret %s/%s has none of the keys password, identity, ca.crt and %s",
			field, secret.Namespace, secret.Name, corev1.DockerConfigJsonKey)
	}
	return k, nil
}

// dockerConfigFor returns the credentials for one registry alone, or nil.
func (k keys) dockerConfigFor(host string) []byte {
	if k.dockerConfig != nil || k.password == "" || host == "" {
		return k.dockerConfig
	}
	config, _ := json.Marshal(map[string]map[string]map[string]string{"auths": {host: {"username": k.username, "password": k.password}}}) // It has only strings.
	return config
}

func (s Sources) clientFor(ctx context.Context, spec *Spec, k keys) (*registry.Client, error) {
	access, given := s.base.Access, ptr.Deref(spec.Registry, v1alpha1.RegistryAccess{})
	if s.cached {
		return s.base.With(access, true), nil
	}
	access.PlainHTTP = access.PlainHTTP || given.PlainHTTP
	if config := k.dockerConfigFor(spec.Address.Repository.Host()); config != nil {
		access.DockerConfig = config
	}
	if k.ca != nil {
		access.CA = k.ca
	}
	if err := cmp.Or(
		s.read(ctx, given.PullSecretRef, "registry.pullSecretRef", corev1.DockerConfigJsonKey, &access.DockerConfig),
		s.read(ctx, given.CASecretRef, "registry.caSecretRef", corev1.ServiceAccountRootCAKey, &access.CA),
	); err != nil {
		return nil, err
	}
	if reflect.DeepEqual(access, s.base.Access) {
		return s.base, nil
	}
	if known, ok := s.clients.Get(spec.Terms.Export); ok && reflect.DeepEqual(known.(*registry.Client).Access, access) {
		return known.(*registry.Client), nil
	}
	client := s.base.With(access, s.base.Offline)
	s.clients.Add(spec.Terms.Export, client)
	return client, nil
}

func (s Sources) read(ctx context.Context, ref *v1alpha1.SecretReference, field, key string, into *[]byte) error {
	secret, err := s.secret(ctx, ref, field)
	if secret == nil {
		return err
	}
	if *into = secret.Data[key]; len(*into) == 0 {
		return fmt.Errorf("spec.%s: the Secret %s/%s has no key %s", field, secret.Namespace, secret.Name, key)
	}
	return nil
}

// secret returns nil where none is named, or none is needed.
func (s Sources) secret(ctx context.Context, ref *v1alpha1.SecretReference, field string) (*corev1.Secret, error) {
	if ref == nil || s.secrets == nil || s.cached {
		return nil, nil
	}
	secret, err := s.secrets.Get(ctx, ref.Name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("spec.%s: reading from the controller's namespace: %v", field, err) //nolint:errorlint // It is no failure of the source.
	}
	return secret, nil
}
