package restore

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/dynamic"

	"github.com/crdpm/crdpm/internal/text"
)

// A job brings back one saved state of one object.
type job struct {
	*restorer
	resource *resource
	saved    *saved
	// The object is read through window, and written through through.
	window, through *version
	// want is the saved content that the CRD has a place for.
	want content
	// written is the object after the job's last write, if there was one.
	written *object
}

// restore brings back the object of which these are copies, the latest first.
func (r *restorer) restore(ctx context.Context, res *resource, copies []*saved) (Result, error) {
	states, earlier := res.consolidate(copies)
	result := Result{Outcome: Unchanged}
	var written *object
	for _, state := range states {
		if written != nil && r.Write { // What the last job did is no edit.
			state.SetUID(written.GetUID())
			state.SetGeneration(written.GetGeneration())
		}
		j := job{restorer: r, resource: res, saved: state, written: written}
		step, err := j.run(ctx)
		if isAboutObject(err) {
			result.add(Result{Outcome: Failed, Message: err.Error()})
		} else if err != nil {
			return Result{}, err
		}
		result.add(step)
		written = j.written
	}
	result.add(earlier)
	return result, nil
}

func (j *job) run(ctx context.Context) (result Result, err error) {
	if j.window, err = j.resource.window(j.saved.object); err != nil {
		return result, err
	}
	all := contentOf(j.saved.object)
	j.want = j.resource.kept(j.window, all)
	for range maxConflicts {
		if result, err = j.attempt(ctx); !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
			break
		}
	}
	if homeless := missing(j.want, all); len(homeless) > 0 {
		result.add(Result{Outcome: Incomplete, Missing: homeless, Message: "the CRD has no place for " + list(homeless)})
	}
	return result, err
}

func list(paths []string) string { return text.List(paths, 5) }

func (j *job) client(v *version) dynamic.ResourceInterface {
	return v.client.Namespace(j.saved.GetNamespace())
}

func (j *job) attempt(ctx context.Context) (Result, error) {
	live, err := j.client(j.window).Get(ctx, j.saved.GetName(), metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		j.choose(j.want)
		return j.create(ctx)
	case err != nil:
		return Result{}, err
	}
	j.choose(j.want, contentOf(live))
	return j.update(ctx, live)
}

// choose writes through the version of the backup, unless that would prune something.
func (j *job) choose(contents ...content) {
	j.through = j.resource.served(j.saved.GetAPIVersion())
	if j.through == nil || slices.ContainsFunc(contents, func(c content) bool { return !holds(j.resource.kept(j.through, c), c) }) {
		j.through = j.window
	}
}

// request returns what to send, to give an object with o's metadata the contents.
func (j *job) request(o *object, body, status content) *object {
	o = withContent(o, overlay(body, status))
	o.SetAPIVersion(j.through.APIVersion)
	return o
}

func (j *job) update(ctx context.Context, live *object) (Result, error) {
	lacking := missing(contentOf(live), j.want)
	if len(lacking) == 0 {
		return Result{Outcome: Unchanged}, nil
	}
	body, status := j.compare(live)
	bodyEdit, statusEdit := j.edits(live, body, status)
	if edit := cmp.Or(bodyEdit, statusEdit); edit != "" && !j.Overwrite {
		return Result{
			Outcome: Edited,
			Missing: lacking,
			Message: fmt.Sprintf("%s since the backup, and differs at %s", edit, list(lacking)),
		}, nil
	}
	if !body.complete() {
		var err error
		live, err = j.client(j.through).Update(ctx, j.request(live, body.target(bodyEdit != ""), status.live), metav1.UpdateOptions{
			FieldManager: fieldManager,
			DryRun:       j.dryRun(),
		})
		if err != nil {
			return Result{}, err
		}
		j.written = live
	}
	if !status.complete() {
		if err := j.writeStatus(ctx, live, status.target(statusEdit != "")); body.complete() && err != nil {
			return Result{}, err
		} else if err != nil {
			return statusFailure(Result{Outcome: Restored, Restored: missing(body.live, body.want)}, missing(status.live, status.want), err)
		}
	}
	result := j.verify(Restored)
	result.Restored = slices.DeleteFunc(lacking, func(path string) bool { return slices.Contains(result.Missing, path) })
	return result, nil
}

func (j *job) create(ctx context.Context) (Result, error) {
	if j.saved.GetDeletionTimestamp() != nil && !j.Overwrite {
		return Result{Outcome: Edited, Message: "it was being deleted at the time of the backup, and is gone"}, nil
	}
	owners, dropped, err := j.livingOwners(ctx, j.saved.object)
	if err != nil {
		return Result{}, err
	}
	body, status := j.through.split(j.want)
	o := j.request(j.saved.object, body, nil)
	o.Object["metadata"] = content{}
	o.SetNamespace(j.saved.GetNamespace())
	o.SetName(j.saved.GetName())
	o.SetGenerateName(j.saved.GetGenerateName())
	o.SetLabels(j.saved.GetLabels())
	o.SetAnnotations(j.saved.GetAnnotations())
	o.SetFinalizers(j.saved.GetFinalizers())
	o.SetOwnerReferences(owners)

	o, err = j.client(j.through).Create(ctx, o, metav1.CreateOptions{FieldManager: fieldManager, DryRun: j.dryRun()})
	if apierrors.IsInvalid(err) {
		return Result{}, fmt.Errorf("it is gone, and a new object must meet all of the present schema: %w", err)
	} else if err != nil {
		return Result{}, err
	}
	j.written = o
	result := Result{Outcome: Created, Created: true}
	if len(dropped) > 0 {
		result.Message = "without its ownerReferences to what is gone: " + list(dropped)
	}
	if len(status) > 0 {
		write := j.writeStatus
		if !j.Write {
			write = j.validateStatus
		}
		if err := write(ctx, o, status); err != nil {
			return statusFailure(result, []string{".status"}, err)
		}
	}
	result.add(j.verify(Created))
	return result, nil
}

// writeStatus replaces the status that o has, and no other.
func (j *job) writeStatus(ctx context.Context, o *object, status content) error {
	client := j.client(j.through)
	for conflicts := 0; ; conflicts++ {
		body, _ := j.through.split(contentOf(o))
		after, err := client.UpdateStatus(ctx, j.request(o, body, status), metav1.UpdateOptions{
			FieldManager: fieldManager,
			DryRun:       j.dryRun(),
		})
		if err == nil {
			if !j.Write { // One dry run does not see the other.
				_, status = j.through.split(contentOf(after))
				after = j.request(after, body, status)
			}
			j.written = after
			return nil
		}
		if !apierrors.IsConflict(err) || !j.Write || conflicts == maxConflicts {
			return err
		}
		now, readErr := client.Get(ctx, o.GetName(), metav1.GetOptions{})
		if readErr != nil || now.GetUID() != o.GetUID() || !j.Overwrite && !reflect.DeepEqual(now.Object["status"], o.Object["status"]) {
			return cmp.Or(readErr, err)
		}
		o = now
	}
}

// validateStatus stands in for a dry run on the status of an object that does not exist.
func (j *job) validateStatus(ctx context.Context, o *object, status content) error {
	o = j.request(o, contentOf(o), j.resource.defaulted(j.through, status))
	faults := slices.DeleteFunc(j.through.Validate(ctx, o.Object), func(e *field.Error) bool {
		return !strings.HasPrefix(e.Field+".", "status.")
	})
	if len(faults) > 0 {
		return apierrors.NewInvalid(j.resource.kind, o.GetName(), faults)
	}
	j.written = o
	return nil
}

// statusFailure tells of an object whose body was written.
func statusFailure(result Result, lacking []string, err error) (Result, error) {
	if !isAboutObject(err) {
		return Result{}, err
	}
	result.add(Result{Outcome: Incomplete, Missing: lacking, Message: "its status is refused: " + err.Error()})
	return result, nil
}

// verify believes only what the server answered: a webhook may have changed the write.
func (j *job) verify(success Outcome) Result {
	if lacking := missing(contentOf(j.written), j.want); len(lacking) > 0 {
		return Result{Outcome: Incomplete, Missing: lacking, Message: "the server does not keep " + list(lacking)}
	}
	return Result{Outcome: success}
}
