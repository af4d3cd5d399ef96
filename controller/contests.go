package controller

import (
	"fmt"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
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

// A write is one release going to one CRD, under one spec of its CrdExtension.
type write struct {
	extension  types.UID
	generation int64
	crd        string
	release    release.ID
}

type tally struct {
	count int
	last  time.Time
}

func writeOf(objects cluster.Objects, step cluster.Step) write {
	extension := objects.Extension(step.Export)
	return write{extension.UID, extension.Generation, step.CRD, step.ID}
}

func (c *contests) record(objects cluster.Objects, steps []cluster.Step) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.writes == nil {
		c.writes = map[write]tally{}
	}
	for _, step := range steps {
		w := writeOf(objects, step)
		c.writes[w] = tally{c.writes[w].count + 1, time.Now()}
	}
}

// brewing reports whether any write is used up, so that plans need a look before they are applied.
func (c *contests) brewing() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.writes, func(_ write, t tally) bool { return time.Since(t.last) >= truce })
	for _, t := range c.writes {
		if t.count >= maxWrites {
			return true
		}
	}
	return false
}

// lost returns a verdict for each export with a step that was taken too often already.
func (c *contests) lost(objects cluster.Objects, steps []cluster.Step) map[string]verdict {
	c.mu.Lock()
	defer c.mu.Unlock()
	verdicts := map[string]verdict{}
	for _, step := range steps {
		if t := c.writes[writeOf(objects, step)]; t.count >= maxWrites {
			verdicts[step.Export] = verdict{reasonContested, fmt.Sprintf("Something keeps reverting CRD %s: %s was written to it %d times. "+
				"crdpm leaves %s alone until its spec changes, or until %s.\n"+
				"To resolve it, set mode: Observe, or stop the other writer, which `kubectl get crd %[1]s --show-managed-fields -o yaml` names.",
				step.CRD, step.ID, t.count, step.Export, t.last.Add(truce).UTC().Format(time.RFC3339))}
		}
	}
	return verdicts
}
