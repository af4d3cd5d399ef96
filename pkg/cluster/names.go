package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// checkIdentity finds a change to what is immutable. A dry run misses it where
// the CRD comes from an earlier hop.
func checkIdentity(s *Step) []v1alpha1.Finding {
	switch {
	case s.before == nil:
	case s.before.Spec.Scope != s.target.Spec.Scope:
		return s.block(v1alpha1.FindingRefused, "%s would change its spec.scope, which is immutable", s.CRD)
	case s.before.Spec.Names.Kind != s.target.Spec.Names.Kind:
		return s.block(v1alpha1.FindingRefused, "%s would change its spec.names.kind, which is immutable", s.CRD)
	}
	return nil
}

// checkNames finds a name that another CRD of the group has. The API server
// stores such a CRD, and then does not serve it by that name.
func checkNames(s *Step, before, after view) []v1alpha1.Finding {
	name, holder := takenName(s.target, after)
	if holder == "" {
		// A name can pass from one CRD to another, unless that one waits for a name itself.
		if name, holder = takenName(s.target, before); holder == "" {
			return nil
		}
		if _, waitsFor := takenName(after[holder], before); waitsFor == "" {
			return nil
		}
	}
	return s.block(v1alpha1.FindingNameConflict, "%s cannot have the %s, which %s has", s.CRD, name, holder)
}

// takenName returns a name that the CRD asks for, and another CRD that holds it.
func takenName(asking *liveCRD, v view) (name, holder string) {
	wanted := crd.Claims(&asking.Spec.Names)
	for _, holder := range slices.Sorted(maps.Keys(v)) {
		other := v[holder]
		if holder == asking.Name || other.Spec.Group != asking.Spec.Group {
			continue
		}
		held := &other.Spec.Names
		if other.ResourceVersion != "" {
			held = &other.Status.AcceptedNames
		}
		for _, name := range crd.Claims(held) {
			if slices.Contains(wanted, name) {
				return name, holder
			}
		}
	}
	return "", ""
}

// reserveNames looks once more that the names which a hop newly takes are free,
// and keeps this engine's other runs from taking them until release is called.
// Two exports that claim one CRD then never both get half of theirs.
func (e *Engine) reserveNames(ctx context.Context, hop []Step) (release func(), err error) {
	created := only(hop, func(s Step) bool { return s.before == nil })
	if len(created) == 0 {
		return func() {}, nil
	}
	var groups []string
	for _, s := range created {
		groups = append(groups, s.target.Spec.Group)
	}
	unlock := e.lockGroups(groups)
	now, err := e.observe(ctx, func(name, _ string) bool { return slices.Contains(groups, crd.Group(name)) })
	if err != nil {
		unlock()
		return nil, err
	}
	after := maps.Clone(now)
	for _, s := range hop {
		after[s.CRD] = s.target
	}
	for _, s := range created {
		if now[s.CRD] != nil || checkNames(&s, now, after) != nil {
			unlock()
			return nil, fmt.Errorf("CRD %s %w", s.CRD, ErrStale)
		}
	}
	return unlock, nil
}

// lockGroups takes their locks in order, so that no two runs wait for each other.
func (e *Engine) lockGroups(groups []string) (unlock func()) {
	var locks []*sync.Mutex
	for _, group := range slices.Compact(slices.Sorted(slices.Values(groups))) {
		stored, _ := e.groups.LoadOrStore(group, &sync.Mutex{})
		lock := stored.(*sync.Mutex)
		lock.Lock()
		locks = append(locks, lock)
	}
	return func() {
		for _, lock := range locks {
			lock.Unlock()
		}
	}
}
