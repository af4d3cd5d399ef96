package planner

import (
	"slices"

	"github.com/crdpm/crdpm/internal/engine/plan"
)

// order returns the operations that carry a plan out. Each name is that of a type in the package rollout.
func order(p *plan.Plan) []plan.Operation {
	var ops operations
	ops.add("retreat", upkeep(p.Retreats), every)
	if len(p.Retreats) > 0 && len(p.Steps) > 0 {
		ops.add("planAgain", upkeep(p.Retreats), every) // The API server could judge no step under a bridge.
		return ops
	}
	ops.add("checkBackups", p.Steps, func(s plan.Step) bool { return s.BacksUp })
	ops.add("liftFence", upkeep(p.Fences), every)

	policies, all := p.Policies, waves(p.Hops())
	for n, wave := range all {
		steps := slices.Concat(wave...)
		// The plan's own look will do where it was just now, and there is nothing to back up.
		// A conversion has its last look under the bridge.
		late := n > 0 || slices.ContainsFunc(steps, plan.Step.NeedsFence)
		needsLook := func(s plan.Step) bool { return s.Action == plan.Update && !s.NeedsBridge() && (late || s.MayBackUp()) }

		ops.add("migrateBehindWebhook", steps, plan.Step.DropsWebhook)
		ops.add("raiseFence", steps, plan.Step.NeedsFence)
		ops.add("drain", steps, plan.Step.NeedsFence)
		ops.add("lookAgain", steps, needsLook)
		ops.add("raiseBridge", steps, plan.Step.NeedsBridge)
		ops.add("drain", steps, plan.Step.NeedsBridge)
		ops.add("lookAgain", steps, plan.Step.NeedsBridge)
		ops.add("rehearse", steps, plan.Step.NeedsBridge)
		ops.add("convertObjects", steps, plan.Step.NeedsBridge)

		// Gates close before an export's last CRDs bring their fields. Else a consumer
		// could come to rely on one, if only after a kill, and so keep its gate open.
		closes := func(s plan.PolicyStep) bool {
			return s.ClosesGates() && moves(wave, s.Export) && !moves(slices.Concat(all[n+1:]...), s.Export)
		}
		ops.addPolicies(plan.Only(policies, closes))
		policies = slices.DeleteFunc(slices.Clone(policies), closes)

		for _, hop := range wave {
			ops.add("lookForClients", hop, plan.Step.StopsServing)
			ops.add("write", hop, every)
			ops.add("moveStorage", hop, plan.Step.TriesWebhook)
		}
	}
	ops.addPolicies(policies)
	return ops
}

// orderMigrations returns the operations for the CRDs that are due one.
func orderMigrations(steps []plan.Step) []plan.Operation {
	var ops operations
	ops.add("settle", steps, func(s plan.Step) bool {
		m, _ := plan.MigrationOf(s.Before)
		return len(m.From) > 0
	})
	ops.add("migrate", steps, every)
	return ops
}

type operations []plan.Operation

// add adds one for the steps that need it, if any do.
func (ops *operations) add(name string, steps []plan.Step, needs func(plan.Step) bool) {
	if steps = plan.Only(steps, needs); len(steps) > 0 {
		*ops = append(*ops, plan.Operation{Name: name, Steps: steps})
	}
}

func (ops *operations) addPolicies(steps []plan.PolicyStep) {
	if len(steps) > 0 {
		*ops = append(*ops, plan.Operation{Name: "writePolicies", Policies: steps})
	}
}

func every(plan.Step) bool { return true }

func upkeep(names []string) (steps []plan.Step) {
	for _, name := range names {
		steps = append(steps, plan.Step{CRD: name})
	}
	return steps
}

// waves groups neighbouring hops of different exports, which can share one drain.
func waves(hops [][]plan.Step) (waves [][][]plan.Step) {
	for _, hop := range hops {
		if len(waves) == 0 || moves(waves[len(waves)-1], hop[0].Export) {
			waves = append(waves, nil)
		}
		waves[len(waves)-1] = append(waves[len(waves)-1], hop)
	}
	return waves
}

func moves(hops [][]plan.Step, export string) bool {
	return slices.ContainsFunc(hops, func(hop []plan.Step) bool { return hop[0].Export == export })
}
