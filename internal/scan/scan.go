// Package scan judges stored objects against a change of their CRD, with the
// API server's own pruning and validation. It decides which versions have to be
// read, and looks in each object only for what the change can affect. It does no I/O.
package scan

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// ErrUnreadable means that objects have to be checked, but no served version shows them.
var ErrUnreadable = errors.New("no served version shows its objects as they are stored")

// A Scan is what has to be checked before one CRD becomes another.
type Scan struct {
	// Views are the versions to list. There are none where no object can be affected.
	Views []*View
	// Hazards are the topmost paths at which the change prunes or mistypes values, if any are there.
	Hazards []fieldpath.Path
}

// A View is one served version of the live CRD, and what to look for in its objects.
// It is safe for concurrent use.
type View struct {
	Version string

	// convert, if set, comes before all that follows.
	convert func(schema.Object) (schema.Object, error)

	keptCheck      *keptCheck
	pruneChecks    []pruneCheck
	validityChecks []validityCheck
	defaults       []defaultChange
	pauseChecks    []pauseCheck
	// removedKeys, if not nil, are keys of which an object must hold one to be affected.
	removedKeys [][]byte

	// stored and served are versions of the live CRD.
	stored, served []*schema.Version
}

// A Hit is one thing that the change does to one object.
type Hit struct {
	Type v1alpha1.FindingType
	Path fieldpath.Path
	// Detail is the API server's reason, or the like. It may quote the object.
	Detail string
}

// Skims reports whether Check decodes only the objects that hold certain keys.
func (v *View) Skims() bool { return v.removedKeys != nil }

// Check returns the hits on an object, given as JSON. The object is decoded,
// and returned, only if it may be affected.
func (v *View) Check(ctx context.Context, data []byte) (obj schema.Object, hits []Hit, err error) {
	if v.removedKeys != nil && !slices.ContainsFunc(v.removedKeys, func(key []byte) bool { return bytes.Contains(data, key) }) {
		return nil, nil, nil
	}
	if err := json.Unmarshal(data, &obj); err != nil {
		return nil, nil, err
	}
	judged, hits := v.converted(obj)
	if judged == nil {
		return obj, hits, nil
	}
	if v.keptCheck != nil {
		hits = append(hits, v.keptCheck.find(judged)...)
	}
	for _, check := range v.pruneChecks {
		hits = append(hits, v.findPruned(check, judged)...)
	}
	for _, check := range v.validityChecks {
		hits = append(hits, check.find(ctx, judged)...)
	}
	for _, check := range v.defaults {
		hits = append(hits, v.findDefaulted(check, judged)...)
	}
	for _, check := range v.pauseChecks {
		hits = append(hits, check.find(ctx, obj)...)
	}
	return obj, topmost(hits), ctx.Err()
}

// outranks reports whether h says all that there is to say about other.
func (h Hit) outranks(other Hit) bool {
	switch {
	case !h.Path.Covers(other.Path):
		return false
	case h.Type == other.Type || h.Type == v1alpha1.FindingMistyped && other.Type != Converted:
		return true
	default:
		return h.Type == v1alpha1.FindingUnwritable && other.Type == v1alpha1.FindingInvalid && len(h.Path) == len(other.Path)
	}
}

// topmost leaves one hit for each type and topmost path.
func topmost(hits []Hit) (kept []Hit) {
	for _, hit := range hits {
		if !slices.ContainsFunc(kept, func(k Hit) bool { return k.outranks(hit) }) {
			kept = append(slices.DeleteFunc(kept, hit.outranks), hit)
		}
	}
	return kept
}
