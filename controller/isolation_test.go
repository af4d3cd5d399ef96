package controller_test

import "github.com/crdpm/crdpm/pkg/release"

func isolatesDependent(mesh *world) {
	base := newWorld(mesh.T, mesh.server)
	for _, version := range []string{"v1.0.0", "v1.1.0", "v2.0.0"} {
		base.publish(version, base.widgets())
	}
	needs := release.Terms{Requires: []release.Need{{Export: base.export, Constraint: must(release.ParseConstraint("<2"))}}}
	mesh.publishWith(needs, "v1.0.0", mesh.widgets())
	base.extend("")
	mesh.extend("version: v1.0.0")
	mesh.awaitExtension("v1.0.0 Ready=True Installed")

	mesh.extend("version: v1.0.0, featureGates: {Unknown: false}")
	mesh.awaitExtension("v1.0.0 Ready=False Stalled=True InvalidSpec")
	// It moves, though only as far as what is installed of the other allows.
	base.extend("upgradePolicy: Latest")
	base.awaitExtension("v1.1.0 Ready=True Installed")
	mesh.awaitExtension("v1.0.0 Ready=False Stalled=True InvalidSpec")
}

const guarded = `guarded={.status.conditions[?(@.type=="Guarded")].status}.`

func tellsBrokenGlass(w *world) {
	other := newWorld(w.T, w.server)
	for _, w := range []*world{w, other} {
		w.publish("v1.0.0", w.widgets())
	}
	w.extend("version: v1.0.0")
	w.awaitExtension("v1.0.0 Ready=True Installed")

	w.kubectl("", "annotate", "crd", "widgets."+w.group, "crdpm.dev/break-glass=true")
	w.awaitStatus("guarded=False.", guarded)
	other.extend("version: v1.0.0")
	other.awaitExtension("v1.0.0 Ready=True Installed") // It has no condition but those.
	w.kubectl("", "annotate", "crd", "widgets."+w.group, "crdpm.dev/break-glass-")
	w.awaitStatus("guarded=.", guarded)
}
