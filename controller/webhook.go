package controller

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/crdpm/crdpm/internal/convert/webhook"
)

const (
	defaultOverlap = 5 * time.Minute
	// reviewTimeout is how long an API server waits for a conversion.
	reviewTimeout = 30 * time.Second
	// lameDuck is how long a Service may still send requests to a pod that is told to end.
	lameDuck = 5 * time.Second
)

type definition = apiextensionsv1.CustomResourceDefinition

// A converter is the conversion webhook of one replica.
type converter struct {
	endpoint     webhook.Endpoint
	certificates *webhook.Certificates
	handler      *webhook.Handler
	prober       *webhook.Prober
	binder       *webhook.Binder
	crds         apiextensionsclient.CustomResourceDefinitionInterface
	server       *http.Server
	linger       time.Duration
}

// startConverter returns nil if the options ask for none, and else one that answers.
func startConverter(ctx context.Context, cfg *rest.Config, opts Options) (_ *converter, err error) {
	if opts.WebhookURL == "" && opts.WebhookAddress == "" {
		return nil, nil
	}
	namespace := cmp.Or(opts.Namespace, DefaultNamespace)
	c := &converter{endpoint: webhook.ServiceEndpoint(namespace, name), linger: lameDuck}
	if opts.WebhookURL != "" {
		if c.endpoint, err = webhook.ParseEndpoint(opts.WebhookURL); err != nil {
			return nil, err
		}
		c.linger = 0
	}
	cfg = rest.CopyConfig(cfg)
	cfg.QPS, cfg.Timeout, cfg.WarningHandler = -1, reviewTimeout, rest.NoWarnings{}
	core, err := corev1client.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	extensions, err := apiextensionsclient.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	objects, err := dynamic.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	admission, err := admissionclient.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	c.crds = extensions.CustomResourceDefinitions()
	c.handler = webhook.NewHandler(c.read)
	c.handler.Objects = objects
	c.prober = &webhook.Prober{CRDs: c.crds, Objects: objects}
	c.binder = &webhook.Binder{Client: admission}
	c.certificates = &webhook.Certificates{
		Secrets: core.Secrets(namespace),
		Host:    c.endpoint.Host,
		Overlap: cmp.Or(opts.overlap, defaultOverlap),
	}
	// Until the CRDs are read, none is known to trust a successor.
	if err := c.certificates.Sync(ctx, time.Now(), func([]byte) bool { return false }); err != nil {
		return nil, err
	}
	return c, c.serve(cmp.Or(opts.WebhookAddress, c.endpoint.Address()), opts.Logger)
}

func (c *converter) serve(address string, logger logr.Logger) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("serving the conversion webhook: %w", err)
	}
	if c.endpoint.Port == "0" {
		_, c.endpoint.Port, _ = net.SplitHostPort(listener.Addr().String())
	}
	c.server = &http.Server{
		Handler: c.handler, TLSConfig: &tls.Config{GetCertificate: c.certificates.Get},
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: reviewTimeout, WriteTimeout: reviewTimeout, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(logr.ToSlogHandler(logger), slog.LevelInfo),
	}
	go func() {
		if err := c.server.ServeTLS(listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
			logger.Error(err, "Serving the conversion webhook")
		}
	}()
	return nil
}

// stop lets the requests in flight end.
func (c *converter) stop() {
	time.Sleep(c.linger)
	ctx, cancel := context.WithTimeout(context.Background(), lameDuck)
	defer cancel()
	if c.server.Shutdown(ctx) != nil {
		c.server.Close()
	}
}

func (c *converter) read(ctx context.Context, crd string) (*definition, error) {
	return c.crds.Get(ctx, crd, metav1.GetOptions{})
}

// clientConfig is the engine's [cluster.Webhook]. The converter may be nil.
func (c *converter) clientConfig(ctx context.Context, def *definition) (*apiextensionsv1.WebhookClientConfig, error) {
	if c == nil {
		return nil, errors.New("serveOld needs one, and this controller serves none: start it with --webhook-url https://HOST:PORT, or deploy it with `crdpm install`")
	}
	bundle := c.certificates.Bundle()
	if err := c.prober.Prove(ctx, c.endpoint, bundle); err != nil {
		return nil, adviseInstall(err)
	}
	// This comes before the plan's scan, so that no annotation is made by hand after it.
	if err := c.binder.Bind(ctx, def.Name); err != nil {
		return nil, adviseInstall(err)
	}
	return c.endpoint.ClientConfig(webhook.NewRoute(def), bundle), nil
}

// adviseInstall says where the rights come from that the webhook needs.
func adviseInstall(err error) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("%w; run `crdpm install` to bring the controller's role up to date", err)
	}
	return err
}
