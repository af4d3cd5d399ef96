// Package site serves a catalog over HTTP: discovery and OpenAPI for kubectl,
// and pages for people. It only ever reads.
package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
)

// defaultMemory bounds what a Site keeps, in bytes, unless it is told otherwise.
const defaultMemory = 128 << 20

// Options configure a Site.
type Options struct {
	// Catalog returns what to serve. It is asked for each request.
	Catalog func(context.Context) (catalog.Catalog, error)
	// Unread are further releases. Each is read when it is first asked for.
	Unread []catalog.Unread
	// Together serves all entries at the root, as is right for what one cluster
	// has. Otherwise the root serves the Catalog's only release.
	Together bool
	Memory   int
	// Warn is told why a request failed. Its client is told only that it did.
	Warn func(error)
}

// A Site is an http.Handler.
type Site struct {
	Options
	http.Handler
	cache *cache
	shelf *shelf
}

type handler func(http.ResponseWriter, *http.Request, *scope) error

// New returns a Site.
func New(opts Options) *Site {
	mux := http.NewServeMux()
	s := &Site{opts, mux, newCache(cmp.Or(opts.Memory, defaultMemory)), newShelf(opts.Unread)}
	const entry = "/exports/{export}/{release}/{channel}"
	for route, h := range map[string]handler{
		"/api":                               s.core,
		"/apis":                              s.groups,
		"/apis/{group}":                      s.group,
		"/apis/{group}/{version}":            s.resources,
		"/openapi/v3":                        s.documents,
		"/openapi/v3/apis/{group}/{version}": s.document,
	} {
		mux.Handle("GET "+route, s.handle(h))
		mux.Handle("GET "+entry+route, s.handle(h))
	}
	mux.Handle("GET /{$}", s.handle(s.index))
	for route, h := range map[string]handler{
		"/exports":                    s.index,
		"/exports/{export}":           s.export,
		"/exports/{export}/{release}": s.release,
		entry:                         s.candidate,
	} {
		mux.Handle("GET "+route, s.handle(h))
		mux.Handle("GET "+route+"/{$}", s.handle(h))
	}
	mux.Handle("GET /exports/{export}/diff", s.handle(s.diff))
	mux.Handle("GET /", s.handle(func(_ http.ResponseWriter, r *http.Request, in *scope) error {
		return missing("nothing is served at %q", r.URL.Path).offering("Exports", in.exportLinks())
	}))
	for _, name := range []string{"style.css", "site.js"} {
		mux.HandleFunc("GET /"+name, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "page/"+name) })
	}
	return s
}

func (s *Site) handle(h handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "+
			"img-src data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Vary", "Accept")
		in := &scope{}
		err := s.enter(r, in)
		if err == nil {
			err = h(w, r, in)
		}
		if err == nil || r.Context().Err() != nil {
			return
		}
		told, ok := errors.AsType[*requestError](err)
		if !ok {
			s.Warn(fmt.Errorf("serving %s: %w", r.URL.EscapedPath(), err))
			told = &requestError{Status: http.StatusInternalServerError, Message: "that could not be read or built; crdpm's log says why"}
		}
		told.send(w, r, in)
	})
}

// load returns the CRDs of entries, from memory if it can.
func (s *Site) load(ctx context.Context, entries ...*catalog.Entry) (all []bundle.CRD, _ error) {
	for _, e := range entries {
		key := "crds " + hashOf(catalog.Catalog{e}, func(*release.CRD) bool { return true })
		crds, err := cached(ctx, s.cache, key, func(ctx context.Context) (crds []bundle.CRD, size int, err error) {
			crds, err = e.Load(ctx)
			for _, c := range crds {
				size += len(c.JSON) + 3*c.Size() // Decoded, a schema takes a multiple of its encoding.
			}
			return crds, size, err
		})
		if err != nil {
			return nil, err
		}
		all = append(all, crds...)
	}
	return all, nil
}

// hashOf is the same for entries whose wanted CRDs have the same specs.
func hashOf(entries catalog.Catalog, wanted func(*release.CRD) bool) string {
	var hashes strings.Builder
	for _, e := range entries {
		for i := range e.CRDs {
			if wanted(&e.CRDs[i]) {
				hashes.WriteString(e.CRDs[i].SpecHash)
			}
		}
	}
	return digest.FromString(hashes.String()).Encoded()
}

// Serve answers on a listener until ctx ends.
func (s *Site) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler:        s,
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   buildTimeout + time.Minute,
		IdleTimeout:    time.Minute,
		MaxHeaderBytes: 64 << 10,
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Listen takes an address without a host for one on loopback.
func Listen(ctx context.Context, address string) (net.Listener, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	if strings.HasPrefix(address, ":") {
		address = "127.0.0.1" + address
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", address)
}
