// Package webhook is the conversion webhook that keeps old API versions served:
// how it is reached, how it answers, its certificates, and the admission policy
// that lets it trust what it kept.
package webhook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"sync"
	"sync/atomic"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/lru"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/schema"
)

const (
	maxBody = 64 << 20
	// maxHubs is well above the CRDs that a cluster serves this way, so that those from before a change stay too.
	maxHubs = 512
)

type definition = apiextensionsv1.CustomResourceDefinition

// A Handler answers ConversionReviews. It needs nothing but the CRDs, unless an object is too large to convert whole.
type Handler struct {
	*http.ServeMux
	// Objects reads such an object as it is stored. If it is nil, none is found.
	Objects dynamic.Interface

	read func(ctx context.Context, name string) (*definition, error)
	hubs *lru.Cache
	// reading lets one request at a time read a CRD, since anyone who reaches the port can ask for one.
	reading sync.Mutex
	// stored holds the digests of objects that were too large, and were found stored.
	stored *lru.Cache
	gets   atomic.Int32
}

// NewHandler returns one that calls read for a path that it does not know yet.
func NewHandler(read func(ctx context.Context, name string) (*definition, error)) *Handler {
	h := &Handler{ServeMux: http.NewServeMux(), read: read, hubs: lru.New(maxHubs), stored: lru.New(maxStored)}
	h.Handle("POST "+probePath+"{token}", reviewer(echo))
	h.Handle("POST /convert/{crd}/{hub}/{hash}", reviewer(h.convert))
	h.Handle("POST /convert/{crd}/{hub}/{hash}/{storage}", reviewer(h.convert))
	return h
}

// Learn compiles a CRD, so that requests to its path are answered by it even after it has changed.
func (h *Handler) Learn(def *definition) (*convert.Hub, error) {
	route, ok := RouteOf(def)
	if !ok {
		return nil, fmt.Errorf("CRD %s does not convert through crdpm", def.Name)
	}
	hub, err := convert.NewHub(def, route.Hub)
	if err != nil {
		return nil, fmt.Errorf("CRD %s: %w", def.Name, err)
	}
	h.hubs.Add(route.settled(), hub)
	return hub, nil
}

// hub falls back on the CRD as it is now, if the route is one from before this replica's time.
func (h *Handler) hub(ctx context.Context, route Route) (*convert.Hub, error) {
	hub, known := h.hubs.Get(route)
	if !known {
		h.reading.Lock()
		defer h.reading.Unlock()
		hub, known = h.hubs.Get(route)
	}
	if known {
		return hub.(*convert.Hub), nil
	}
	def, err := h.read(ctx, route.CRD)
	if err != nil {
		return nil, err
	}
	current, _ := RouteOf(def)
	if hub, known := h.hubs.Get(current.settled()); known {
		return hub.(*convert.Hub), nil
	}
	return h.Learn(def)
}

// A review is a ConversionReview whose objects are decoded along with it.
type review struct {
	metav1.TypeMeta `json:",inline"`
	Request         *request  `json:"request,omitempty"`
	Response        *response `json:"response,omitempty"`
}

type request struct {
	UID               types.UID       `json:"uid"`
	DesiredAPIVersion string          `json:"desiredAPIVersion"`
	Objects           []schema.Object `json:"objects"`
}

type response struct {
	UID              types.UID       `json:"uid"`
	ConvertedObjects []schema.Object `json:"convertedObjects"`
	Result           metav1.Status   `json:"result"`
}

// A reviewer replaces each object of a request by its conversion.
type reviewer func(*http.Request, *request) error

func (convert reviewer) ServeHTTP(reply http.ResponseWriter, r *http.Request) {
	var asked review
	body, err := io.ReadAll(http.MaxBytesReader(reply, r.Body, maxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(reply, "a ConversionReview may have at most 64 MiB: list in pages", http.StatusRequestEntityTooLarge)
		return
	} else if err != nil || utiljson.Unmarshal(body, &asked) != nil || asked.Request == nil {
		http.Error(reply, "this is no ConversionReview", http.StatusBadRequest)
		return
	}
	answer := &response{
		UID:              asked.Request.UID,
		ConvertedObjects: asked.Request.Objects,
		Result:           metav1.Status{Status: metav1.StatusSuccess},
	}
	if err := convert(r, asked.Request); err != nil {
		answer.ConvertedObjects = nil
		answer.Result = metav1.Status{Status: metav1.StatusFailure, Message: err.Error()}
	}
	reply.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(reply).Encode(review{TypeMeta: asked.TypeMeta, Response: answer}) // It fails only if the caller has left.
}

func (h *Handler) convert(r *http.Request, asked *request) error {
	route := Route{CRD: r.PathValue("crd"), Hub: r.PathValue("hub"), Hash: r.PathValue("hash")}
	route.Storage = cmp.Or(r.PathValue("storage"), route.Hub)
	hub, err := h.hub(r.Context(), route.settled())
	if err != nil {
		return err
	}
	intoStorage := path.Base(asked.DesiredAPIVersion) == route.Storage
	for i, obj := range asked.Objects {
		asked.Objects[i], err = hub.Convert(obj, asked.DesiredAPIVersion)
		if err == nil && intoStorage && convert.IsPartial(asked.Objects[i]) {
			asked.Objects[i], err = h.forStorage(r.Context(), hub, route, obj, asked.Objects[i])
		}
		if err := cmp.Or(err, r.Context().Err()); err != nil {
			return fmt.Errorf("converting %s: %w", schema.NameOf(obj), err)
		}
	}
	return nil
}
