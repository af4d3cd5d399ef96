package controller_test

import (
	"strings"

	"github.com/crdpm/crdpm/internal/test/testsign"
)

func verifiesSignatures(w *world) {
	ours, theirs := testsign.NewKey(w), testsign.NewKey(w)
	w.publish("v1.0.0", w.widgets())
	const eager = "interval: 1s, upgradePolicy: Latest, "
	w.extend(eager + ours.Verify())
	w.awaitExtension("Ready=False Stalled=True Held")
	w.server.Await(w, "Unverified: it is not signed", "get", "crdextension", w.export, "-o=jsonpath={.status.findings[0].type}: {.status.findings[0].message}")

	ours.Sign(w.source, "v1.0.0", testsign.Tag)
	w.awaitExtension("v1.0.0 Ready=True Installed")

	w.publish("v1.1.0", w.widgets("size"))
	theirs.Sign(w.source, "v1.1.0", testsign.Bundle)
	w.awaitExtension("v1.0.0 Ready=True Installed: v1.0.0 (standard) is installed\nv1.1.0 (standard) is blocked: its signature does not verify")

	w.extend(eager + theirs.Verify())
	w.awaitExtension("v1.1.0 Ready=True Installed")
	w.extend(eager + ours.Verify())
	w.awaitExtension("v1.1.0 Ready=True Installed: v1.1.0 (standard) is installed, but has no signature")

	w.extend("verify: {publicKeys: [cosign.pub]}")
	w.awaitExtension("InvalidSpec")
	if out, err := w.server.Kubectl(w, "", "patch", "crdextension", w.export, "--type=merge", `-p={"spec":{"verify":{"publicKeys":null}}}`); !strings.Contains(out, "give publicKeys or keyless") {
		w.Errorf("an empty verify: %v\n%s", err, out)
	}
}
