package sandbox

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
)

// A Registry is a running OCI registry. It speaks plain HTTP, asks for no
// credentials, and keeps everything in memory.
type Registry struct {
	// Addr is its host:port.
	Addr string

	server *http.Server
	served chan error
}

// StartRegistry starts an empty registry. Port zero means a free one.
func StartRegistry(port int) (*Registry, error) {
	listener, err := listen(port)
	if err != nil {
		return nil, fmt.Errorf("starting the registry: %w", err)
	}
	quiet := log.New(io.Discard, "", 0)
	r := &Registry{
		Addr:   listener.Addr().String(),
		server: &http.Server{Handler: registry.New(registry.Logger(quiet)), ErrorLog: quiet, ReadHeaderTimeout: time.Minute},
		served: make(chan error, 1),
	}
	go func() {
		defer close(r.served)
		if err := r.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			r.served <- err
		}
	}()
	return r, nil
}

// Stop closes the registry and its connections. A second call does nothing.
func (r *Registry) Stop() error {
	return errors.Join(r.server.Close(), <-r.served)
}
