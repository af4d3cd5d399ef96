package controller_test

import (
	"net/http"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/crdpm/crdpm/internal/test/testcrd"
)

// publishNewerFormat tags an index that only a later crdpm can read.
func (w *world) publishNewerFormat(version string) {
	host, _, _ := strings.Cut(strings.TrimPrefix(w.source.String(), "oci://"), "/")
	request := must(http.NewRequestWithContext(w.Context(), http.MethodPut, "http://"+host+"/v2/"+w.export+"/manifests/"+version,
		strings.NewReader(`{"schemaVersion": 2, "manifests": [], "annotations": {"dev.crdpm.format": "2"}}`)))
	request.Header.Set("Content-Type", ocispec.MediaTypeImageIndex)
	reply, err := http.DefaultClient.Do(request)
	if err != nil || reply.StatusCode != http.StatusCreated {
		w.Fatalf("tagging %s: %v, %v", version, reply, err)
	}
	reply.Body.Close()
}

func passesBadReleases(w *world) {
	w.publish("v1.0.0", w.widgets())
	w.publish("v1.1.0", w.widgets("size"))
	w.publish("v2.0.0", w.widgets("size", "colour"))
	w.publishNewerFormat("v0.9.0")
	w.publishNewerFormat("v1.2.0")
	w.publishNewerFormat("v9.0.0")
	w.extend("guard: false, version: v1.0.0")
	w.awaitExtension("v1.0.0 Ready=True Installed")
	w.extend("guard: false, version: v1.1.0")
	w.awaitExtension("v1.1.0 Ready=True Installed")

	w.extend("guard: false, version: v2.0.0")
	w.awaitExtension("may declare conversions that are due on the way to v2.0.0")
	w.extend("guard: false, upgradePolicy: Latest")
	w.awaitExtension("v9.0.0: it is in format")
	w.awaitExtension("v1.1.0 Ready=False Reconciling=True SourceUnavailable")

	// What is installed is still repaired.
	w.kubectl(testcrd.Manifest(w, w.widgets()), "apply", "--server-side", "--force-conflicts", "-f", "-")
	w.awaitCRD("size", "{.spec}")
}
