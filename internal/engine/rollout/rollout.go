// Package rollout carries plans out. Each operation is a type in a file of its own,
// named op_*.go, whose comment says what becomes of it if the run is killed or fails.
//
// All that a run knows of earlier ones is on the CRDs, so any run carries on from any other.
package rollout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/crdpm/crdpm/internal/engine/clients"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/store/backup"
)

// A Rollout changes one cluster. It is safe for concurrent use.
type Rollout struct {
	Cluster kube.Writer
	Clients *clients.Finder
	Backups backup.Store
	// Drain is how long a request that began before a change of a CRD may still write.
	Drain time.Duration

	// groups holds a *group for each in which CRDs were created, by name.
	groups sync.Map
}

// An operation carries out each [plan.Operation] that has the name of its type.
type operation interface {
	// needed is its precondition, given a step's CRD as the run now has it, or nil. The other steps are left out.
	needed(*live.CRD) bool
	do(context.Context, *run, plan.Operation) error
}

var operations = map[string]operation{}

func register(op operation) { operations[reflect.TypeOf(op).Name()] = op }

// Operations returns the name of each, sorted.
func Operations() []string { return slices.Sorted(maps.Keys(operations)) }

// always is the precondition of an operation that the plan alone decides on.
type always struct{}

func (always) needed(*live.CRD) bool { return true }

// A run is one call of Sync or Migrate, over all the plans that it takes.
type run struct {
	*Rollout
	claims *claims
	plan   *plan.Plan
	manner Manner

	mu sync.Mutex
	// crds are as the plan found them, or as the run has left them since. Each write is on condition that they still are.
	crds live.View
	// backups and migrations are what the run has to tell.
	backups    []string
	migrations []plan.Migration
	// series holds the latest backup of each.
	series map[string]string
}

func (o *Rollout) newRun() *run {
	return &run{Rollout: o, claims: newClaims(o.Cluster, o.Drain), plan: &plan.Plan{}, crds: live.View{}, backups: []string{}, series: map[string]string{}}
}

// apply leaves a fence or a bridge up if it fails, for the next plan to use or to take down.
func (r *run) apply(ctx context.Context, p *plan.Plan) error {
	r.plan, r.crds = p, maps.Clone(p.Status.Live)
	for _, planned := range p.Operations {
		op, known := operations[planned.Name]
		if !known {
			return fmt.Errorf("there is no operation %s", planned.Name)
		}
		planned.Steps = plan.Only(planned.Steps, func(s plan.Step) bool { return op.needed(r.crd(s.CRD)) })
		if len(planned.Steps)+len(planned.Policies) == 0 {
			continue
		}
		if err := op.do(ctx, r, planned); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) crd(name string) *live.CRD {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.crds[name]
}

func (r *run) crdsOf(op plan.Operation) (crds []*live.CRD) {
	for _, s := range op.Steps {
		crds = append(crds, r.crd(s.CRD))
	}
	return crds
}

// saw notes CRDs as they now are.
func (r *run) saw(crds ...*live.CRD) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range crds {
		r.crds[c.Name] = c
	}
}

// each takes the steps side by side, each from its CRD as the run has it to the one that do returns.
// One that fails does not cancel the others, whose writes would be left in doubt.
func (r *run) each(ctx context.Context, op plan.Operation, do func(plan.Step, *live.CRD) (*live.CRD, error)) error {
	failures, err := parallel.Map(ctx, kube.CRDsAtOnce, op.Steps, func(_ context.Context, s plan.Step) (failure, _ error) {
		c, failure := do(s, r.crd(s.CRD))
		if failure == nil {
			r.saw(c)
		}
		return failure, nil
	})
	return cmp.Or(append(failures, err)...)
}
