package controller_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/crdpm/crdpm/controller"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testgit"
	"github.com/crdpm/crdpm/internal/test/testhealth"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

func TestFleet(t *testing.T) {
	t.Parallel()
	// As on a managed cluster, a token that is asked for does not last.
	hub := newHubSite(t, func(server *envtest.APIServer) { server.Configure().Set("service-account-max-token-expiration", "24h") })
	testhealth.Load(t, gitopsPage).Record(t, hub.Config)
	sites := [3]*memberSite{newMemberSite(t), newMemberSite(t), newMemberSite(t)}

	// These two start and kill the hub.
	t.Run("does without its rights", func(t *testing.T) { doesWithoutRights(newFleet(t, hub, sites)) })
	t.Run("outlasts being killed", func(t *testing.T) { outlastsKills(newFleet(t, hub, sites), newFleet(t, hub, sites)) })
	t.Run("waits for a canary's dead controller", func(t *testing.T) { waitsForDeadController(newFleet(t, hub, sites), sites[0]) })
	if hub.process == nil { // As when -run leaves those out.
		hub.start()
	}
	for name, test := range map[string]func(*fleet){
		"soaks a canary that is ahead":     soaksCanaryAhead,
		"rolls out from Git":               rollsOutFromGit,
		"checks everywhere first":          checksEverywhereFirst,
		"stops at a broken requirement":    stopsAtBrokenRequirement,
		"waits for a member that is away":  waitsForAbsentMember,
		"leaves what is not its to change": leavesOthersAlone,
		"holds on to its release":          holdsOnToRelease,
		"judges the whole template":        judgesWholeTemplate,
		"recovers from a refused write":    recoversFromRefusedWrite,
		"tells of a wave without members":  tellsOfEmptyWave,
		"tells no credentials":             tellsNoCredentials,
		"previews for one cluster":         previewsForOneCluster,
		"joins where tokens do not last":   joinsWithSecretToken,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newFleet(t, hub, sites))
		})
	}
}

func checksEverywhereFirst(f *fleet) {
	f.rollOut("v1.0.0")
	widget := "/apis/" + f.group + "/v1/namespaces/cafe/widgets/private"
	f.c.server.ApplyManifest(f, "apiVersion: "+f.group+"/v1\nkind: Widget\nmetadata: {name: private, namespace: cafe}\nspec: {colour: red}")
	const pinAndHealth = "{.spec.version} {.status.steadySince}"
	before := f.snapshot(pinAndHealth)

	f.soak = 2 * time.Second
	f.deploy("version: v1.1.0")
	f.await("v1.1.0 Blocked: Pending Pending Blocked.")
	f.awaitStatus("blocked by "+f.c.name, `{.status.conditions[?(@.type=="Stalled")].message}`)
	f.awaitMessage(f.c, ".spec.colour")
	f.awaitMessage(f.c, "cafe/private")
	f.awaitMessage(f.c, "is the template of the APIDeployment")
	f.awaitMetric(`crdpm_fleet_members{export=%q,state="Blocked",wave="rest"} 1`)
	f.awaitMetric(`crdpm_fleet_condition{export=%q,reason="Blocked",status="True",type="Stalled"} 1`)
	if events := f.awaitEvent("held up by " + f.c.name); strings.Contains(events, "private") {
		f.Errorf("an Event names a member's object:\n%s", events)
	}
	for _, m := range []*member{f.a, f.b} {
		m.awaitStatus("Passed", "{.status.preview.verdict}")
	}
	if after := f.snapshot(pinAndHealth); after != before {
		f.Errorf("the members went from\n%sto\n%s", before, after)
	}
	// One that waits is repaired, at the release that it has.
	f.b.server.Apply(f, f.widgets())
	f.b.awaitCRD("colour", "{.spec}")
	f.b.awaitExtension("v1.0.0 Ready=True")

	f.c.delete(widget)
	f.await("v1.1.0 RolledOut: Done Done Done.")
	f.b.checkUpdatedAfter(f.a.steadySince().Add(f.soak))
	f.c.checkUpdatedAfter(f.b.steadySince())
	pin := f.awaitStatus("sha256:", "{.status.version} {.status.channel} {.status.digest}")
	for _, m := range f.members() {
		m.awaitStatus(pin+" "+pin+" .", "{.spec.version} {.spec.channel} {.spec.digest} {.status.version} {.status.channel} {.status.digest} {.status.preview}.")
	}

	const whole = "{.metadata.resourceVersion}"
	before = f.snapshot(whole)
	f.delete("/api/v1/namespaces/crdpm-system/secrets/" + f.c.name)
	f.await("v1.1.0 RolledOut: Done Done.")
	f.delete(ownAPI + "apideployments/" + f.export)
	// One that is made anew finds its members done.
	f.soak = 0
	f.enrol(f.c, "rest")
	f.rollOut("v1.1.0")
	if after := f.snapshot(whole); after != before {
		f.Errorf("deleting on the hub took the members from\n%sto\n%s", before, after)
	}
}

func tellsOfEmptyWave(f *fleet) {
	f.enrol(f.a, "rest")
	f.deploy("version: v1.0.0", "suspend: true")
	const told = "v1.0.0 (standard), which skips canary for want of members, is "
	f.awaitStatus(told+"suspended", `{.status.conditions[?(@.type=="Ready")].message}`)
	f.rollOut("v1.0.0")
	f.awaitEvent(told + "being installed in the wave rest")
}

func stopsAtBrokenRequirement(f *fleet) {
	f.rollOut("v1.0.0")
	f.a.require("never", "minVersion: v9.0.0")
	f.a.require("steers", "")
	f.a.require("tenant", "resources: [{kind: Widget, fields: [.spec.colour]}]")
	f.a.awaitRequirement("steers", "Ready=True")
	f.a.awaitRequirement("tenant", "Ready=True")
	f.deploy("version: v1.1.0")
	f.await("v1.1.0 Blocked: Blocked Pending Pending.")
	f.awaitMessage(f.a, "tenant/"+f.export)
	f.a.awaitExtension("v1.0.0 Ready=True")

	// One that does not steer lets the canary through, and then stops the rest. One that never held stops nothing.
	template := "version: v1.1.0, ignoreRequirements: [tenant/" + f.export + "]"
	f.deploy(template)
	f.awaitMessage(f.a, "no longer do: tenant/"+f.export+". ")
	f.await("v1.1.0 Blocked: Blocked Pending Pending.")
	f.a.awaitExtension("v1.1.0 Ready=True")

	// No edit of the template makes the canary forget it, while the release is the same.
	template += ", interval: 11m"
	f.deploy(template)
	f.a.awaitStatus("11m", "{.spec.interval}")
	f.awaitMessage(f.a, "no longer do: tenant/"+f.export+". ")
	f.await("v1.1.0 Blocked: Blocked Pending Pending.")

	f.soak = time.Hour
	f.deploy(template, "tolerateIgnored: true")
	f.await("v1.1.0 Soaking: Done Pending Pending.")
	first := f.soakingSince()
	f.a.require("steers", `constraint: "<1.1"`)
	f.awaitMessage(f.a, "no longer do: steers/"+f.export+". ")
	f.a.require("steers", "")
	f.await("v1.1.0 Soaking: Done Pending Pending.")
	if second := f.soakingSince(); !second.After(first) {
		f.Errorf("the soak still counts from %s", second)
	}
	f.b.awaitExtension("v1.0.0 Ready=True")

	f.soak = 0
	f.deploy(template, "tolerateIgnored: true")
	f.await("v1.1.0 RolledOut: Done Done Done.")
}

// waitsForDeadController has a canary break while nobody is there to tell, so that its status goes on saying steady.
func waitsForDeadController(f *fleet, canary *memberSite) {
	f.a.require("default", "")
	f.soak = time.Hour
	f.deploy("version: v1.2.0")
	f.await("v1.2.0 Soaking: Done Pending Pending.")
	f.a.awaitRequirement("default", "Ready=True")
	canary.stop()
	restart := sync.OnceFunc(canary.start)
	defer restart()
	f.a.require("default", `constraint: "<1.2"`)
	f.soak = time.Millisecond
	f.deploy("version: v1.2.0")
	f.awaitStatus("the controller of "+f.a.name, `{.status.conditions[?(@.type=="Reconciling")].message}`)
	f.a.awaitStatus("roll-call", "{.metadata.annotations}")
	restart()
	f.await("v1.2.0 Blocked: Blocked Pending Pending.")
	if f.b.updated.Load() != nil {
		f.Error("the next wave has started")
	}
	f.a.require("default", "")
	f.await("v1.2.0 RolledOut: Done Done Done.")
}

// soaksCanaryAhead lowers the template in mid-rollout, to a release that no member has had.
func soaksCanaryAhead(f *fleet) {
	f.a.require("default", "")
	f.soak = time.Hour
	f.deploy("version: v1.2.0")
	f.await("v1.2.0 Soaking: Done Pending Pending.")
	f.a.awaitRequirement("default", "Ready=True")
	f.deploy("version: v1.1.0")
	f.await("v1.1.0 Soaking: Done Pending Pending.")
	f.awaitMessage(f.a, "ahead")

	f.a.require("default", `constraint: "<1.2"`)
	f.await("v1.1.0 Blocked: Blocked Pending Pending.")
	f.soak = time.Millisecond
	f.a.require("default", "")
	f.rollOut("v1.1.0")
	f.a.awaitStatus("v1.2.0 v1.2.0", "{.spec.version} {.status.version}")
}

func rollsOutFromGit(f *fleet) {
	repository := testgit.New(f)
	gadgets := testcrd.New(f.group, "Gadget", testcrd.Version("v1"))
	for version, widgets := range map[string]*testcrd.CRD{"v1.0.0": f.widgets("size"), "v1.1.0": f.widgets("size", "shape")} {
		repository.Tag(version, testgit.Files{"crds/widgets.yaml": testcrd.Manifest(f, widgets), "crds/gadgets.yaml": testcrd.Manifest(f, gadgets)})
	}
	f.from = repository.Serve(func(http.ResponseWriter, *http.Request) bool { return true })
	const paths = "git: {standard: [crds]}, "
	f.deploy(paths + "version: v1.0.0")
	f.await("v1.0.0 RolledOut: Done Done Done.")
	f.deploy(paths + "upgradePolicy: Latest")
	f.await("v1.1.0 RolledOut: Done Done Done.")
	f.c.awaitCRD("shape", "{.spec}")

	// Other terms give the same version another digest.
	f.deploy(paths + `upgradePolicy: Latest, crds: {exclude: ["gadgets.*"]}`)
	f.await("v1.1.0 RolledOut: Done Done Done.")
	f.c.awaitStatus("gadgets", "{.spec.crds}")
}

func waitsForAbsentMember(f *fleet) {
	f.rollOut("v1.0.0")
	var gaveUp atomic.Bool
	f.b.answer(func(reply http.ResponseWriter, r *http.Request) {
		hang(reply, r)
		gaveUp.Store(true)
	})
	f.soak = time.Hour
	f.deploy("version: v1.2.0")
	f.a.awaitStatus("v1.2.0", "{.spec.preview.version}")
	f.c.awaitStatus("v1.2.0", "{.spec.preview.version}")
	if gaveUp.Load() {
		f.Error("the others were asked only once the hub had given up on the one that hangs")
	}
	f.await("v1.2.0 Unreachable: Pending Unreachable Pending.")
	f.awaitMessage(f.b, "no answer within")
	f.a.awaitExtension("v1.0.0 Ready=True")

	f.enrol(f.b, "none")
	f.await("v1.2.0 Soaking: Done Pending.")
	f.b.answer(nil)
	f.a.answer(drop)
	f.await("v1.2.0 Unreachable: Unreachable Pending.")
	back := time.Now()
	f.a.answer(nil)
	f.await("v1.2.0 Soaking: Done Pending.")
	if since := f.soakingSince(); since.Before(back) {
		f.Errorf("the soak still counts from %s", since)
	}

	// One that comes late to a wave is waited for.
	f.enrol(f.b, "canary")
	f.await("v1.2.0 Soaking: Done Done Pending.")
	f.soak = time.Second
	f.rollOut("v1.2.0")
	f.c.checkUpdatedAfter(f.b.steadySince().Add(f.soak))
}

func outlastsKills(f, undisturbed *fleet) {
	undisturbed.rollOut("v1.1.0")
	undisturbed.publish("v1.1.1", undisturbed.widgets("size"))
	undisturbed.rollOut("v1.1.1")
	restart := func(meanwhile func()) {
		f.hub.kill()
		meanwhile()
		f.hub.start()
	}
	whileUpdating := func(m *member) {
		f.eventually("the hub writes to "+m.name, func() bool { return m.held.Load() > 0 })
		restart(func() { m.holdsUpdates.Store(false) })
	}
	f.a.holdsUpdates.Store(true)
	f.b.holdsUpdates.Store(true)
	f.c.answer(hang)
	f.soak = time.Hour
	const template = `version: "1.1", upgradePolicy: Latest`
	f.deploy(template)
	f.a.awaitStatus("Passed", "{.status.preview.verdict}")
	restart(func() {
		f.c.answer(nil)
		f.publish("v1.1.1", f.widgets("size")) // It comes too late for this rollout.
	})
	whileUpdating(f.a)

	f.await("v1.1.0 Soaking: Done Pending Pending.")
	first := f.soakingSince()
	restart(func() { f.soak = 2 * time.Hour; f.deploy(template) })
	f.await("v1.1.0 Soaking: Done Pending Pending.")
	if since := f.soakingSince(); !since.Equal(first) {
		f.Errorf("the soak counted from %s, and now from %s", first, since)
	}

	// What the canary goes through while the hub is down counts too.
	restart(func() {
		f.a.require("default", "")
		f.a.awaitRequirement("default", "Ready=True")
		f.a.require("default", `constraint: "<1.1"`)
		f.a.awaitStatus("default/", "{.status.brokenRequirements}")
		f.a.delete(ownAPI + "namespaces/default/apirequirements/" + f.export)
		f.a.steadySince()
		f.soak = 2 * time.Second
		f.deploy(template)
	})
	whileUpdating(f.b)
	f.await("v1.1.1 RolledOut: Done Done Done.")
	f.awaitEvent("v1.1.0 (standard) is rolled out")
	f.b.checkUpdatedAfter(f.a.steadySince().Add(f.soak))

	end := func(f *fleet, m *member) string {
		return strings.ReplaceAll(m.awaitStatus("", "{.spec.version} {.spec.mode} {.spec.suspend} {.spec.preview} {.status.preview} {.status.crds} "+conditions)+
			m.awaitCRD("", "{.spec}"), f.export, "")
	}
	for i, m := range f.members() {
		if got, want := end(f, m), end(undisturbed, undisturbed.members()[i]); got != want {
			f.Errorf("%s ends as\n%s\nand not as\n%s", m.name, got, want)
		}
	}

	const whole = "{.metadata.resourceVersion}"
	before := f.snapshot(whole)
	restart(func() { f.deploy(template, "tolerateIgnored: true") }) // That is for the next hub to see.
	f.await("v1.1.1 RolledOut: Done Done Done.")
	if after := f.snapshot(whole); after != before {
		f.Errorf("a hub that was gone took the members from\n%sto\n%s", before, after)
	}
}

func leavesOthersAlone(f *fleet) {
	f.b.extend("version: v1.2.0")
	f.b.awaitExtension("v1.2.0 Ready=True")
	// This one has no CrdExtension, and CRDs of another installer.
	f.c.server.Apply(f, f.widgets("size", "colour"))
	f.c.require("default", "")
	f.c.awaitRequirement("default", "NoCrdExtension")
	const marks = "{.metadata.generation} {.metadata.labels} {.metadata.annotations}"
	foreign := f.c.awaitCRD("", marks)

	f.deploy("version: v1.1.0")
	f.await("v1.1.0 Blocked: Pending Blocked Blocked.")
	f.awaitMessage(f.b, "a CrdExtension that this hub did not make")
	f.awaitMessage(f.c, "adopt: true")
	f.deploy("version: v1.1.0, adopt: true")
	f.await("v1.1.0 Blocked: Pending Blocked Pending.")
	f.c.awaitStatus("Passed v1.0.0", "{.status.preview.verdict} {.status.preview.installed.version}")
	f.c.awaitExtension(" Ready=True Previewing")
	f.c.awaitRequirement("default", "NoCrdExtension")
	f.a.awaitStatus("Passed .", "{.status.preview.verdict} {.status.preview.installed}.")
	if f.c.awaitCRD("", marks) != foreign || strings.Contains(f.a.kubectl("", "get", "crds"), f.group) {
		f.Error("a preview has installed or adopted")
	}

	f.b.kubectl("", "label", "crdextension", f.export, "crdpm.dev/hub=another")
	f.awaitMessage(f.b, "is of the hub another")
	_, advice, _ := strings.Cut(f.awaitStatus("kubectl", "{.status.members[1].message}"), "kubectl ")
	f.b.kubectl("", strings.Fields(advice)...)
	f.await("v1.1.0 RolledOut: Done Done Done.")
	f.awaitMessage(f.b, "ahead")
	f.b.awaitStatus("v1.2.0 1", "{.status.version} {.metadata.generation}")
	f.c.awaitRequirement("default", "Ready=True")

	// Only the owner's word takes it back.
	f.deploy("version: v1.1.0, adopt: true, rollbackFrom: v1.2.0")
	f.b.awaitExtension("v1.1.0 Ready=True")
}

func holdsOnToRelease(f *fleet) {
	const template = "upgradePolicy: Latest, interval: 1s"
	f.deploy("")
	f.await(" Held: .")
	f.soak = time.Hour
	f.deploy(template)
	f.await("v1.2.0 Soaking: Done Pending Pending.")
	f.publish("v1.3.0", f.widgets("size", "shape", "weight"))
	f.soak = 0
	f.deploy(template, "suspend: true")
	f.await("v1.2.0 Paused: Done Pending Pending.")
	time.Sleep(1500 * time.Millisecond) // The hub and the canary have had an interval to look in.
	f.await("v1.2.0 Paused: Done Pending Pending.")
	f.a.awaitExtension("v1.2.0 Ready=True")
	if f.b.updated.Load() != nil {
		f.Error("a suspended rollout goes on")
	}

	f.deploy(template)
	f.await("v1.3.0 RolledOut: Done Done Done.")
	f.awaitEvent("v1.2.0 (standard) is rolled out")
}

func judgesWholeTemplate(f *fleet) {
	channels := map[release.Channel]*bundle.Bundle{
		release.Standard: testcrd.Bundle(f, f.widgets("size", "shape")), release.Experimental: testcrd.Bundle(f, f.widgets("size", "shape", "smell")),
	}
	must(new(registry.Client).Publish(f.Context(), f.source, &registry.Draft{Export: f.export, Version: release.NewVersion(1, 3, 0), Channels: channels}, registry.PublishOptions{}))
	f.publishWith(release.Terms{Requires: []release.Need{{Export: "absent"}}}, "v2.0.0", f.widgets("size", "shape"))
	f.deploy("version: v1.3.0, channel: experimental")
	f.await("v1.3.0 RolledOut: Done Done Done.")
	f.b.server.ApplyManifest(f, "apiVersion: "+f.group+"/v1\nkind: Widget\nmetadata: {name: a}\nspec: {smell: sweet}")

	f.deploy("version: v1.3.0")
	f.await("v1.3.0 Blocked: Blocked Blocked Blocked.")
	f.awaitMessage(f.a, "has the experimental channel")
	f.deploy("version: v1.3.0, channel: standard")
	f.await("v1.3.0 Blocked: Pending Blocked Pending.")
	f.a.awaitStatus("Passed", "{.status.preview.verdict}")

	// The canary's yes to that is none to this, and what a release requires is for the members to say.
	f.deploy("version: v2.0.0, channel: standard")
	f.await("v2.0.0 Checking: Pending Pending Pending.")
	f.awaitMessage(f.a, "absent")
	f.deploy("version: v1.3.0, channel: experimental")
	f.await("v1.3.0 RolledOut: Done Done Done.")
	f.a.awaitStatus("v1.3.0 experimental .", "{.spec.version} {.spec.channel} {.spec.preview}{.status.preview}.")

	f.deploy("version: v1.3.0, channel: standard, accept: [{crd: widgets." + f.group + ", path: .spec.smell}]")
	f.await("v1.3.0 RolledOut: Done Done Done.")
	f.b.awaitExtension("v1.3.0 (standard) is installed")

	for template, want := range map[string]string{"mode: Observe": "Manage or Manual", "suspend: true": "own spec.suspend", "preview: {version: v1.0.0}": "preview itself"} {
		manifest := fmt.Sprintf("apiVersion: crdpm.dev/v1alpha1\nkind: APIDeployment\nmetadata: {name: a}\nspec: {template: {source: a, %s}, waves: [{name: a, selector: {}}]}", template)
		if out, _ := f.hub.Kubectl(f, manifest, "create", "--validate=false", "-f-"); !strings.Contains(out, want) {
			f.Errorf("a template with %s gives %q", template, out)
		}
	}
}

func tellsNoCredentials(f *fleet) {
	f.a.answer(func(reply http.ResponseWriter, r *http.Request) {
		http.Error(reply, "who is "+r.Header.Get("Authorization"), http.StatusBadGateway)
	})
	f.b.answer(func(reply http.ResponseWriter, r *http.Request) {
		http.Redirect(reply, r, f.c.front.URL+"/elsewhere", http.StatusFound)
	})
	f.c.answer(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/elsewhere" {
			f.Error("the hub has followed a redirect")
		}
		panic(http.ErrAbortHandler)
	})
	f.deploy("version: v1.0.0")
	f.await("v1.0.0 Unreachable: Unreachable Unreachable Unreachable.")
	f.awaitMessage(f.a, "who is Bearer [hidden]")

	secret := memberSecret(f.c.name, f.c.front, "", "", map[string]string{f.export: "rest"})
	secret.Data["value"] = []byte("users: [{name: a, user: {exec: {command: " + f.c.server.Config.BearerToken + "}}}]")
	f.hub.Apply(f, secret)
	f.awaitMessage(f.c, "an exec plugin")
	secret.Name += "-again"
	f.hub.Apply(f, secret)
	f.awaitMessage(f.c, "keep one")

	told := f.awaitStatus("", "{.status}") + f.hub.logged() + f.awaitEvent("held up by")
	for _, m := range f.members() {
		if strings.Contains(told, m.server.Config.BearerToken) {
			f.Errorf("the token of %s is told:\n%s", m.name, told)
		}
	}
}

func recoversFromRefusedWrite(f *fleet) {
	f.rollOut("v1.0.0")
	f.b.refusesWrites.Store(true)
	f.deploy("version: v1.2.0")
	f.await("v1.2.0 Blocked: Pending Blocked Pending.")
	f.awaitMessage(f.b, "not today")
	f.b.refusesWrites.Store(false)
	f.await("v1.2.0 RolledOut: Done Done Done.")

	// An edit on a member is undone, but neither its owner's brake nor their approval.
	f.c.kubectl("", "patch", "crdextension", f.export, "--type=merge", `-p={"spec": {"suspend": true, "guard": false, "approvedPlan": "mine"}}`)
	f.awaitMessage(f.c, "is suspended")
	f.c.kubectl("", "patch", "crdextension", f.export, "--type=merge", `-p={"spec": {"suspend": false}}`)
	f.c.awaitStatus("true mine", "{.spec.guard} {.spec.approvedPlan}")
	f.await("v1.2.0 RolledOut: Done Done Done.")
}

func previewsForOneCluster(f *fleet) {
	w := f.a.world
	const verdict = "{.status.version} {.status.preview.verdict} {.status.preview.findings[*].type}: {.status.preview.message}"
	w.extend("version: v1.0.0, digest: 'sha256:other'")
	w.awaitExtension("and not sha256:other")
	w.extend("version: v1.0.0, preview: {version: v1.1.0}")
	w.awaitStatus("v1.0.0 Passed : v1.1.0 (standard) can be installed", verdict)
	w.server.ApplyManifest(f, "apiVersion: "+f.group+"/v1\nkind: Widget\nmetadata: {name: a}\nspec: {colour: red}")
	w.extend("version: v1.0.0, preview: {version: v1.2.0}")
	w.awaitStatus("v1.0.0 Blocked Pruned", verdict)
	for preview, want := range map[string]string{
		"version: v1.0.0, digest: 'sha256:other'": "here, and not sha256:other",
		"version: soon":                        "spec.preview.version",
		"version: v1.0.0, spec: {novel: true}": `unknown field "novel"`,
	} {
		w.extend("version: v1.0.0, preview: {" + preview + "}")
		w.awaitStatus(want, verdict)
		w.awaitStatus("Blocked", verdict)
	}
	w.awaitExtension("v1.0.0 Ready=True")
	w.extend("version: v1.0.0")
	w.awaitStatus("v1.0.0  : ", verdict)
}

// doesWithoutRights starts the hub with the roles of an earlier release, and grants the rest bit by bit.
func doesWithoutRights(f *fleet) {
	var cluster *rbacv1.ClusterRole
	var home *rbacv1.Role
	for _, object := range (controller.Deployment{}).Manifests() {
		if role, ok := object.(*rbacv1.ClusterRole); ok {
			cluster = role
		} else if role, ok := object.(*rbacv1.Role); ok {
			home = role
		}
	}
	oldCluster, oldHome := cluster.DeepCopy(), home.DeepCopy()
	for i, rule := range oldCluster.Rules {
		oldCluster.Rules[i].Resources = slices.DeleteFunc(rule.Resources, func(r string) bool { return strings.HasPrefix(r, "apideployments") })
	}
	oldHome.Rules[0].Verbs = slices.DeleteFunc(oldHome.Rules[0].Verbs, func(verb string) bool { return verb == "watch" })
	f.hub.Apply(f, oldCluster, oldHome)
	f.deploy("version: v1.0.0")
	f.hub.start()
	f.extend("version: v1.0.0")
	f.awaitExtension("v1.0.0 Ready=True Installed")
	f.eventually("the hub tells what it lacks", func() bool { return strings.Contains(f.hub.logged(), "this is no hub for now") })

	f.hub.Apply(f, cluster)
	f.await("v1.0.0 MissingRights: .")
	f.hub.Apply(f, home)
	f.await("v1.0.0 RolledOut: Done Done Done.")
}

// joinsWithSecretToken makes the hub a member of itself.
func joinsWithSecretToken(f *fleet) {
	var joining sync.WaitGroup
	defer joining.Wait()
	joining.Go(func() {
		j := controller.Joining{Name: f.export + "-hub", Labels: map[string]string{f.export: "rest"}}
		if _, err := j.Join(f.Context(), f.hub.Config, f.hub.Config); err != nil {
			f.Error(err)
		}
	})
	// This stands in for kube-controller-manager.
	f.hub.AwaitObject(f, "service-account-token", "/api/v1/namespaces/crdpm-system/secrets/crdpm-hub", "{.type}")
	token := f.hub.As(f, controller.DefaultNamespace, "crdpm-hub").Config.BearerToken
	f.kubectl("", "patch", "-n=crdpm-system", "secret/crdpm-hub", fmt.Sprintf(`-p={"stringData": {"token": %q}}`, token))
	f.deploy("version: v1.0.0")
	f.await("v1.0.0 RolledOut: Done Done Done Done.")
	f.awaitExtension("v1.0.0 Ready=True Installed")
}
