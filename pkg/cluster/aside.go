package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
	"github.com/crdpm/crdpm/solver"
)

// An exportError lies with one export: its spec, its source, its CRDs or the rights for it.
type exportError struct {
	export string
	error
}

func (e *exportError) Unwrap() error { return e.error }

// faultOf lays an error, which may be nil, at an export's door.
func faultOf(export string, err error) error {
	if err == nil || errors.Is(err, ErrStale) { // A new plan is the answer to that.
		return err
	}
	return &exportError{export, err}
}

// SetAside returns the objects for another try, if a run on them failed through
// an export that is not in their focus. That export then stays as it is, and
// the plan is not about it. What is installed of it still binds the others.
func (o Objects) SetAside(failure error) (_ Objects, ok bool) {
	var export string
	if fault, ok := errors.AsType[*exportError](failure); ok {
		export = fault.export
	} else if missing, ok := errors.AsType[*RightsError](failure); ok {
		export = missing.Export
	}
	if o.Extension(export) == nil || slices.Contains(o.focus(), export) || o.aside[export] != nil {
		return o, false
	}
	aside := map[string]error{export: failure}
	maps.Copy(aside, o.aside)
	o.aside = aside
	return o, true
}

// openAside is open for an export that is set aside, and cannot fail. It goes by
// no more of the spec than tells where the releases are, and by the cache if that is the trouble.
func (s *sources) openAside(ctx context.Context, objects Objects, name string) *export {
	extension, fault := *objects.Extension(name), objects.aside[name]
	spec := extension.Spec
	extension.Spec = v1alpha1.CrdExtensionSpec{Source: spec.Source, Registry: spec.Registry, Verify: spec.Verify, Groups: spec.Groups, Mode: spec.Mode}
	_, unreachable := errors.AsType[*registry.Error](fault)
	x, err := s.open(ctx, Objects{Extensions: []v1alpha1.CrdExtension{extension}, repair: objects.repair || unreachable}, name)
	if err != nil {
		x = &export{Export: solver.Export{Name: name, Struck: map[release.ID]solver.Obstacle{}}, spec: &extension.Spec}
	}
	x.fault, x.elsewhere, x.Fixed = fault, true, true
	x.listing, x.releases, x.empty = registry.Listing{}, nil, nil // Nothing of it is downloaded or confirmed.
	x.requires = slices.Concat(x.requires, extension.Status.Requires)
	return x
}

// shield keeps what an export requires from moving, if that export is set aside
// and installed, and nothing tells what its release needs.
func (q *question) shield(x *export) {
	in := x.Installed
	if in == nil {
		return
	}
	if c := x.candidate(in.ID); c != nil && (in.Digest == "" || in.Digest == c.Digest) {
		return
	}
	x.Candidates = nil
	for _, name := range x.requires {
		if required := q.export(name); required != nil && required.Installed != nil {
			required.keepToInstalled(solver.Obstacle{
				Reason: fmt.Sprintf("it might break %s, whose installed release cannot be read", x.Name),
				Remedy: "mend the CrdExtension " + x.Name,
			})
		}
	}
}
