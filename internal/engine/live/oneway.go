package live

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/convert/bridge"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// ConvertedAnnotation is on an object that a one-way bridge has converted, where the
// rules would do harm if they met it again. It holds the bridge's id, and a hash of
// the status if that was yet to be written. The migration removes it.
const ConvertedAnnotation = "crdpm.dev/converted"

// A OneWayBridge is one of format 1. It has the marks of its target, and keeps
// neither the old CRD nor the objects' old form. So it can only be finished,
// which is a conversion like any other, with that bridge for the old CRD.
type OneWayBridge struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	// From is the release that the objects are from, if that is known.
	From    release.Version `json:"from"`
	Through string          `json:"through"`
	Rules   []release.Rule  `json:"rules"`
}

// IsOneWayBridge reports whether the CRD is a bridge that cannot be taken back.
func (c *CRD) IsOneWayBridge() bool { return c.Annotations[bridge.Annotation] != "" }

// OneWayBridge returns nil for a bridge of any other format.
func (c *CRD) OneWayBridge() *OneWayBridge {
	var b OneWayBridge
	if json.Unmarshal([]byte(c.Annotations[bridge.Annotation]), &b) != nil || b.Format != 1 {
		return nil
	}
	return &b
}

// Remaining returns the rules that the bridge has not taken an object through.
func (b *OneWayBridge) Remaining(rules convert.Rules, obj schema.Object) convert.Rules {
	note, _, _ := unstructured.NestedString(obj, "metadata", "annotations", ConvertedAnnotation)
	id, hash, _ := strings.Cut(note, " ")
	if id != b.ID {
		return rules
	}
	if status, _ := json.Marshal(obj["status"]); hash != digest.FromBytes(status).Encoded()[:16] { // It came from JSON.
		return nil
	}
	return slices.DeleteFunc(slices.Clone(rules), func(r convert.Rule) bool { return r.From[0] != ".status" })
}

// Usable returns what clients can count on. Until a one-way bridge is down, the export is at the release that it leads from.
func (v View) Usable(in *solver.Installed) *solver.Installed {
	if in == nil {
		return nil
	}
	usable := *in
	for _, installed := range in.CRDs {
		if b := v[installed.Name].OneWayBridge(); b != nil && !b.From.IsZero() {
			usable.Version = b.From
		}
	}
	return &usable
}
