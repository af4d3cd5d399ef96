// Package restore brings the objects of backups back into a cluster. It
// overwrites no edit unasked, deletes nothing, and may be run again at any point.
package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/crdpm/crdpm/internal/parallel"
)

const (
	fieldManager   = "crdpm-restore"
	objectsAtOnce  = 8
	maxConflicts   = 5
	requestTimeout = 90 * time.Second
)

// Options say how far Run may go. The zero value previews.
type Options struct {
	// Write changes the cluster. Without it, every write is a dry run.
	Write bool
	// Overwrite gives up edits that were made since the backup.
	Overwrite bool
}

// An Outcome is what became of an object, or would.
type Outcome string

// The outcomes. After the first three, the object holds all that the backup does.
const (
	Unchanged  Outcome = "Unchanged"  // nothing was lost
	Restored   Outcome = "Restored"   // it got its content back
	Created    Outcome = "Created"    // it was gone
	Incomplete Outcome = "Incomplete" // it has all that the cluster takes, which is not all
	Edited     Outcome = "Edited"     // it changed since the backup, and was left alone
	Failed     Outcome = "Failed"     // it could not be written
)

// Outcomes returns them all, from the best to the worst.
func Outcomes() []Outcome { return []Outcome{Unchanged, Restored, Created, Incomplete, Edited, Failed} }

// OK reports whether the object is back.
func (o Outcome) OK() bool { return o == Unchanged || o == Restored || o == Created }

// An ID names an object.
type ID struct {
	CRD       string `json:"crd"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// A Result tells of one object.
type Result struct {
	ID
	Outcome Outcome `json:"outcome"`
	// Created is whether it was gone and is there again, whole or not.
	Created bool `json:"created,omitempty"`
	// Restored are the paths that were written to an object that was there.
	Restored []string `json:"restored,omitempty"`
	// Missing are the paths at which the object still lacks what the backup holds.
	Missing []string `json:"missing,omitempty"`
	Message string   `json:"message,omitempty"`
}

// add folds in what one more step did.
func (r *Result) add(step Result) {
	outcomes := []Outcome{r.Outcome, step.Outcome}
	r.Outcome = slices.MaxFunc(outcomes, func(a, b Outcome) int { return slices.Index(Outcomes(), a) - slices.Index(Outcomes(), b) })
	if !r.Outcome.OK() && (slices.Contains(outcomes, Restored) || slices.Contains(outcomes, Created)) {
		r.Outcome = Incomplete
	}
	r.Created = r.Created || step.Created
	r.Restored, r.Missing = union(r.Restored, step.Restored), union(r.Missing, step.Missing)
	if r.Message != "" && step.Message != "" && r.Message != step.Message {
		step.Message = r.Message + "; " + step.Message
	}
	r.Message = cmp.Or(step.Message, r.Message)
}

func union(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}

// A Report tells of every object, in the order of the backups.
type Report struct {
	DryRun  bool     `json:"dryRun"`
	Objects []Result `json:"objects"`
}

// OK reports whether every object is back.
func (r *Report) OK() bool {
	return !slices.ContainsFunc(r.Objects, func(r Result) bool { return !r.Outcome.OK() })
}

type restorer struct {
	Options
	crds    apiextensionsclient.CustomResourceDefinitionInterface
	objects dynamic.Interface
	mapper  meta.RESTMapper
}

// Run restores the objects of an archive. What the server refuses is in the
// report; an error means that the cluster could not be asked.
func Run(ctx context.Context, config *rest.Config, archive *Archive, opts Options) (*Report, error) {
	r, err := newRestorer(config, opts)
	if err != nil {
		return nil, err
	}
	resources := map[string]*resource{}
	for _, id := range archive.ids {
		if _, ok := resources[id.CRD]; !ok {
			if resources[id.CRD], err = r.resource(ctx, id.CRD); err != nil {
				return nil, err
			}
		}
	}
	results, err := parallel.Map(ctx, objectsAtOnce, archive.ids, func(ctx context.Context, id ID) (Result, error) {
		if resources[id.CRD] == nil {
			return Result{ID: id, Outcome: Failed, Message: "its CRD is not installed"}, nil
		}
		copies, err := archive.copies(id)
		if err != nil {
			return Result{}, err
		}
		result, err := r.restore(ctx, resources[id.CRD], copies)
		if err != nil {
			return Result{}, fmt.Errorf("restoring %s: %w", id, err)
		}
		result.ID = id
		return result, nil
	})
	if err != nil {
		return nil, err
	}
	return &Report{DryRun: !opts.Write, Objects: results}, nil
}

func (id ID) String() string {
	if id.Namespace == "" {
		return id.CRD + " " + id.Name
	}
	return id.CRD + " " + id.Namespace + "/" + id.Name
}

func newRestorer(config *rest.Config, opts Options) (*restorer, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // objectsAtOnce is the bound.
	config.WarningHandler = rest.NoWarnings{}
	config.Timeout = cmp.Or(config.Timeout, requestTimeout)
	extensions, err := apiextensionsclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	objects, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	apis, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	return &restorer{
		opts,
		extensions.CustomResourceDefinitions(),
		objects,
		restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(apis)),
	}, nil
}

// resource returns nil for a CRD that is not installed.
func (r *restorer) resource(ctx context.Context, name string) (*resource, error) {
	def, err := r.crds.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading CRD %s: %w", name, err)
	}
	return newResource(def, r.objects)
}

func (r *restorer) dryRun() []string {
	if r.Write {
		return nil
	}
	return []string{metav1.DryRunAll}
}

// An obstacle keeps one object from being restored, and not the others.
type obstacle struct{ error }

// isAboutObject tells a verdict on one object from a failure to ask.
func isAboutObject(err error) bool {
	if _, ok := errors.AsType[obstacle](err); ok {
		return true
	}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		// A 500 may be one admission webhook's answer to this very object.
		code := status.Status().Code
		return code <= http.StatusInternalServerError && code != http.StatusUnauthorized && code != http.StatusTooManyRequests &&
			!apierrors.IsServerTimeout(err)
	}
	return false
}
