package controller_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/crdpm/crdpm/controller"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// It has a server of its own, since the role for policies is granted for every export at once.
func TestGates(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newSite(t))
	w.server.run(t, controller.Options{})
	channels := map[release.Channel]*bundle.Bundle{release.Standard: testcrd.Bundle(w, w.widgets()), release.Experimental: testcrd.Bundle(w, w.widgets("retry"))}
	must(new(registry.Client).Publish(w.Context(), w.source, &registry.Draft{Export: w.export, Version: release.NewVersion(1, 0, 0), Channels: channels}, registry.PublishOptions{}))
	widget := func(name, retry string) string {
		return fmt.Sprintf("apiVersion: %s/v1\nkind: Widget\nmetadata: {name: %s}\nspec: {retry: %s}", w.group, name, retry)
	}
	const (
		spec  = "version: v1.0.0, channel: experimental, interval: 2s, featureGates: {Experimental: %t}"
		needs = "resources: [{kind: Widget, fields: [.spec.retry]}]"
		gates = "{.status.featureGates.standardIsFree} {.status.featureGates.gates[0].open} {.status.featureGates.gates[0].objects[*]}."
	)
	w.extend(fmt.Sprintf(spec, true))
	w.require("default", needs)
	w.awaitRequirement("default", "Ready=True")
	w.kubectl(widget("old", "once"), "apply", "-f-")
	w.extend(fmt.Sprintf(spec, false))
	w.awaitExtension("default/" + w.export + " needs Widget with .spec.retry, which a closed feature gate denies: Experimental")

	w.kubectl("", "delete", "apirequirement", w.export)
	w.grantWhatIsAsked()
	w.awaitStatus("false false Widget default/old.", gates)
	file := filepath.Join(w.TempDir(), "widget.yaml")
	must(0, os.WriteFile(file, []byte(widget("new", "once")), 0o600))
	w.server.Await(w, ".spec.retry cannot be newly used", "create", "--dry-run=server", "-f", file)
	w.kubectl(widget("old", "twice"), "apply", "-f-")

	w.require("default", needs)
	w.awaitRequirement("default", "a closed feature gate denies: Experimental")
	w.registryDown.Store(true)
	w.awaitExtension("SourceUnavailable")
	w.awaitRequirement("default", "Ready=False")
	w.registryDown.Store(false)

	w.kubectl("", "delete", "widgets."+w.group, "old")
	w.awaitStatus("true false .", gates)
	w.extend("channel: standard, featureGates: {Experimental: false}")
	w.awaitExtension("Ready=True Installed: v1.0.0 (standard)")
	w.awaitStatus("gates=.", "gates={.status.featureGates}.")

	convertsBehindGates(newWorld(t, w.server))

	// The default role is enough to see that the guard is gone.
	w.kubectl("", "delete", "clusterrolebinding/crdpm:policies", "validatingadmissionpolicybinding/crdpm-guard")
	w.extend("interval: 1s")
	w.awaitStatus("guarded=False.", guarded)
}
