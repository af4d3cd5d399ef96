package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// TestAFaultOfADependent has a run be about base, which the installed release of mesh holds below v2.
func TestAFaultOfADependent(t *testing.T) {
	tests := map[string]func(*world){}
	for name, c := range map[string]struct {
		spec  string
		cause func(mesh *world)
		told  string
		// reaches is v1.0.0 where nothing tells any longer what mesh requires.
		reaches string
	}{
		"an unknown feature gate":      {"featureGates: {Unknown: false}", func(*world) {}, "spec.featureGates", "v1.1.0"},
		"a conversion of no known CRD": {"conversions: [{crd: a.b.c, from: v1, to: v2}]", func(*world) {}, "no release ships", "v1.1.0"},
		"a CRD that is being deleted": {"upgradePolicy: Latest", func(mesh *world) {
			mesh.kubectl("", "patch", "crd", mesh.name("Widget"), "--type=merge", `-p={"metadata":{"finalizers":["example.com/wait"]}}`)
			mesh.kubectl("", "delete", "crd", mesh.name("Widget"), "--wait=false")
		}, "is being deleted", "v1.1.0"},
		"a source that cannot be read": {"", func(mesh *world) {
			dir := mesh.TempDir()
			must(0, os.WriteFile(filepath.Join(dir, "file"), nil, 0o600))
			mesh.source = must(registry.ParseReference("oci-layout:" + filepath.Join(dir, "file")))
		}, "oci-layout:", "v1.0.0"},
		"a tag that has moved": {"", func(mesh *world) {
			mesh.source = must(registry.ParseReference("oci-layout:" + mesh.TempDir()))
			mesh.terms = release.Terms{}
			mesh.publish("v1.0.0", mesh.simple("Widget"))
		}, "has moved", "v1.0.0"},
	} {
		tests[name] = func(base *world) {
			mesh := newWorld(base.TB, base.server)
			for _, version := range []string{"v1.0.0", "v1.1.0", "v2.0.0"} {
				base.publish(version, base.simple("Widget"))
			}
			mesh.terms.Requires = []release.Need{{Export: base.export, Constraint: must(release.ParseConstraint("<2"))}}
			mesh.publish("v1.0.0", mesh.simple("Widget"))
			run := func(focus *world, baseSpec, meshSpec string) (*cluster.Plan, error) {
				objects := base.objects(baseSpec)
				objects.Extensions = append(objects.Extensions, mesh.objects(meshSpec).Extensions...)
				objects.Extensions[1].Status.ObservedGeneration, objects.Extensions[1].Status.Requires = 1, []string{base.export}
				objects.Focus = []string{focus.export}
				return base.run(base.Context(), objects, func(*cluster.Plan) {})
			}
			must(run(mesh, "", "version: v1.0.0"))
			c.cause(mesh)

			_, err := run(mesh, "", c.spec)
			base.wantText(fmt.Sprint(err), c.told)
			plan, err := run(base, "upgradePolicy: Latest", c.spec)
			if err != nil {
				base.Fatal(err)
			}
			want(base, "the answer", fmt.Sprint(plan.OK(), plan.Exports()), "true ["+base.export+"]")
			base.wantText(fmt.Sprint(plan.Passive), c.told)
			base.wantAt(c.reaches, "Widget")
		}
	}
	onOneServer(t, tests)
}
