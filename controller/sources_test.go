package controller_test

import (
	"fmt"
	"os"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

func repairsThroughOutage(w *world) {
	w.publish("v1.0.0", w.widgets("size"))
	w.publish("v1.1.0", w.widgets("size", "colour"))
	w.extend("guard: false")
	w.require("default", "")
	w.awaitExtension("v1.0.0 Ready=True Installed")

	w.registryDown.Store(true)
	w.require(w.export, "minVersion: v1.1.0")
	w.kubectl(testcrd.Manifest(w, w.widgets()), "apply", "--server-side", "--force-conflicts", "-f", "-")
	w.awaitCRD("size", "{.spec}")
	w.awaitExtension("v1.0.0 Ready=False Reconciling=True SourceUnavailable")
	w.awaitRequirement("default", "Ready=True Satisfied")
}

func usesSecrets(w *world) {
	host, caFile := testenv.PrivateDistribution(w, "ci", "second")
	config := func(password string) string {
		return fmt.Sprintf(`{"auths":{%q:{"username":"ci","password":%q}}}`, host, password)
	}
	w.source = must(registry.ParseReference("oci://" + host + "/" + w.export))
	publisher := &registry.Client{Access: registry.Access{CA: must(os.ReadFile(caFile)), DockerConfig: []byte(config("second"))}}
	must(publisher.Publish(w.Context(), w.source, &registry.Draft{Export: w.export, Version: release.NewVersion(1, 0, 0),
		Channels: map[release.Channel]*bundle.Bundle{release.Standard: testcrd.Bundle(w, w.widgets())}}, registry.PublishOptions{}))
	rotate := func(password string) {
		w.kubectl(w.kubectl("", "create", "secret", "generic", w.export, "--dry-run=client", "-o=yaml",
			"--from-file=ca.crt="+caFile, "--from-literal=.dockerconfigjson="+config(password)), "apply", "-n=crdpm-system", "-f-")
	}

	w.extend("version: v1.0.0")
	w.awaitExtension("spec.registry.caSecretRef")
	w.extend(fmt.Sprintf("version: v1.0.0, registry: {pullSecretRef: {name: %s}, caSecretRef: {name: %[1]s}}", w.export))
	w.awaitExtension("not found")
	rotate("first")
	w.awaitExtension("401")
	rotate("second")
	w.awaitExtension("v1.0.0 Ready=True Installed")
}
