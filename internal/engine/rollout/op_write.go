package rollout

import (
	"context"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/schema/crd"
)

// write applies the CRDs of one hop, which takes their fences and bridges down, and waits until they
// are served. It is never undone: after a kill, the next run finishes the hop before anything else.
type write struct{ always }

func init() { register(write{}) }

func (write) do(ctx context.Context, r *run, op plan.Operation) (err error) {
	defer func() { err = plan.FaultOf(op.Steps[0].Export, err) }()
	groups, unlock := r.lockGroups(op.Steps)
	var written []*live.CRD
	if err = r.checkNames(ctx, op.Steps, groups); err == nil {
		written, err = parallel.LargestFirst(ctx, kube.CRDsAtOnce, op.Steps, func(s plan.Step) int { return s.Target.Spec.Size() }, r.write)
	}
	unlock()
	if err != nil {
		return err
	}
	served, err := r.Cluster.AwaitServed(ctx, written...)
	r.saw(served...)
	r.Cluster.Remember(served)
	return err
}

func (r *run) write(ctx context.Context, s plan.Step) (*live.CRD, error) {
	before, target := r.crd(s.CRD), s.Target
	switch {
	case s.MarksOnly:
		return r.Cluster.Mark(ctx, before, target)
	case s.NeedsBridge(): // Its target has no webhook.
		r.claims.rest(s.CRD)
	case s.TriesWebhook():
		target = storingAsBefore(s)
	}
	// The run's own writes, such as a fence or an adoption, hide for how long the version has been the preferred one.
	if found := r.plan.Status.Live[s.CRD]; found != nil && before != nil && found.Preferred() == before.Preferred() {
		target = target.Displacing(found, metav1.Now())
	}
	written, err := r.Cluster.Apply(ctx, before, target)
	if err == nil {
		r.Cluster.AwaitLifted(ctx, before)
	}
	return written, err
}

func creates(s plan.Step) bool { return s.Action == plan.Create }

// groupsOf returns the API groups in which steps create CRDs, sorted.
func groupsOf(steps []plan.Step) (groups []string) {
	for _, s := range plan.Only(steps, creates) {
		groups = append(groups, s.Target.Spec.Group)
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

// A group is an API group in which this process creates CRDs.
type group struct {
	sync.Mutex
	// entered is set once a run has come to its writes there.
	entered bool
}

// lockGroups keeps this process's other runs from taking names in them. Two exports that claim
// one CRD then never both get half of theirs. It locks in order, so that no two runs wait for each other.
func (o *Rollout) lockGroups(steps []plan.Step) (locked map[string]*group, unlock func()) {
	locked = map[string]*group{}
	for _, name := range groupsOf(steps) {
		stored, _ := o.groups.LoadOrStore(name, &group{})
		locked[name] = stored.(*group)
		locked[name].Lock()
	}
	return locked, func() {
		for _, g := range locked {
			g.entered = true
			g.Unlock()
		}
	}
}

// areEmpty reports whether the groups plainly have no CRD, which takes far less of the API server than a list of CRDs does.
func (r *run) areEmpty(ctx context.Context, groups map[string]*group) bool {
	for name, g := range groups {
		if g.entered || len(r.crds.Where(func(c *live.CRD) bool { return c.Spec.Group == name })) > 0 {
			return false
		}
		if served, err := r.Cluster.ServesGroup(ctx, name); served || err != nil {
			return false
		}
	}
	return true
}

// checkNames looks once more that the names which a hop newly takes are free.
func (r *run) checkNames(ctx context.Context, hop []plan.Step, groups map[string]*group) error {
	if r.areEmpty(ctx, groups) {
		return nil
	}
	now, err := r.Cluster.CRDs(ctx, func(name, _ string) bool { return groups[crd.Group(name)] != nil })
	if err != nil {
		return err
	}
	after := maps.Clone(now)
	for _, s := range hop {
		after[s.CRD] = s.Target
	}
	for _, s := range plan.Only(hop, creates) {
		if _, holder := live.NameConflict(s.Target, now, after); now[s.CRD] != nil || holder != "" {
			return live.Stale(s.CRD)
		}
	}
	return nil
}
