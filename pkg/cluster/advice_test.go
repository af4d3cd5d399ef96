package cluster_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/internal/test/testsign"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
)

// followedElsewhere names the test that follows the advice of each type which the table lacks.
var followedElsewhere = map[v1alpha1.FindingType]string{
	v1alpha1.FindingNotAsked:          "TestSeveralAPIServers",
	v1alpha1.FindingStatusPaused:      "TestStatusWrites",
	v1alpha1.FindingDowngrade:         "TestAdviceOfCheckWorks",
	v1alpha1.FindingRequirementBroken: "TestAdviceOfCheckWorks",
	v1alpha1.FindingRejected:          "TestAdviceOfCheckWorks",
	v1alpha1.FindingDeleted:           "TestCheckForetellsWhatHelmDeletes",
}

// An owner wants a Widget of v2.0.0, and does what crdpm says.
type owner struct {
	*world
	// spec and needs are those of the CrdExtension and the requirements, as YAML.
	spec  string
	needs []string
	// key is the one that spec.verify trusts.
	key *testsign.Key
	// planner, if set, makes the plan that advises them.
	planner *cluster.Engine
	// told is the message of the finding, and wayOut the last line of the conflict, if there is one.
	told, wayOut string
}

// advice has a case for each thing that an owner can be told. Afterwards the finding must be gone, and v2.0.0 installed.
var advice = map[string]struct {
	// finding is empty where the export is held without one.
	finding       v1alpha1.FindingType
	setUp, follow func(*owner)
}{
	"a loss is accepted":             {v1alpha1.FindingPruned, changing("a field goes"), (*owner).paste},
	"a loss is edited away":          {v1alpha1.FindingPruned, changing("a field goes"), editing(`{"spec":{"a":null}}`)},
	"a wrong type is accepted":       {v1alpha1.FindingMistyped, changing("a type changes"), (*owner).paste},
	"a wrong type is edited away":    {v1alpha1.FindingMistyped, changing("a type changes"), editing(`{"spec":{"a":null}}`)},
	"a frozen object is accepted":    {v1alpha1.FindingUnwritable, changing("the root requires more"), (*owner).paste},
	"a frozen object is edited":      {v1alpha1.FindingUnwritable, changing("the root requires more"), editing(`{"spec":{}}`)},
	"an invalid object is edited":    {v1alpha1.FindingInvalid, changing("a format is added"), editing(`{"spec":{"a":"192.0.2.1"}}`)},
	"a field is set, not to default": {v1alpha1.FindingDefaultChanged, changing("a default is added"), editing(`{"spec":{"a":"w"}}`)},
	"an object is edited to suit a rule": {v1alpha1.FindingUnconvertible, func(o *owner) {
		o.spec = strings.Replace(o.withFieldsToMove(), "[self]", "[{'name': self.name}]", 1)
		o.create("v1alpha1", "a", "spec: {target: {}}")
	}, func(o *owner) {
		must(0, o.patch("v1alpha1", o.takes(`default/(\w+)\. Edit them`), `{"spec":{"target":{"name":"x"}}}`))
	}},
	"a manifest is moved on": {v1alpha1.FindingAppliedThrough, func(o *owner) {
		o.retiring()
		o.apply(toBoth)
		o.server.Apply(o, o.widget("v1alpha1", "a", "spec: {a: x}"))
	}, func(o *owner) {
		o.server.Apply(o, o.widget(o.takes(`Change their manifests to (\w+)`), "a", "spec: {a: x}"))
	}},
	"a watched version is accepted": {v1alpha1.FindingInUse, func(o *owner) {
		o.retiring()
		o.watch("v1alpha1")
	}, (*owner).paste},
	"a Helm release goes by way of both versions": {v1alpha1.FindingInUse, func(o *owner) {
		o.retiring()
		o.helmUpgrade("v1alpha1")
	}, func(o *owner) {
		o.apply("version: " + o.takes(`first go to (\S+)`))
		o.helmUpgrade(o.takes(`serves both v1alpha1 and (\w+)`))
	}},
	"a release is signed": {v1alpha1.FindingUnverified, func(o *owner) {
		o.publish("v2.0.0", o.simple("Widget"))
		o.key = testsign.NewKey(o)
		o.set(o.key.Verify())
	}, func(o *owner) {
		o.wantText(o.wayOut, "cosign sign")
		o.sign(o.key, "v2.0.0")
	}},
	"somebody who may write makes the dry run": {v1alpha1.FindingNotTried, func(o *owner) {
		o.publish("v2.0.0", o.simple("Widget"))
		o.planner = o.reader()
	}, func(o *owner) { o.wantText(o.told, "plan with that right") }},

	"a policy that denies the CRD is removed": {v1alpha1.FindingRefused, func(o *owner) {
		o.publishWithPolicy("v1.0.0", o.policy("object.kind != 'CustomResourceDefinition'", ""), o.simple("Widget"))
		o.publish("v2.0.0", o.simple("Widget", "a"))
		o.apply("applyPolicies: true, version: v1.0.0")
		o.server.Await(o, "the publisher says no", "label", "--dry-run=server", "crd", o.name("Widget"), "a=b")
	}, func(o *owner) {
		o.wantText(o.wayOut, "remove the admission policy")
		o.kubectl("", "delete", "validatingadmissionpolicybinding", o.takes(`with binding '(\w+)'`))
		o.server.Await(o, "labeled", "label", "--dry-run=server", "crd", o.name("Widget"), "a=b")
	}},
	"a CRD of another scope is replaced": {v1alpha1.FindingRefused, func(o *owner) {
		o.publish("v1.0.0", o.simple("Gadget"), o.simple("Widget"))
		o.publish("v2.0.0", o.simple("Gadget"), o.clusterWide())
		o.apply("version: v1.0.0")
	}, func(o *owner) {
		o.wantText(o.wayOut, "to v1.0.0. That gives up the upgrade")
		o.kubectl("", strings.Fields(o.takes("`kubectl (.*?)`"))...)
		o.byHand(o.clusterWide())
		o.set(o.takes("`(adopt: .*?)` in place of suspend"))
	}},
	"the storage version is served again": {v1alpha1.FindingRefused, func(o *owner) {
		hidden := o.simple("Widget", "a")
		hidden.Spec.Versions[0].Served = false
		o.publish("v1.0.0", hidden)
		o.publish("v2.0.0", o.simple("Widget"))
		o.apply("version: v1.0.0")
	}, func(o *owner) {
		o.kubectl("", "patch", "crd", o.takes("set `served: true` for the version v1 in the CRD (\\S+)\\."), "--type=json",
			`-p=[{"op":"replace","path":"/spec/versions/0/served","value":true}]`)
	}},
	"the nearest release that fits is taken": {v1alpha1.FindingTooLarge, func(o *owner) {
		o.publish("v1.0.0", o.simple("Widget"))
		o.publish("v1.1.0", o.simple("Widget"))
		o.publish("v2.0.0", o.simple("Widget", "a"))
		o.publish("v3.0.0", o.crd("Widget", testcrd.WithSpec("v1", "{type: object, description: "+strings.Repeat("a", 1_600_000)+"}")))
		o.apply("version: v1.0.0")
		o.spec = "version: v3.0.0"
	}, func(o *owner) {
		o.wantText(o.told, "Only another release")
		o.setTerm()
	}},
	"a name is freed": {v1alpha1.FindingNameConflict, func(o *owner) {
		ours, theirs := o.simple("Widget"), o.simple("Wedge")
		ours.Spec.Names.ShortNames, theirs.Spec.Names.ShortNames = []string{"wd"}, []string{"wd"}
		o.byHand(theirs)
		o.publish("v2.0.0", ours)
	}, func(o *owner) {
		holder := o.takes(`take the name wd out of the spec.names of (\S+),`)
		o.kubectl("", "patch", "crd", holder, "--type=merge", `-p={"spec":{"names":{"shortNames":["other"]}}}`)
		o.server.AwaitCRD(o, "other", holder, "{.status.acceptedNames.shortNames}")
	}},

	"every group is listed at once": {v1alpha1.FindingNotAllowed, func(o *owner) {
		o.publish("v2.0.0", o.simple("Widget"), o.outside("a"), o.outside("b"))
		o.set("groups: [" + o.group + "]")
	}, (*owner).paste},
	"a group is listed, and its foreign CRD adopted": {v1alpha1.FindingNotAllowed, func(o *owner) {
		o.byHand(o.outside("a"))
		o.publish("v2.0.0", o.simple("Widget"), o.outside("a"))
		o.set("groups: [" + o.group + "]")
	}, (*owner).paste},
	"a group is listed, and its CRD taken from an export": {v1alpha1.FindingNotAllowed, func(o *owner) {
		o.rivalHas(o.outside("a"))
		o.publish("v2.0.0", o.simple("Widget"), o.outside("a"))
		o.set("groups: [" + o.group + "]")
	}, (*owner).disownAndPaste},
	"another export's form of a CRD is taken from it": {v1alpha1.FindingNotAllowed, func(o *owner) {
		o.rivalHas(o.simple("Widget", "theirs"))
		o.publish("v1.0.0", o.simple("Widget"))
		o.publish("v2.0.0", o.simple("Widget", "a"))
	}, (*owner).disownAndPaste},
	"a provider's CRD is gone around": {v1alpha1.FindingNotAllowed, func(o *owner) {
		provided := o.outside("a")
		provided.Labels = map[string]string{"addonmanager.kubernetes.io/mode": "Reconcile"}
		o.byHand(provided)
		o.publish("v2.0.0", o.simple("Widget"))
		o.publish("v3.0.0", o.simple("Widget"), o.outside("a"))
		o.spec = "version: v3.0.0, groups: [" + o.group + "]"
	}, (*owner).setTerm},
	"crdpm's own group is gone around": {v1alpha1.FindingNotAllowed, func(o *owner) {
		o.publish("v2.0.0", o.simple("Widget"))
		o.publish("v3.0.0", o.simple("Widget"), testcrd.New("crdpm.dev", "Gadget", testcrd.Version("v1")))
		o.spec = "version: v3.0.0"
	}, (*owner).setTerm},
	"a webhook's URL is trusted": {v1alpha1.FindingNotAllowed, func(o *owner) {
		o.publish("v2.0.0", withWebhook(o.simple("Widget"), apiextensionsv1.WebhookClientConfig{URL: new("https://127.0.0.1:1/convert")}))
	}, (*owner).paste},
	"an old version is not kept served": {v1alpha1.FindingNotAllowed, func(o *owner) {
		o.spec = strings.Replace(o.withFieldsToMove(), "rules:", "serveOld: true, rules:", 1)
	}, func(o *owner) { o.spec = strings.Replace(o.spec, "serveOld: true", o.takes("`(serveOld: .*?)`"), 1) }},
	"a rule is corrected": {v1alpha1.FindingNotAllowed, func(o *owner) {
		o.spec = strings.Replace(o.withFieldsToMove(), "to: .spec.targets", "to: .spec.tarqets", 1)
	}, func(o *owner) {
		o.wantText(o.wayOut, "correct that rule")
		o.spec = strings.Replace(o.spec, o.takes(`(tarq\w+)`), "targets", 1)
	}},
	"a policy that overreaches is left out": {v1alpha1.FindingNotAllowed, carrying("true", "paramKind: {apiVersion: v1, kind: Secret}"), (*owner).paste},
	"a policy that is refused is left out":  {v1alpha1.FindingRefused, carrying("no such CEL", ""), (*owner).paste},
	"a policy is adopted": {v1alpha1.FindingUnmanaged, func(o *owner) {
		carrying("true", "")(o)
		o.kubectl(strings.ReplaceAll(o.policy("true", ""), `apiGroups: ["*"]`, "apiGroups: ["+o.group+"]"), "create", "-f-")
	}, (*owner).paste},
	"a policy of another export is left to it": {v1alpha1.FindingNotAllowed, func(o *owner) {
		carrying("true", "")(o)
		rival := newWorld(o.TB, o.server)
		rival.publishWithPolicy("v1.0.0", o.policy("true", ""), rival.simple("Widget"))
		rival.apply("applyPolicies: true, version: v1.0.0")
	}, (*owner).paste},

	"a CRD is adopted":                       {v1alpha1.FindingUnmanaged, installedByHand(), (*owner).paste},
	"a CRD of an unknown release is adopted": {v1alpha1.FindingUnmanaged, installedByHand("patched"), (*owner).paste},
	"a stray's release is asked for": {v1alpha1.FindingUnmanaged, func(o *owner) {
		o.publish("v1.0.0", o.simple("Widget"))
		o.publish("v2.0.0", o.simple("Wedge"), o.simple("Widget", "a"))
		o.apply("version: v1.0.0")
		o.byHand(o.simple("Wedge"))
		o.spec = "adopt: true, version: v1.0.0"
	}, func(o *owner) { o.set(o.takes("`(version: .*?)`")) }},
	"a webhook that the release lacks is removed": {v1alpha1.FindingUnmanaged, func(o *owner) {
		o.publish("v2.0.0", o.simple("Widget"))
		o.byHand(o.converted("operators"))
		o.set("adopt: true, assumeInstalled: {version: v2.0.0}")
	}, func(o *owner) {
		o.wantText(o.wayOut, "remove it from the CRD")
		o.byHand(o.simple("Widget"))
	}},
	"a webhook stays where its installer put it": {v1alpha1.FindingUnmanaged, func(o *owner) {
		o.publish("v2.0.0", o.converted("placeholder"))
		o.byHand(o.converted("operators"))
		o.set("adopt: true")
	}, (*owner).paste},
	"Helm hands over": {v1alpha1.FindingAdopted, installedByHelm(nil), func(o *owner) {
		o.live("Gadget")
		// The server has other tests' releases too.
		o.kubectl("", strings.Fields(strings.Replace(o.takes("`kubectl (.*?)`"), "=Helm", "=Helm,test="+o.export, 1))...)
		o.wantText(o.plan(o.spec).Findings[0].Message, "`helm uninstall` would delete")
		o.helmUpgradeTo()
		want(o.world, "whether the chart's other CRD is being deleted", o.live("Gadget").DeletionTimestamp != nil, "false")
	}},
	"Helm hands over what its chart keeps": {v1alpha1.FindingAdopted, installedByHelm(map[string]string{"helm.sh/resource-policy": "keep"}), func(o *owner) {
		o.wantText(o.told, "Helm keeps these CRDs")
		o.helmUpgradeTo()
		o.server.MustHelm(o, "uninstall", o.export)
	}},

	"a pin of no release is moved": {"", func(o *owner) {
		o.publish("v1.0.0", o.simple("Widget"))
		o.publish("v2.0.0", o.simple("Widget"))
		o.apply("version: v1.0.0")
		o.spec = "version: v9.0.0"
	}, (*owner).setTerm},
	"a retracted release is passed over": {"", func(o *owner) {
		o.publish("v1.0.0", o.simple("Widget"))
		o.publish("v1.1.0", o.simple("Widget"))
		o.terms.Retracts = []release.Retraction{{Version: must(release.ParseVersion("v1.1.0"))}}
		o.publish("v2.0.0", o.simple("Widget"))
		o.apply("version: v1.0.0")
		o.spec = `version: "1.1"`
	}, (*owner).setTerm},
	"the channel is changed": {"", func(o *owner) {
		o.publish("v2.0.0", o.simple("Widget"))
		o.set("channel: experimental")
	}, (*owner).setTerm},
	"a pin below the floor gets its line": {"", below("version: v2.0.0"), (*owner).paste},
	"a rollback names one release":        {"", below(`version: "<3", rollbackFrom: v3.0.0`), (*owner).paste},
	"a release for a later Kubernetes is gone around": {"", func(o *owner) {
		o.publish("v2.0.0", o.simple("Widget"))
		o.terms.Kubernetes = must(release.ParseConstraint("<1.20"))
		o.publish("v3.0.0", o.simple("Widget"))
		o.spec = "version: v3.0.0"
	}, (*owner).setTerm},
	"a pin gives way to a requirement": {"", func(o *owner) {
		o.publish("v1.0.0", o.simple("Widget"))
		o.publish("v2.0.0", o.simple("Widget", "a"))
		o.spec, o.needs = "version: v1.0.0", []string{"resources: [{kind: Widget, fields: [.spec.a]}]"}
	}, (*owner).setTerm},
	"a requirement asks for a release that there is": {"", func(o *owner) {
		o.publish("v2.0.0", o.simple("Widget"))
		o.spec, o.needs = "", []string{"minVersion: v3.0.0"}
	}, func(o *owner) {
		o.needs = []string{"minVersion: " + o.takes(`lower the minVersion of default/r0 to (\S+)\.`)}
	}},
	"a requirement does without the experimental channel": {"", func(o *owner) {
		o.publish("v2.0.0", o.simple("Widget"))
		o.needs = []string{"channel: experimental"}
	}, func(o *owner) {
		o.wantText(o.wayOut, "let default/r0 do without the experimental channel")
		o.needs = []string{""}
	}},
	"a requirement gives way to a pin": {"", func(o *owner) {
		o.publish("v1.0.0", o.simple("Widget"))
		o.publish("v2.0.0", o.simple("Widget"))
		o.apply("version: v1.0.0")
		o.needs = []string{`constraint: "<2"`}
	}, func(o *owner) {
		o.needs = []string{fmt.Sprintf(`constraint: "<=%s"`, o.takes(`let the constraint of default/r0 allow (\S+)\.`))}
	}},
}

func TestAdviceWorks(t *testing.T) {
	tests := map[string]func(*world){}
	for name, c := range advice {
		tests[name] = func(w *world) {
			o := &owner{world: w, spec: "version: v2.0.0"}
			isIt := func(f v1alpha1.Finding) bool { return f.Type == c.finding && !f.Accepted }
			c.setUp(o)
			plan := must(cmp.Or(o.planner, w.engine()).Plan(w.Context(), w.objects(o.spec, o.needs...)))
			conflict := ""
			if len(plan.Held) > 0 {
				conflict = plan.Held[0].Message
			} else if len(plan.Unsatisfied) > 0 {
				conflict = plan.Unsatisfied[0].Message
			}
			o.wayOut = conflict[strings.LastIndex(conflict, "\n")+1:]
			if i := slices.IndexFunc(plan.Findings, isIt); i >= 0 {
				o.told = plan.Findings[i].Message
			} else if c.finding != "" || plan.OK() {
				w.Fatalf("the owner is told only %v %v", plan.Findings, plan.Held)
			}
			w.Logf("%s\n%s", o.told, o.wayOut)

			c.follow(o)
			if plan = w.apply(o.spec, o.needs...); !plan.OK() || slices.ContainsFunc(plan.Findings, isIt) {
				w.Fatalf("with %s, the owner is told %v %v", o.spec, plan.Findings, plan.Held)
			}
			w.wantAt("v2.0.0", "Widget")
		}
	}
	onOneServer(t, tests)
}

func TestAdviceOfCheckWorks(t *testing.T) {
	t.Parallel()
	o := &owner{world: newWorld(t, testenv.Embedded(t))}
	widgets := func(version string, fields ...string) *testcrd.CRD {
		return noted(o.simple("Widget", fields...), "example.com/version", version)
	}
	o.byHand(append(kinds.InCluster(), widgets("v2.0.0", "a"))...)
	o.kubectl(fmt.Sprintf("apiVersion: crdpm.dev/v1alpha1\nkind: APIRequirement\nmetadata: {name: app, namespace: default}\n"+
		"spec: {export: %s, resources: [{kind: Widget, fields: [.spec.a]}]}", o.export), "create", "--validate=false", "-f-")

	o.told = o.wantChecked("[Downgrade]", widgets("v1.0.0", "a")).Findings[0].Message
	o.wantChecked("[]", widgets(o.takes(`use a release that is at least (\S+)\.`), "a"))

	o.told = o.wantChecked("[RequirementBroken]", widgets("v3.0.0")).Findings[0].Message
	o.wantChecked("[]", widgets("v3.0.0", o.takes(`it needs .* \.spec\.(\w+)\. To go on, use manifests that have that`)))
	o.kubectl("", "patch", "apirequirement", o.takes(`first upgrade what needs it, and with that default/(\w+)`), "--type=json", `-p=[{"op":"remove","path":"/spec/resources/0/fields"}]`)
	o.wantChecked("[]", widgets("v3.0.0"))

	object := o.widget("v1", "one", "spec: {a: x, colour: red}")
	o.told = o.check(string(must(object.MarshalJSON()))).Findings[0].Message
	unstructured.RemoveNestedField(object.Object, "spec", o.takes(`at \.spec\.(\w+)`))
	want(o.world, "findings without that field", o.check(string(must(object.MarshalJSON()))).Findings, "[]")
}

func TestTheAdviceOfEveryFindingIsFollowed(t *testing.T) {
	followed := maps.Clone(followedElsewhere)
	for name, c := range advice {
		followed[c.finding] = name
	}
	types := regexp.MustCompile(`FindingType = "(\w+)"`).FindAllStringSubmatch(string(must(os.ReadFile("../apis/v1alpha1/finding.go"))), -1)
	if len(types) == 0 {
		t.Fatal("finding.go declares no type")
	}
	for _, match := range types {
		if followed[v1alpha1.FindingType(match[1])] == "" {
			t.Errorf("no test follows the advice of %s: add a case to advice, or name its test in followedElsewhere", match[1])
		}
	}
}

// takes returns what the group of a pattern matches in what the owner was told.
func (o *owner) takes(pattern string) string {
	o.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(o.told + "\n" + o.wayOut)
	if match == nil {
		o.Fatalf("the owner is not told %s", pattern)
	}
	return match[1]
}

// set puts fields, given as YAML, into the spec.
func (o *owner) set(fields string) {
	var spec, more map[string]json.RawMessage
	must(0, yaml.Unmarshal([]byte("{"+o.spec+"}"), &spec))
	must(0, yaml.Unmarshal([]byte("{"+fields+"}"), &more))
	maps.Copy(spec, more)
	all := must(json.Marshal(spec))
	o.spec = string(all[1 : len(all)-1])
}

// paste sets the fields that the way out quotes, up to any alternative to them. The finding, if there is one, must quote them too.
func (o *owner) paste() {
	first, _, _ := strings.Cut(o.wayOut, "to take ")
	for _, quoted := range regexp.MustCompile("`(\\w+: .*?)`").FindAllStringSubmatch(first, -1) {
		o.wantText(cmp.Or(o.told, o.wayOut), quoted[0])
		o.set(strings.Replace(quoted[1], "VERSION", "v1.0.0", 1))
	}
}

func (o *owner) setTerm() {
	o.set(strings.Replace(o.takes(`set the (\w+ of the CrdExtension to \S+)\.$`), " of the CrdExtension to", ":", 1))
}

// The rival's CrdExtension is in no later run, as if it were deleted.
func (o *owner) disownAndPaste() {
	rival := o.takes("`crdpm disown (\\w+)`")
	o.wantText(o.told, "delete the CrdExtension "+rival)
	must(o.engine().Disown(o.Context(), rival))
	o.paste()
}

func editing(patch string) func(*owner) {
	return func(o *owner) {
		must(0, o.patch("v1", o.takes(`default/(\w+)\. .*(?:Edit them|Set the field)`), patch))
	}
}

// changing sets up one of changes.
func changing(name string) func(*owner) {
	return func(o *owner) {
		c := changes[name]
		o.publish("v1.0.0", o.crd("Widget", slices.Clone(c.old)...))
		o.publish("v2.0.0", o.crd("Widget", slices.Clone(c.now)...))
		o.apply("version: v1.0.0")
		o.create("v1", "a", c.content)
	}
}

// below installs v3.0.0, and then asks for less.
func below(spec string) func(*owner) {
	return func(o *owner) {
		o.publish("v2.0.0", o.simple("Widget"))
		o.publish("v3.0.0", o.simple("Widget", "a"))
		o.apply("version: v3.0.0")
		o.spec = spec
	}
}

func carrying(allowed, more string) func(*owner) {
	return func(o *owner) {
		o.publishWithPolicy("v2.0.0", o.policy(allowed, more), o.simple("Widget"))
		o.set("applyPolicies: true")
	}
}

func installedByHand(fields ...string) func(*owner) {
	return func(o *owner) {
		o.publish("v1.0.0", o.simple("Widget"))
		o.publish("v2.0.0", o.simple("Widget", "a"))
		o.byHand(o.simple("Widget", fields...))
	}
}

func installedByHelm(annotations map[string]string) func(*owner) {
	return func(o *owner) {
		charted, other := noted(o.simple("Widget"), "test", o.export), noted(o.simple("Gadget"), "test", o.export)
		charted.Annotations = annotations
		o.publish("v1.0.0", o.simple("Widget"))
		o.publish("v2.0.0", o.simple("Widget", "a"))
		o.helmUpgradeTo(charted, other)
		o.server.AwaitCRD(o, "True", charted.Name, `{.status.conditions[?(@.type=="Established")].status}`)
		o.set("adopt: true")
	}
}

// helmUpgradeTo gives the release a chart with just these CRDs among its templates.
func (o *owner) helmUpgradeTo(crds ...*testcrd.CRD) {
	chart := o.chart("v1")
	// Of one document, Helm reads only the first object.
	documents := strings.ReplaceAll(testcrd.Manifest(o, crds...), "\n", "\n---\n")
	must(0, os.WriteFile(filepath.Join(chart, "templates", "widget.json"), []byte(documents), 0o600))
	o.server.MustHelm(o, "upgrade", "--install", "--disable-openapi-validation", o.export, chart)
}

func (o *owner) rivalHas(crd *testcrd.CRD) {
	rival := newWorld(o.TB, o.server)
	rival.publish("v7.0.0", crd)
	rival.apply("version: v7.0.0")
}

// outside returns a CRD of another API group.
func (o *owner) outside(prefix string) *testcrd.CRD {
	return testcrd.New(prefix+"."+o.group, "Gadget", testcrd.Version("v1"))
}

func (o *owner) clusterWide() *testcrd.CRD {
	crd := o.simple("Widget")
	crd.Spec.Scope = apiextensionsv1.ClusterScoped
	return crd
}
