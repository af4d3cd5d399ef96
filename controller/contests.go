package controller

import (
	"cmp"
	"fmt"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

const (
	// maxWrites is how often one release is written to one CRD before the controller gives way.
	maxWrites = 5
	// truce is how long after the last of those writes they are forgotten.
	truce = time.Hour
)

// contests notice another controller that keeps reverting a CRD. They are kept
// in memory, since the rival may wipe whatever is noted on the CRD.
type contests struct {
	mu     sync.Mutex
	writes map[write]tally
}

// A write is one under one spec of its CrdExtension.
type write struct {
	extension  types.UID
	generation int64
	plan.Write
}

type tally struct {
	count int
	last  time.Time
}

func under(objects cluster.Objects, w plan.Write) write {
	extension := cmp.Or(objects.Extension(w.Export), &v1alpha1.CrdExtension{})
	return write{extension.UID, extension.Generation, w}
}

func (c *contests) record(objects cluster.Objects, steps []plan.Step) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.writes == nil {
		c.writes = map[write]tally{}
	}
	for _, step := range steps {
		w := under(objects, step.Write())
		c.writes[w] = tally{c.writes[w].count + 1, time.Now()}
	}
}

// lost returns the writes that were made too often already.
func (c *contests) lost(objects cluster.Objects) (lost []plan.Write) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.writes, func(w write, t tally) bool { return time.Since(t.last) >= truce || w != under(objects, w.Write) })
	for w, t := range c.writes {
		if t.count >= maxWrites {
			lost = append(lost, w.Write)
		}
	}
	return lost
}

// verdicts returns one for each export that a plan has left to a rival.
func (c *contests) verdicts(objects cluster.Objects, contested []plan.Write) map[string]verdict {
	c.mu.Lock()
	defer c.mu.Unlock()
	verdicts := map[string]verdict{}
	for _, w := range contested {
		t := c.writes[under(objects, w)]
		verdicts[w.Export] = verdict{reasonContested, fmt.Sprintf("Something keeps reverting CRD %s: %s was written to it %d times. "+
			"crdpm leaves %s alone until its spec changes, or until %s.\n"+
			"To resolve it, set mode: Observe, or stop the other writer, which `kubectl get crd %[1]s --show-managed-fields -o yaml` names.",
			w.CRD, w.ID, t.count, w.Export, t.last.Add(truce).UTC().Format(time.RFC3339))}
	}
	return verdicts
}
