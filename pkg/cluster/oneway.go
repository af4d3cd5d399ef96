package cluster

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/convert/bridge"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// convertedAnnotation is on an object that a one-way bridge has converted, where the
// rules would do harm if they met it again. It holds the bridge's id, and a hash of
// the status if that was yet to be written. The migration removes it.
const convertedAnnotation = "crdpm.dev/converted"

// A oneWayBridge is one of format 1. It has the marks of its target, and keeps
// neither the old CRD nor the objects' old form. So it can only be finished,
// which is a conversion like any other, with that bridge for the old CRD.
type oneWayBridge struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	// From is the release that the objects are from, if that is known.
	From    release.Version `json:"from"`
	Through string          `json:"through"`
	Rules   []release.Rule  `json:"rules"`
}

// oneWay reports whether the CRD is a bridge that cannot be taken back.
func (l *liveCRD) oneWay() bool { return l.Annotations[bridge.Annotation] != "" }

// oneWayBridge returns nil for a bridge of any other format.
func (l *liveCRD) oneWayBridge() *oneWayBridge {
	var b oneWayBridge
	if json.Unmarshal([]byte(l.Annotations[bridge.Annotation]), &b) != nil || b.Format != 1 {
		return nil
	}
	return &b
}

// remaining returns the rules that the bridge has not taken an object through.
func (b *oneWayBridge) remaining(rules convert.Rules, obj schema.Object) convert.Rules {
	id, hash, _ := strings.Cut((&object{Object: obj}).GetAnnotations()[convertedAnnotation], " ")
	if id != b.ID {
		return rules
	}
	if status, _ := json.Marshal(obj["status"]); hash != digest.FromBytes(status).Encoded()[:16] { // It came from JSON.
		return nil
	}
	return slices.DeleteFunc(slices.Clone(rules), func(r convert.Rule) bool { return r.From[0] != ".status" })
}

// usable returns what clients can count on. Until a one-way bridge is down, the export is at the release that it leads from.
func (v view) usable(in *solver.Installed) *solver.Installed {
	if in == nil {
		return nil
	}
	usable := *in
	for _, installed := range in.CRDs {
		if live := v[installed.Name]; live != nil {
			if b := live.oneWayBridge(); b != nil && !b.From.IsZero() {
				usable.Version = b.From
			}
		}
	}
	return &usable
}
