package planner

import (
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/admission/gate"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/release"
)

// update returns a step of an export's one CRD to a minor version, with the given traits.
func update(export string, minor uint64, traits ...func(*plan.Step)) plan.Step {
	def := testcrd.New(export+".example.com", "Widget", testcrd.Version("v1alpha1"), testcrd.Version("v1"))
	s := plan.Step{
		Export: export, ID: release.ID{Version: release.NewVersion(1, minor, 0)}, CRD: export, Action: plan.Update,
		Before: live.New(def, live.Marks{}), Target: live.New(def.DeepCopy(), live.Marks{}),
	}
	for _, trait := range traits {
		trait(&s)
	}
	return s
}

func creating(s *plan.Step) { s.Action, s.Before = plan.Create, nil }
func pruning(s *plan.Step)  { s.Fence = []string{".spec.a"} }

func accepting(s *plan.Step) {
	s.Accept, s.BacksUp = []plan.Acceptance{{CRD: s.CRD}}, true
}

func unserving(s *plan.Step) { s.Target.Spec.Versions[0].Served = false }

func converting(s *plan.Step) { s.Move, s.BacksUp = &plan.Move{}, true }

func behindWebhook(c *live.CRD) {
	c.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{
		Strategy: apiextensionsv1.WebhookConverter,
		Webhook:  &apiextensionsv1.WebhookConversion{ClientConfig: &apiextensionsv1.WebhookClientConfig{}},
	}
}

func droppingWebhook(s *plan.Step) { behindWebhook(s.Before) }

func storingBehindWebhook(s *plan.Step) {
	behindWebhook(s.Target)
	s.Target.Spec.Versions[0].Storage, s.Target.Spec.Versions[1].Storage = false, true
}

func TestOrder(t *testing.T) {
	type steps = []plan.Step
	const conversion = "raiseBridge(a) drain(a) lookAgain(a) rehearse(a) convertObjects(a)"
	gates := plan.PolicyStep{Export: "a", Name: gate.PolicyName("a"), Action: plan.Create}
	carried := plan.PolicyStep{Export: "a", Name: "carried", Action: plan.Create}
	opened := plan.PolicyStep{Export: "a", Name: gates.Name, Action: plan.Remove}

	for name, c := range map[string]struct {
		plan.Plan
		want string
	}{
		"nothing to do":    {},
		"an install":       {plan.Plan{Steps: steps{update("a", 1, creating)}}, "write(a)"},
		"a safe change":    {plan.Plan{Steps: steps{update("a", 1)}}, "write(a)"},
		"a field goes":     {plan.Plan{Steps: steps{update("a", 1, pruning)}}, "raiseFence(a) drain(a) lookAgain(a) write(a)"},
		"an accepted loss": {plan.Plan{Steps: steps{update("a", 1, accepting)}}, "checkBackups(a) lookAgain(a) write(a)"},
		"a conversion":     {plan.Plan{Steps: steps{update("a", 1, converting)}}, "checkBackups(a) " + conversion + " write(a)"},
		"a version goes": {
			plan.Plan{Steps: steps{update("a", 1, unserving, converting)}},
			"checkBackups(a) " + conversion + " lookForClients(a) write(a)",
		},
		"a webhook comes": {plan.Plan{Steps: steps{update("a", 1, storingBehindWebhook)}}, "write(a) moveStorage(a)"},
		"a webhook goes": {
			plan.Plan{Steps: steps{update("a", 1, droppingWebhook, pruning)}},
			"migrateBehindWebhook(a) raiseFence(a) drain(a) lookAgain(a) write(a)",
		},
		"two exports share a drain, after which both are looked at again": {
			plan.Plan{Steps: steps{update("a", 1, pruning), update("b", 1)}},
			"raiseFence(a) drain(a) lookAgain(a b) write(a) write(b)",
		},
		"a later hop is looked at again": {
			plan.Plan{Steps: steps{update("a", 1), update("a", 2)}},
			"write(a) lookAgain(a) write(a)",
		},
		"a fence is passed before a bridge holds writers off": {
			plan.Plan{Steps: steps{update("a", 1, converting), update("b", 1, pruning)}},
			"checkBackups(a) raiseFence(b) drain(b) lookAgain(b) " + conversion + " write(a) write(b)",
		},
		"gates close before the last hop, and other policies come last": {
			plan.Plan{Steps: steps{update("a", 1, creating), update("a", 2)}, Policies: []plan.PolicyStep{carried, gates}},
			"write(a) lookAgain(a) writePolicies(crdpm-gates-a) write(a) writePolicies(carried)",
		},
		"gates open last": {
			plan.Plan{Steps: steps{update("a", 1)}, Policies: []plan.PolicyStep{opened}},
			"write(a) writePolicies(crdpm-gates-a)",
		},
		"what a killed run left": {plan.Plan{Retreats: []string{"a"}, Fences: []string{"b"}}, "retreat(a) liftFence(b)"},
		"another conversion than the one under way": {
			plan.Plan{Retreats: []string{"a"}, Steps: steps{update("a", 1, converting)}},
			"retreat(a) planAgain(a)",
		},
	} {
		if got := tell(order(&c.Plan)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestOrderOfMigrations(t *testing.T) {
	storing := func(versions ...string) func(*plan.Step) {
		return func(s *plan.Step) { s.Before.Status.StoredVersions = versions }
	}
	got := tell(orderMigrations([]plan.Step{update("a", 1, storing("v1alpha1", "v1")), update("b", 1, storing("v1alpha1"))}))
	if want := "settle(a) migrate(a b)"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func tell(ops []plan.Operation) string {
	var told []string
	for _, op := range ops {
		var names []string
		for _, s := range op.Steps {
			names = append(names, s.CRD)
		}
		for _, s := range op.Policies {
			names = append(names, s.Name)
		}
		told = append(told, op.Name+"("+strings.Join(names, " ")+")")
	}
	return strings.Join(told, " ")
}
