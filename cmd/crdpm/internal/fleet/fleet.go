// Package fleet runs the engine for the CLI, on one cluster or on several.
// A cluster that fails hides no other: each has an entry in the result.
package fleet

import (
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
}

// An Entry is what every result says of a cluster.
type Entry struct {
	Context string `json:"context"`
	Error   string `json:"error,omitempty"`

	err error
}

// Err is Error, and names the context.
func (e *Entry) Err() error { return e.err }

func (e *Entry) fail(err error) {
	if err != nil {
		e.Error, e.err = err.Error(), fmt.Errorf("context %s: %w", e.Context, err)
	}
}

// each connects to all clusters side by side, so that those that are down take
// no longer than one does. A connection is nil where the entry has an error.
func (f *Fleet) each(ctx context.Context, visit func(int, Entry, *Connection)) {
	var group errgroup.Group
	group.SetLimit(clustersAtOnce)
	for i, name := range f.Contexts {
		group.Go(func() error {
			entry := Entry{Context: name}
			c, err := f.connect(ctx, name)
			entry.fail(err)
			visit(i, entry, c)
			return nil
		})
	}
	_ = group.Wait() // The errors are in the entries.
}

func (f *Fleet) connect(ctx context.Context, name string) (*Connection, error) {
	config, namespace, err := f.Load(name)
	if err != nil {
		return nil, err
	}
	given, err := inNamespace(f.Given, namespace)
	if err != nil {
		return nil, err
	}
	opts := f.Options
	opts.BackupDir = filepath.Join(opts.BackupDir, folderOf(name))
	return Connect(ctx, config, given, opts)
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

// A Surveyed cluster has a Status or an error.
type Surveyed struct {
	Entry
	*Status
}

// Survey returns the status of each cluster.
func (f *Fleet) Survey(ctx context.Context) []Surveyed {
	results := make([]Surveyed, len(f.Contexts))
	f.each(ctx, func(i int, entry Entry, c *Connection) {
		if c != nil {
			var err error
			results[i].Status, err = c.Survey(ctx)
			entry.fail(err)
		}
		results[i].Entry = entry
	})
	return results
}
