package site

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
)

const document = "/openapi/v3/apis/example.com/v1"

func widgets(t *testing.T, minor uint64, fields ...string) *catalog.Entry {
	crds := testcrd.Bundle(t, testcrd.New("example.com", "Widget", testcrd.Version("v1", fields...))).CRDs
	return catalog.Loaded("widgets", release.ID{Version: release.NewVersion(1, minor, 0), Channel: release.Standard}, release.Terms{}, crds)
}

func siteOf(memory int, entries ...*catalog.Entry) *Site {
	return New(Options{Catalog: func(context.Context) (catalog.Catalog, error) { return entries, nil }, Memory: memory, Warn: func(error) {}})
}

func get(s *Site, path, etag string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	request.Header.Set("If-None-Match", etag)
	s.ServeHTTP(reply, request)
	return reply
}

// With no room to keep anything, each build loads the CRDs anew.
func TestAHundredRequestsBuildOnce(t *testing.T) {
	e := widgets(t, 0, "size")
	synctest.Test(t, func(t *testing.T) {
		var (
			loads    atomic.Int32
			requests sync.WaitGroup
		)
		load, allAsked := e.Load, make(chan struct{})
		e.Load = func(ctx context.Context) ([]bundle.CRD, error) {
			loads.Add(1)
			<-allAsked
			return load(ctx)
		}
		s := siteOf(1, e)
		for range 100 {
			requests.Go(func() {
				if reply := get(s, document, ""); !strings.Contains(reply.Body.String(), `"size"`) {
					t.Errorf("status %d", reply.Code)
				}
			})
		}
		synctest.Wait()
		close(allAsked)
		requests.Wait()
		if loads.Load() != 1 {
			t.Errorf("built %d times", loads.Load())
		}
	})
}

func TestRoutes(t *testing.T) {
	flaky, same := widgets(t, 0, "size"), widgets(t, 1, "size")
	load := flaky.Load
	flaky.Load = func(context.Context) ([]bundle.CRD, error) {
		flaky.Load = load
		return nil, errors.New("the registry is down")
	}
	same.Load = nil // Its specs are those of the first, so all that it needs is kept.
	s := siteOf(0, flaky, same)
	if code := get(s, flaky.Path()+document, "").Code; code != http.StatusInternalServerError {
		t.Errorf("a failed build gives %d", code)
	}
	etag := get(s, flaky.Path()+document, "").Header().Get("ETag")
	for path, want := range map[string]int{
		same.Path() + document:                        http.StatusNotModified,
		same.Path() + "/apis/example.com":             http.StatusOK,
		same.Path() + "/apis/example.com/v2":          http.StatusNotFound,
		document:                                      http.StatusNotFound,
		"/exports/widgets/v1.0.0/experimental/apis":   http.StatusNotFound,
		"/exports/gadgets/v1.0.0/standard/openapi/v3": http.StatusNotFound,
		"/exports/widgets/diff?from=..&to=v1.0.0":     http.StatusNotFound,
	} {
		if reply := get(s, path, etag); reply.Code != want {
			t.Errorf("%s gives %d, want %d: %s", path, reply.Code, want, reply.Body)
		}
	}
}

func TestAChangeLeadsToTheAPIVersionThatHadTheField(t *testing.T) {
	entry := func(minor uint64, apiVersion, field string) *catalog.Entry {
		crds := testcrd.Bundle(t, testcrd.New("example.com", "Widget", testcrd.Version(apiVersion, field))).CRDs
		return catalog.Loaded("widgets", release.ID{Version: release.NewVersion(1, minor, 0), Channel: release.Standard}, release.Terms{}, crds)
	}
	page := get(siteOf(0, entry(0, "v1alpha1", "size"), entry(1, "v1", "scale")), "/exports/widgets/diff", "").Body.String()
	if !strings.Contains(page, "/v1.0.0/standard?kind=widgets.example.com&amp;version=v1alpha1&amp;field=.spec.size") {
		t.Error(page)
	}
}

func TestParagraphsLoseOnlyTheBreaksOfFolding(t *testing.T) {
	const line = "A line that its author has broken only because it grew long"
	got := paragraphs(line + "\ngoes on.\n\n\n" + line + ":\n* one\n* two\n\n\tkey:\n\t  value")
	if want := []string{line + " goes on.", line + ":\n* one\n* two", "\tkey:\n\t  value"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// BenchmarkPages serves the largest schemas of the corpus, once they are in memory.
func BenchmarkPages(b *testing.B) {
	content, err := bundle.Load(nil, testenv.Shared(b, "corpus", "prometheus-operator", "v0.93.0", "standard"))
	if err != nil {
		b.Fatal(err)
	}
	e := catalog.Loaded("monitoring", release.ID{Version: release.NewVersion(0, 93, 0), Channel: release.Standard}, release.Terms{}, content.CRDs)
	s := siteOf(0, e)
	for name, query := range map[string]string{"kind": "?kind=prometheus", "search": "?q=tls"} {
		b.Run(name, func(b *testing.B) {
			first := get(s, e.Path()+query, "")
			if first.Code != http.StatusOK {
				b.Fatal(first.Body)
			}
			for b.Loop() {
				get(s, e.Path()+query, "")
			}
			b.ReportMetric(float64(first.Body.Len()), "page-bytes")
		})
	}
}

func TestMemoDropsWhatWasUsedLeastRecently(t *testing.T) {
	m, built := newCache(250), ""
	for _, key := range []string{"a", "b", "a", "c", "a", "b"} {
		if _, err := cached(t.Context(), m, key, func(context.Context) (string, int, error) { built += key; return key, 100, nil }); err != nil {
			t.Fatal(err)
		}
	}
	if built != "abcb" {
		t.Errorf("built %s", built)
	}
}
