package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/crdpm/crdpm/internal/jsonpatch"
	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/diff"
)

// A Migration rewrites the objects of a CRD, so that nothing of them depends on
// an older API version: not how they are stored, and not their managedFields.
type Migration struct {
	Export string `json:"export"`
	CRD    string `json:"crd"`
	// From are the other versions in which objects may be stored, and To is the storage version.
	From []string `json:"from"`
	To   string   `json:"to"`

	// Done is set once it is finished, and Objects is then how many were rewritten.
	Done    bool `json:"done"`
	Objects int  `json:"objects"`
	// Message says why it cannot be finished, if it was tried.
	Message string `json:"message,omitempty"`
	// Backup is where objects were saved that lost something by it.
	Backup string `json:"backup,omitempty"`
}

// migration returns the one that a CRD is due, if any.
func (l *liveCRD) migration() (_ Migration, due bool) {
	m := Migration{Export: l.marks.export, CRD: l.Name, To: crd.Storage(&l.Spec)}
	m.From = slices.DeleteFunc(append([]string{}, l.Status.StoredVersions...), func(v string) bool { return v == m.To })
	return m, l.marks.export != "" && !l.bridged() && (len(m.From) > 0 || l.Annotations[retiredAnnotation] != "")
}

func (v view) migrations(wanted func(export string) bool) []Migration {
	due := []Migration{}
	for _, name := range slices.Sorted(maps.Keys(v)) {
		if m, ok := v[name].migration(); ok && wanted(m.Export) {
			due = append(due, m)
		}
	}
	return due
}

// Migrate carries out the migrations that the exports of the CrdExtensions are
// due, and tells how each went. It can be stopped and run again at any point.
func (e *Engine) Migrate(ctx context.Context, objects Objects) (done []Migration, err error) {
	for range maxReplans {
		var finished []Migration
		finished, err = e.migrateAll(ctx, objects)
		if !errors.Is(err, ErrStale) {
			return append(done, finished...), err
		}
		done = append(done, slices.DeleteFunc(finished, func(m Migration) bool { return !m.Done })...)
	}
	return done, err
}

func (e *Engine) migrateAll(ctx context.Context, objects Objects) (finished []Migration, err error) {
	live, err := e.observe(ctx, func(_, export string) bool { return objects.tends(export) })
	if err != nil {
		return nil, err
	}
	due := live.migrations(objects.tends)
	var moving []*liveCRD
	for _, m := range due {
		if len(m.From) > 0 {
			moving = append(moving, live[m.CRD])
		}
	}
	if err := e.settle(ctx, moving...); err != nil {
		return nil, err
	}
	var failures []error
	for _, m := range due {
		x, err := parseExtension(objects.Extension(m.Export))
		if err != nil {
			return finished, fmt.Errorf("CrdExtension %s is %w: %w", m.Export, ErrInvalid, err)
		}
		// One CRD's failure is no reason to leave the others.
		if _, err := e.migrate(ctx, live[m.CRD], x.accept, &m); err != nil {
			m.Message = err.Error()
			failures = append(failures, err)
		}
		finished = append(finished, m)
	}
	return finished, errors.Join(failures...)
}

// settle returns once no request can write an object of the CRDs in another
// version than their storage version.
func (e *Engine) settle(ctx context.Context, crds ...*liveCRD) error {
	if len(crds) == 0 {
		return nil
	}
	if _, err := e.awaitServed(ctx, crds); err != nil {
		return err
	}
	return e.drain(ctx)
}

// migrate rewrites the objects of a settled CRD, and only then records that it did.
func (e *Engine) migrate(ctx context.Context, live *liveCRD, accept []acceptance, m *Migration) (*liveCRD, error) {
	through := losslessVersion(live)
	if through == "" {
		m.Message = fmt.Sprintf("no served version of %s holds all that %s does, so its objects cannot be rewritten whole", m.CRD, m.To)
		return live, nil
	}
	// The upgrade that made it due has checked this, unless somebody else made it.
	in, err := newInspection(live, live, accept, scan.RatchetsAll)
	if err == nil {
		m.Backup, err = e.secure(ctx, in)
	}
	if blocked, ok := errors.AsType[*blockedError](err); ok {
		m.Message = blocked.findings[slices.IndexFunc(blocked.findings, isBlocking)].Message
		return live, nil
	} else if err != nil {
		return nil, err
	}

	if m.Objects, m.Message, err = e.rewriteAll(ctx, live, through, len(m.From) > 0); err != nil || m.Message != "" {
		return live, err
	}
	if len(m.From) > 0 {
		live, err = e.patchStatus(ctx, live, jsonpatch.Set("/status/storedVersions", []string{m.To}))
	}
	if err == nil && live.Annotations[retiredAnnotation] != "" {
		live, err = e.patch(ctx, live, jsonpatch.Unset("/metadata/annotations"+jsonpatch.Key(retiredAnnotation)))
	}
	m.Done = err == nil
	return live, err
}

// losslessVersion returns a served version through which a write prunes no more
// than the storage version does, or "" if there is none.
func losslessVersion(live *liveCRD) string {
	storage := crd.Version(&live.Spec, crd.Storage(&live.Spec))
	if storage.Served {
		return storage.Name
	}
	for i := range live.Spec.Versions {
		v := &live.Spec.Versions[i]
		loses := func(c diff.Change) bool { return c.Severity != diff.Safe && c.Type.AltersData() }
		if v.Served && (crd.Webhook(&live.Spec) != nil || !slices.ContainsFunc(diff.CompareVersions(storage, v), loses)) {
			return v.Name
		}
	}
	return ""
}
