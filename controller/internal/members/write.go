package members

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdpm/crdpm/controller/internal/mirror"
	"github.com/crdpm/crdpm/controller/internal/waves"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

const (
	firstRetry, lastRetry = time.Second, time.Minute

	fieldOwner = client.FieldOwner("crdpm-hub")
	// strict has a member whose crdpm is older refuse what it would otherwise drop.
	strict = client.FieldValidation(metav1.FieldValidationStrict)
)

var errAltered = errors.New("something there alters what the hub writes, such as an admission webhook")

// A write stands in for the member's own report until the watch shows what came of it.
type write struct {
	// basis is the resourceVersion that it is conditional on, so any other is at least as new as the write.
	basis, target string
	// expires is when the member has been listed again. It ends a write whose object came and went unseen.
	expires time.Time
	report  waves.Report
	failed  bool
}

func (s Sight) basis() string {
	if s.seen == nil {
		return ""
	}
	return s.seen.resourceVersion
}

// writing returns the report of a write that is under way, or has failed.
func (s Sight) writing() (_ waves.Report, ok bool) {
	s.link.mu.Lock()
	defer s.link.mu.Unlock()
	w := s.link.writes[s.target.export]
	switch {
	case w == nil:
	case w.failed && w.target == s.target.hash, !w.failed && w.basis == s.basis() && time.Now().Before(w.expires):
		return w.report, true
	default:
		delete(s.link.writes, s.target.export)
	}
	return waves.Report{}, false
}

// A request writes to the member, and fails unless that then holds what was meant.
type request func(context.Context, client.Client) error

// Ask has the member judge the target, and leaves the rest of its spec as it is. If it
// has the target already, that withdraws an earlier question, which it would otherwise go on answering.
func (s Sight) Ask(ctx context.Context) {
	t, preview, judging := s.target, s.target.preview(), waves.Report{Phase: waves.Judging}
	asked := func(e *extension) bool { return e.preview == t.hash }
	if s.seen != nil && t.isSpecOf(s.seen) {
		s.send(ctx, judging, s.patch("remove", "/spec/preview", nil, func(e *extension) bool { return e.preview == "" }))
		return
	} else if s.seen != nil {
		s.send(ctx, judging, s.patch("add", "/spec/preview", preview, asked))
		return
	}
	s.send(ctx, judging, func(ctx context.Context, c client.Client) error {
		created := &v1alpha1.CrdExtension{
			ObjectMeta: metav1.ObjectMeta{Name: t.export, Labels: map[string]string{v1alpha1.HubLabel: t.hub}},
			// A controller that is older than its CRDs does not know the mode, but does know suspend.
			Spec: v1alpha1.CrdExtensionSpec{Source: t.spec.Source, Mode: v1alpha1.ModePreview, Suspend: true, Preview: preview.DeepCopy()},
		}
		return s.check(c.Create(ctx, created, fieldOwner, strict), created, asked)
	})
}

// Update gives a member that has said yes the spec of the target.
func (s Sight) Update(ctx context.Context) {
	spec := s.target.spec
	spec.ApprovedPlan = cmp.Or(spec.ApprovedPlan, s.seen.approvedPlan)
	s.send(ctx, waves.Report{Phase: waves.Updating}, s.patch("add", "/spec", spec, s.target.isSpecOf))
}

// Call sends a steady member a roll call, for its controller to answer.
func (s Sight) Call(ctx context.Context, call string) {
	s.send(ctx, waves.Report{Called: call}, func(ctx context.Context, c client.Client) error {
		body, err := json.Marshal(metav1.PartialObjectMetadata{
			ObjectMeta: metav1.ObjectMeta{ResourceVersion: s.basis(), Annotations: map[string]string{v1alpha1.RollCallAnnotation: call}},
		})
		if err != nil {
			return err
		}
		patched := &v1alpha1.CrdExtension{ObjectMeta: metav1.ObjectMeta{Name: s.target.export}}
		if err = c.Patch(ctx, patched, client.RawPatch(types.MergePatchType, body), fieldOwner); err == nil && patched.Annotations[v1alpha1.RollCallAnnotation] != call {
			return errAltered
		}
		return err
	})
}

// patch leaves alone the fields that only a newer member knows.
func (s Sight) patch(op, path string, value any, took func(*extension) bool) request {
	return func(ctx context.Context, c client.Client) error {
		body, err := json.Marshal([]map[string]any{
			{"op": "replace", "path": "/metadata/resourceVersion", "value": s.basis()},
			{"op": op, "path": path, "value": value},
		})
		if err != nil {
			return err
		}
		patched := &v1alpha1.CrdExtension{ObjectMeta: metav1.ObjectMeta{Name: s.target.export}}
		return s.check(c.Patch(ctx, patched, client.RawPatch(types.JSONPatchType, body), fieldOwner, strict), patched, took)
	}
}

func (s Sight) check(err error, stored *v1alpha1.CrdExtension, took func(*extension) bool) error {
	if err == nil && !took(s.link.keep(stored)) {
		return errAltered
	}
	return err
}

// send returns at once. A write that fails is tried again only as a dry run, until that
// passes: whether it is still due then is for a new decision to say.
func (s Sight) send(ctx context.Context, meanwhile waves.Report, do request) {
	l, export := s.link, s.target.export
	w := &write{basis: s.basis(), target: s.target.hash, expires: time.Now().Add(2 * renew), report: meanwhile}
	l.mu.Lock()
	l.writes[export] = w
	l.mu.Unlock()
	go func() {
		err := s.try(ctx, l.client, do)
		if err == nil {
			return
		}
		for pause := firstRetry; err != nil && s.fail(w, err, pause == firstRetry); pause = min(2*pause, lastRetry) {
			select {
			case <-time.After(pause):
				err = s.try(ctx, client.NewDryRunClient(l.client), do)
			case <-ctx.Done():
				err = nil
			case <-l.ended:
				return
			}
		}
		l.mu.Lock()
		if l.writes[export] == w {
			delete(l.writes, export)
		}
		l.mu.Unlock()
		l.extensions.Changed(export)
	}()
}

// try takes it for no failure that somebody else came first, since the watch brings what they did.
func (s Sight) try(ctx context.Context, c client.Client, do request) error {
	ctx, cancel := context.WithTimeoutCause(ctx, mirror.Patience, mirror.ErrSilent)
	defer cancel()
	err := do(ctx, c)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) && s.seen != nil {
		return nil
	}
	return err
}

// fail records why a write has failed, and reports whether that still matters.
func (s Sight) fail(w *write, err error, first bool) bool {
	l, export := s.link, s.target.export
	report := l.unreachable(err)
	if apierrors.IsBadRequest(err) || apierrors.IsInvalid(err) {
		report = waves.Report{Phase: waves.Blocked, Message: l.fit("it refuses the CrdExtension; if its crdpm is older than the hub's, run `crdpm install` there: " + err.Error())}
	} else if apierrors.IsForbidden(err) || errors.Is(err, errAltered) {
		report.Phase = waves.Blocked
	}
	l.mu.Lock()
	// A write that was altered has had its effect, which the watch may have shown already.
	matters := l.writes[export] == w || first && l.writes[export] == nil && errors.Is(err, errAltered)
	if matters {
		w.report, w.failed, l.writes[export] = report, true, w
	}
	l.mu.Unlock()
	l.extensions.Changed(export)
	return matters
}
