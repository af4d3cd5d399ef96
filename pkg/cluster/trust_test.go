package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/internal/test/testsign"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

func TestVerify(t *testing.T) {
	onOneServer(t, map[string]func(*world){
		"passes over what is not signed":     passesOverUnsigned,
		"believes only signed terms":         believesOnlySignedTerms,
		"identifies only by signed releases": identifiesOnlyBySigned,
		"keeps what is installed":            keepsUnsignedInstalled,
		"holds with nothing signed":          holdsWithNothingSigned,
		"repairs from cached signatures":     repairsFromCachedSignatures,
	})
}

func (w *world) sign(key *testsign.Key, versions ...string) {
	for _, version := range versions {
		key.Sign(w.source, version, testsign.Bundle)
	}
}

func unverifiedIn(plan *cluster.Plan) (versions []string) {
	for _, f := range plan.Findings {
		versions = append(versions, fmt.Sprint(f.Type, " ", f.Version, " ", f.Blocking))
	}
	return versions
}

func passesOverUnsigned(w *world) {
	ours, theirs := testsign.NewKey(w), testsign.NewKey(w)
	w.publish("v1.0.0", w.simple("Widget"))
	w.publish("v1.1.0", w.simple("Widget", "size"))
	w.publish("v1.2.0", w.simple("Widget", "size", "colour"))
	w.sign(ours, "v1.1.0")
	w.sign(theirs, "v1.2.0")

	plan := w.apply(ours.Verify(), "")
	w.wantAt("v1.1.0", "Widget")
	want(w, "findings", unverifiedIn(plan), "[Unverified v1.0.0 true]")
	w.wantText(plan.Findings[0].Message, "it is not signed")
	w.wantText(plan.Findings[0].Message, "cosign sign")
	want(w, "findings where nobody loses", unverifiedIn(w.apply(ours.Verify(), "")), "[]")

	const colour = "resources: [{kind: Widget, fields: [.spec.colour]}]"
	plan = w.apply(ours.Verify(), colour)
	want(w, "findings", unverifiedIn(plan), "[Unverified v1.2.0 true]")
	w.wantText(plan.Unsatisfied[0].Message, "v1.2.0 (standard) cannot be installed: its signature does not verify: it is not by a key that spec.verify lists")
	w.wantText(fmt.Sprint(must(plan.Why(w.export)).Reasons), "its signature does not verify")
	want(w, "writes", w.writes.Load(), "0")

	w.sign(ours, "v1.2.0")
	want(w, "OK once it is signed", w.apply(ours.Verify(), colour).OK(), "true")
	w.wantAt("v1.2.0", "Widget")
}

func believesOnlySignedTerms(w *world) {
	key := testsign.NewKey(w)
	retract := func(version string) []release.Retraction {
		return []release.Retraction{{Version: must(release.ParseVersion(version))}}
	}
	w.publish("v1.0.0", w.simple("Widget"))
	w.publish("v1.1.0", w.simple("Widget"))
	w.terms = release.Terms{Retracts: retract("v1.0.0")}
	w.publish("v1.2.0", w.simple("Widget"))
	w.terms = release.Terms{Retracts: retract("v1.1.0"), Requires: []release.Need{{Export: "other"}}}
	w.publish("v1.3.0", w.simple("Widget"))
	w.sign(key, "v1.0.0", "v1.1.0", "v1.2.0")

	plan := w.apply(key.Verify(), "")
	w.wantAt("v1.1.0", "Widget")
	want(w, "requires", plan.Status.Exports[0].Requires, "[]")
}

func identifiesOnlyBySigned(w *world) {
	key := testsign.NewKey(w)
	w.publish("v1.0.0", w.simple("Widget"))
	w.sign(key, "v1.0.0")
	w.apply(key.Verify(), "")

	// Believed, it would raise the floor by its spec and by its annotation, and have a stranger's CRD adopted.
	drifted := w.simple("Widget", "size")
	drifted.Annotations = map[string]string{"example.com/version": "v9.0.0"}
	w.terms = release.Terms{VersionAnnotation: "example.com/version"}
	w.publish("v2.0.0", w.simple("Widget", "size"), w.simple("Gadget"))
	w.byHand(w.simple("Gadget"))
	w.kubectl(testcrd.Manifest(w, drifted), "apply", "--server-side", "--force-conflicts", "-f", "-")

	plan := w.apply(key.Verify()+", adopt: true", "")
	want(w, "steps", stepsOf(plan), "[Update widgets v1.0.0]")
	want(w, "the stranger's labels", w.live("Gadget").Labels, "map[]")
}

func keepsUnsignedInstalled(w *world) {
	key := testsign.NewKey(w)
	w.publish("v1.0.0", w.simple("Widget"), w.simple("Gadget"))
	w.publish("v1.1.0", w.simple("Widget", "size"), w.simple("Gadget"))
	w.sign(key, "v1.1.0")
	w.apply("", "")
	w.kubectl("", "delete", "crd", w.name("Gadget"))

	plan := w.apply(key.Verify(), "resources: [{kind: Widget}]")
	want(w, "OK", plan.OK(), "true")
	want(w, "writes", w.writes.Load(), "0")
	want(w, "findings", unverifiedIn(plan), "[Unverified v1.0.0 false]")
	w.wantText(plan.Selected[0].AsInstalled(), "v1.0.0 (standard) is installed, but has no signature")

	w.apply(key.Verify(), "minVersion: v1.1.0")
	w.wantAt("v1.1.0", "Widget", "Gadget")
}

func holdsWithNothingSigned(w *world) {
	for minor := range 3 {
		w.publish(fmt.Sprintf("v1.%d.0", minor), w.simple("Widget"))
	}
	plan := w.apply(testsign.NewKey(w).Verify() + ", upgradePolicy: Latest")
	w.wantRefused(plan, "[Unverified Unverified]")
	w.wantText(plan.Held[0].Message, "v1.0.0 to v1.2.0 cannot be installed: it is not signed")
	w.wantText(plan.Held[0].Message, "To resolve it, have it signed")
}

func repairsFromCachedSignatures(w *world) {
	key, cache := testsign.NewKey(w), w.TempDir()
	engine := func() *cluster.Engine {
		return must(cluster.New(w.server.Config, cluster.Options{Registry: &registry.Client{CacheDir: cache}}))
	}
	w.source = must(registry.ParseReference("oci://" + testenv.Registry(w) + "/api"))
	w.publish("v1.0.0", w.simple("Widget"), w.simple("Gadget"))
	w.sign(key, "v1.0.0")
	objects := w.objects(key.Verify() + ", upgradePolicy: Latest")
	must(engine().Sync(w.Context(), objects, func(*cluster.Plan) {}))

	// The outage begins after a new release is listed, and before its signatures are read.
	w.publish("v1.1.0", w.simple("Widget", "size"), w.simple("Gadget"))
	must((&registry.Client{CacheDir: cache}).Releases(w.Context(), w.source))
	w.kubectl("", "delete", "crd", w.name("Gadget"))
	must(engine().Repair(w.Context(), objects, func(*cluster.Plan) {}))
	w.wantAt("v1.0.0", "Widget", "Gadget")
}

func TestAnEmptyVerifyIsNotNone(t *testing.T) {
	for _, verify := range []string{"", "null", "{}", "[]", "true", "{publicKeys: []}", "{publicKeys: }", `{publicKeys: [""]}`, "{publicKey: x}", "{keyless: [{issuer: a, subject: b}]}"} {
		text := "apiVersion: crdpm.dev/v1alpha1\nkind: CrdExtension\nmetadata: {name: api}\nspec:\n  source: oci-layout:api\n  verify: " + verify
		if _, err := cluster.Load(strings.NewReader(text), "default", "-"); !strings.Contains(fmt.Sprint(err), "spec.verify") {
			t.Errorf("verify: %s gives %v", verify, err)
		}
	}
}

// BenchmarkSolveVerified is a reconciliation's share in a long history, of which only the last quarter is signed.
func BenchmarkSolveVerified(b *testing.B) {
	w := &world{TB: b, export: "api", group: "example.com", source: must(registry.ParseReference("oci://" + testenv.Registry(b) + "/api"))}
	key := testsign.NewKey(b)
	for i := range 200 {
		version := fmt.Sprintf("v1.%d.0", i)
		w.publish(version, w.simple("Widget"))
		if i >= 150 {
			w.sign(key, version)
		}
	}
	client := &registry.Client{CacheDir: b.TempDir()}
	for name, objects := range map[string]cluster.Objects{
		"plain": w.objects("", ""), "verified": w.objects(key.Verify(), ""), "unsatisfied": w.objects(key.Verify(), "constraint: <1.100"),
	} {
		must(cluster.Solve(b.Context(), client, objects, cluster.Assumptions{}))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(cluster.Solve(b.Context(), client, objects, cluster.Assumptions{}))
			}
		})
	}
}
