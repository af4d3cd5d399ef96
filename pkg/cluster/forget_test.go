package cluster_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// It runs alone, since it weighs the heap.
func TestAnEngineForgetsDeletedCRDs(t *testing.T) {
	const size = 1 << 20
	w := newWorld(t, suite.KubeAPIServer(t))
	var crds []*testcrd.CRD
	for _, kind := range []string{"Gadget", "Wedge", "Widget"} {
		crd := w.simple(kind)
		crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Description = strings.Repeat("x", size)
		crds = append(crds, crd)
	}
	w.publish("v1.0.0", crds...)
	w.apply("version: v1.0.0, guard: false")

	engine := w.engine()
	heapAfterALook := func() int {
		must(engine.Status(w.Context(), cluster.Objects{}, w.export))
		runtime.GC()
		runtime.GC() // A sync.Pool lets go only at the second.
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before := heapAfterALook()
	w.kubectl("", "delete", "crd", "-l", cluster.ExportLabel+"="+w.export)
	if freed := before - heapAfterALook(); freed < 2*size {
		t.Errorf("three CRDs of %d bytes each are gone, and the engine let go of %d bytes", size, freed)
	}
	runtime.KeepAlive(engine)
	runtime.KeepAlive(crds)
}
