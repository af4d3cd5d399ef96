package cluster_test

import (
	"errors"
	"testing"

	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/test/testcrd"
)

func TestAPatchOfWhatAnotherWriterRemovedIsStale(t *testing.T) {
	t.Parallel()
	w := newWorld(t, suite.KubeAPIServer(t))
	w.byHand(w.crd("Widget", testcrd.Version("v1"), testcrd.Version("v2")))
	client := must(kube.New(w.server.Config, nil))
	checked := must(client.CRD(t.Context(), w.name("Widget")))

	_, err := client.Patch(t.Context(), checked, kube.Set("/spec/versions/2/served", false))
	want(w, "a bad patch of the same CRD is stale", errors.Is(err, live.ErrStale), "false")
	w.byHand(w.simple("Widget"))
	_, err = client.Patch(t.Context(), checked, kube.Set("/spec/versions/1/served", false))
	want(w, "a patch of the version that is gone is stale", errors.Is(err, live.ErrStale), "true")
}
