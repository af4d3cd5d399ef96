package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver"
	crdoptions "k8s.io/apiextensions-apiserver/pkg/cmd/server/options"
	"k8s.io/apiextensions-apiserver/pkg/generated/openapi"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/authentication/authenticatorfactory"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	openapinamer "k8s.io/apiserver/pkg/endpoints/openapi"
	"k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"k8s.io/apiserver/pkg/server/options"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	basecompatibility "k8s.io/component-base/compatibility"
	"k8s.io/component-base/tracing"
)

type apiServer struct {
	config *rest.Config
	cancel context.CancelFunc
	done   chan struct{}
	err    error // set before done is closed
}

// startAPIServer takes no context, because the server's start-up hooks end the
// whole process if they are interrupted.
func startAPIServer(port int, etcdEndpoint string) (*apiServer, error) {
	listener, err := listen(port)
	if err != nil {
		return nil, err
	}
	generic, err := newAPIServer(listener, etcdEndpoint)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}

	ctx, cancel := context.WithCancel(context.Background())
	s := &apiServer{config: rest.CopyConfig(generic.LoopbackClientConfig), cancel: cancel, done: make(chan struct{})}
	prepared := generic.PrepareRun()
	go func() {
		defer close(s.done)
		defer cancel()
		s.err = prepared.RunWithContext(ctx)
	}()
	if err := awaitReady(ctx, s.config); err != nil {
		return nil, errors.Join(err, s.stop())
	}
	return s, nil
}

func (s *apiServer) stop() error {
	s.cancel()
	<-s.done
	return s.err
}

func newAPIServer(listener net.Listener, etcdEndpoint string) (*server.GenericAPIServer, error) {
	generic := newGenericConfig()
	if err := secure(&generic.Config, listener); err != nil {
		return nil, err
	}

	codec := apiserver.Codecs.LegacyCodec(apiextensionsv1.SchemeGroupVersion)
	storage := options.NewEtcdOptions(storagebackend.NewDefaultConfig("/registry", codec))
	storage.StorageConfig.Transport.ServerList = []string{etcdEndpoint}
	storage.SkipHealthEndpoints = true // their etcd clients would outlive the server
	if err := storage.ApplyTo(&generic.Config); err != nil {
		return nil, err
	}

	config := apiserver.Config{
		GenericConfig: generic,
		ExtraConfig: apiserver.ExtraConfig{
			CRDRESTOptionsGetter: crdoptions.NewCRDRESTOptionsGetter(*storage, generic.ResourceTransformers,
				generic.StorageObjectCountTracker),
			ServiceResolver: webhook.NewDefaultServiceResolver(),
			AuthResolverWrapper: webhook.NewDefaultAuthenticationInfoResolverWrapper(nil, nil, generic.LoopbackClientConfig,
				tracing.NewNoopTracerProvider()),
		},
	}
	completed := config.Complete()
	generic.EnableDiscovery = true // Complete leaves /apis to an aggregator, and there is none
	crds, err := completed.New(server.NewEmptyDelegate())
	if err != nil {
		return nil, err
	}
	// Requests are drained whatever this says; it only bounds the wait for
	// clients to hang up their idle connections.
	crds.GenericAPIServer.ShutdownTimeout = 50 * time.Millisecond
	serveCoreGroup(crds.GenericAPIServer)
	return crds.GenericAPIServer, listCustomGroups(crds)
}

func newGenericConfig() *server.RecommendedConfig {
	c := server.NewRecommendedConfig(apiserver.Codecs)
	c.EffectiveVersion = libraryVersion{compatibility.DefaultBuildEffectiveVersion()}
	c.MergedResourceConfig = apiserver.DefaultAPIResourceConfigSource()
	c.EnableIndex, c.EnableProfiling = false, false
	c.ShutdownWatchTerminationGracePeriod = time.Second

	namer := openapinamer.NewDefinitionNamer(apiserver.Scheme)
	c.OpenAPIConfig = server.DefaultOpenAPIConfig(openapi.GetOpenAPIDefinitions, namer)
	c.OpenAPIV3Config = server.DefaultOpenAPIV3Config(openapi.GetOpenAPIDefinitions, namer)
	return c
}

// secure gives the server a new certificate and one user, who has a random
// token and every right. The server's own controllers are that user too.
func secure(c *server.Config, listener net.Listener) error {
	certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey(loopback, nil, []string{"localhost"})
	if err != nil {
		return err
	}
	serving, err := dynamiccertificates.NewStaticCertKeyContent(contextName, certPEM, keyPEM)
	if err != nil {
		return err
	}
	token := rand.Text()
	admin := &user.DefaultInfo{Name: contextName, Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated}}

	c.ExternalAddress = listener.Addr().String()
	c.SecureServing = &server.SecureServingInfo{Listener: listener, Cert: serving}
	c.Authentication.Authenticator = authenticatorfactory.NewFromTokens(map[string]*user.DefaultInfo{token: admin}, nil)
	c.Authorization.Authorizer = authorizerfactory.NewPrivilegedGroups(user.SystemPrivilegedGroup)
	c.LoopbackClientConfig = &rest.Config{
		Host:            "https://" + c.ExternalAddress,
		BearerToken:     token,
		TLSClientConfig: rest.TLSClientConfig{CAData: certPEM},
		QPS:             -1,
	}
	return nil
}

// libraryVersion reports the Kubernetes release that the server's code comes
// from. Outside Kubernetes' own build, /version would say v0.0.0-master.
type libraryVersion struct {
	basecompatibility.EffectiveVersion
}

func (v libraryVersion) Info() *version.Info {
	info := v.EffectiveVersion.Info()
	info.GitVersion = fmt.Sprintf("v%s.%s.0+%s", info.Major, info.Minor, contextName)
	info.GitCommit = ""
	return info
}

func awaitReady(ctx context.Context, config *rest.Config) error {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	var last error
	err = wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		last = client.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("not ready: %w", errors.Join(err, last))
	}
	return nil
}
