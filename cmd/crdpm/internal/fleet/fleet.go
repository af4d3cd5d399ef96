// Package fleet runs the engine for the CLI, on one cluster or on several.
// A cluster that fails hides no other: each has an entry in the result.
package fleet

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/rest"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// clustersAtOnce bounds those that are waited for side by side.
const clustersAtOnce = 16

// A Fleet is some kubeconfig contexts, in order, and what is asked of them all.
type Fleet struct {
	Contexts []string
	// Load returns the cluster of a context, and its default namespace.
	Load func(context string) (*rest.Config, string, error)
	// Given are the files' objects. A requirement without a namespace gets each context's.
	Given cluster.Objects
	// Options are those of every engine, but each gets a folder of its own below BackupDir.
	Options cluster.Options
	// Progress hears of the long tasks of clusters that are asked side by side.
	Progress func(context string, p cluster.Progress)
}

// An Entry is what every result says of a cluster.
type Entry struct {
	Context string `json:"context"`
	Error   string `json:"error,omitempty"`

	err error
}

// Name is Context, for code that takes any result.
func (e Entry) Name() string { return e.Context }

// Err is Error, and names the context.
func (e Entry) Err() error { return e.err }

// entryOf returns the entry of a context, with an error that may be nil.
func entryOf(name string, err error) Entry {
	if err == nil {
		return Entry{Context: name}
	}
	return Entry{name, err.Error(), fmt.Errorf("context %s: %w", name, err)}
}

// each asks all clusters side by side, and none for longer than it keeps answering. They share their sources.
func each[T, R any](ctx context.Context, f *Fleet, ask func(context.Context, member) (T, error), result func(Entry, T) R) []R {
	results, options := make([]R, len(f.Contexts)), f.Options.SharingSources()
	var group errgroup.Group
	group.SetLimit(clustersAtOnce)
	for i, name := range f.Contexts {
		group.Go(func() error {
			var answer T
			m, err := f.member(name, options)
			if err == nil {
				answer, err = patiently(ctx, m.config, cmp.Or(m.config.Timeout, defaultPatience), func(ctx context.Context, watched *rest.Config) (T, error) {
					return ask(f.telling(ctx, name), member{watched, m.namespace, m.options})
				})
			}
			results[i] = result(entryOf(name, err), answer)
			return nil
		})
	}
	_ = group.Wait() // The errors are in the entries.
	return results
}

// telling passes progress on, until a run is abandoned.
func (f *Fleet) telling(ctx context.Context, name string) context.Context {
	return cluster.WithProgress(ctx, func(p cluster.Progress) {
		if ctx.Err() == nil {
			f.Progress(name, p)
		}
	})
}

// A member is the cluster of one context, not yet contacted.
type member struct {
	config    *rest.Config
	namespace string
	options   cluster.Options
}

func (f *Fleet) member(name string, options cluster.Options) (member, error) {
	config, namespace, err := f.Load(name)
	options.BackupDir = filepath.Join(options.BackupDir, folderOf(name))
	return member{config, namespace, options}, err
}

func (m member) connect(ctx context.Context, given cluster.Objects) (*Connection, error) {
	given, err := inNamespace(given, m.namespace)
	if err != nil {
		return nil, err
	}
	return Connect(ctx, m.config, given, m.options)
}

func inNamespace(objects cluster.Objects, namespace string) (cluster.Objects, error) {
	all := objects.Requirements
	objects.Requirements = nil
	for _, r := range all {
		if r.Namespace == "" {
			r.Namespace = namespace
			if i := slices.IndexFunc(all, func(o v1alpha1.APIRequirement) bool {
				return o.Namespace == namespace &&
					o.Name == r.Name
			}); i >= 0 {
				if !equality.Semantic.DeepEqual(all[i].Spec, r.Spec) {
					return objects, fmt.Errorf("the APIRequirement %s/%s is also given without a namespace, with a different spec",
						namespace, r.Name)
				}
				continue
			}
		}
		objects.Requirements = append(objects.Requirements, r)
	}
	return objects, nil
}
