package members

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdpm/crdpm/controller/internal/mirror"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// renew bounds for how long a member can hang unnoticed.
const renew = time.Minute

// A link is the connection to one member.
type link struct {
	kubeconfig string
	// fault is why the kubeconfig is of no use. The fields after stop are then unset.
	fault error
	stop  context.CancelFunc

	client     client.Client
	censor     *strings.Replacer
	extensions *mirror.Mirror[*v1alpha1.CrdExtension, *extension]
	ended      <-chan struct{}

	mu sync.Mutex
	// writes are by export.
	writes map[string]*write
}

func connect(ctx context.Context, kubeconfig string, changed func(export string)) *link {
	l := &link{kubeconfig: kubeconfig, writes: map[string]*write{}}
	ctx, l.stop = context.WithCancel(ctx)
	config, err := parse(kubeconfig)
	if err != nil {
		l.fault = err
		return l
	}
	l.censor = censor(config)
	if config.Proxy == nil {
		config.Proxy = http.ProxyFromEnvironment // It is the default, but once set keeps the transport out of a cache that the process shares.
	}
	c, transport, err := Dial(config)
	if err != nil {
		l.fault = errors.New("its kubeconfig has a certificate or a key that cannot be used")
		return l
	}
	l.client, l.ended = c, ctx.Done()
	l.extensions = &mirror.Mirror[*v1alpha1.CrdExtension, *extension]{
		Client: c, List: &v1alpha1.CrdExtensionList{}, Renew: renew, Keep: l.keep, Changed: changed,
	}
	go func() {
		defer utilnet.CloseIdleConnectionsFor(transport)
		l.extensions.Run(ctx)
	}()
	return l
}

// Dial returns a client for the kinds that a hub deals in. It needs no discovery, so making it takes no request.
func Dial(config *rest.Config) (client.WithWatch, http.RoundTripper, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.UserAgent, config.WarningHandlerWithContext = -1, "crdpm", rest.NoWarnings{}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, nil, err
	}
	options := knownKinds()
	// The transport would hand the credentials to any host that it is sent on to.
	options.HTTPClient = &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	c, err := client.NewWithWatch(config, options)
	return c, transport, err
}

var knownKinds = sync.OnceValue(func() client.Options {
	scheme, mapper := runtime.NewScheme(), meta.NewDefaultRESTMapper(nil)
	utilruntime.Must(errors.Join(v1alpha1.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme), corev1.AddToScheme(scheme)))
	mapper.Add(v1alpha1.GroupVersion.WithKind(kinds.CrdExtension), meta.RESTScopeRoot)
	mapper.Add(v1alpha1.GroupVersion.WithKind(kinds.APIDeployment), meta.RESTScopeRoot)
	mapper.Add(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"), meta.RESTScopeRoot)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Secret"), meta.RESTScopeNamespace)
	return client.Options{Scheme: scheme, Mapper: mapper}
})
