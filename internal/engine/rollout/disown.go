package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/admission/policy"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
)

// ErrNeeded means that a CRD would stop working without crdpm.
var ErrNeeded = errors.New("still needs crdpm, for a conversion: let that finish, or turn serveOld off, before you disown it")

// Disowned is what crdpm has let go of. No list is nil.
type Disowned struct {
	Export string   `json:"export"`
	CRDs   []string `json:"crds"`
	// KeptPolicies came with the release, and stay in force. RemovedPolicies were generated. Each is a Kind/name.
	KeptPolicies    []string `json:"keptPolicies"`
	RemovedPolicies []string `json:"removedPolicies"`
}

// Disown removes the marks of an export from its CRDs and policies, along with
// any fence and the policies that crdpm generated. It can be run again after a failure.
func (o *Rollout) Disown(ctx context.Context, export string) (*Disowned, error) {
	view, err := o.Cluster.CRDs(ctx, func(_, owner string) bool { return owner == export })
	if err != nil {
		return nil, err
	}
	policies, err := o.Cluster.Policies(ctx, export)
	if err != nil {
		return nil, err
	}
	crds := view.Of(export)
	// A policy may forbid what comes next, and is better met before anything is written.
	for _, c := range crds {
		if c.Converting() || c.ServesOld() {
			return nil, fmt.Errorf("CRD %s %w", c.Name, ErrNeeded)
		} else if err := o.Cluster.TryUnmark(ctx, c); kube.IsRefusal(err) || kube.LacksRights(err) {
			return nil, fmt.Errorf("removing the marks of CRD %s: %w", c.Name, err)
		}
	}
	if err := o.liftFences(ctx, live.Names(plan.Only(crds, isFenced))); err != nil {
		return nil, err
	}
	d := &Disowned{Export: export, CRDs: live.Names(crds), KeptPolicies: []string{}, RemovedPolicies: []string{}}
	for _, p := range slices.Backward(policies) {
		if name := string(p.Kind) + "/" + p.Name; strings.HasPrefix(p.Name, policy.ReservedPrefix) {
			d.RemovedPolicies, err = append(d.RemovedPolicies, name), o.Cluster.RemovePolicy(ctx, p)
		} else {
			d.KeptPolicies, err = append(d.KeptPolicies, name), o.Cluster.UnmarkPolicy(ctx, p)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, name := range d.CRDs {
		if err := o.Cluster.Unmark(ctx, name); err != nil {
			return nil, fmt.Errorf("removing the marks of CRD %s: %w", name, err)
		}
	}
	return d, nil
}
