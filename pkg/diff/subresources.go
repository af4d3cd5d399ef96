package diff

import (
	"math"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"
)

func (c *changes) compareStatus(had, has bool, root *place) {
	switch {
	case had && !has:
		c.add(Breaking, SubresourceChanged, "the status subresource is gone, so writes to it get 404")
	case has && !had && root.old.field("status").props != nil:
		c.add(Breaking, SubresourceChanged, "status becomes a subresource, so writes to it through the object itself are ignored")
	case has && !had:
		c.add(Safe, SubresourceChanged, "the status subresource is new")
	}
}

func (c *changes) compareScale(old, now *apiextensionsv1.CustomResourceSubresourceScale, root *place) {
	switch {
	case old == nil && now == nil:
	case now == nil:
		c.add(Breaking, SubresourceChanged, "the scale subresource is gone, so autoscalers get 404")
	case old == nil:
		c.add(Safe, SubresourceChanged, "the scale subresource is new")
		c.checkReplicas(root, now.SpecReplicasPath)
		c.checkReplicas(root, now.StatusReplicasPath)
		c.checkSelector(root, selectorPath(now))
	case old.SpecReplicasPath != now.SpecReplicasPath || old.StatusReplicasPath != now.StatusReplicasPath ||
		selectorPath(old) != "" && selectorPath(old) != selectorPath(now):
		c.add(Breaking, SubresourceChanged, "the scale subresource reads or writes other fields")
	case selectorPath(old) != selectorPath(now):
		c.add(Safe, SubresourceChanged, "the scale subresource gains a label selector")
		c.checkSelector(root, selectorPath(now))
	}
}

func selectorPath(scale *apiextensionsv1.CustomResourceSubresourceScale) string {
	return ptr.Deref(scale.LabelSelectorPath, "")
}

// checkReplicas minds that with a scale subresource, every write must hold a count there.
// The status is the controller's own, and no controller counts below zero.
func (c *changes) checkReplicas(root *place, path string) {
	p := root.descend(path)
	if p == nil {
		return
	}
	lo, hi := p.known().interval()
	if p.old.kinds() != integers || strings.HasPrefix(path, ".spec") && (lo.Value < 0 || hi.Value > math.MaxInt32) {
		c.add(Breaking, SubresourceChanged,
			"the scale subresource rejects values that are not whole numbers from 0 to %d", math.MaxInt32).Path = p.path().String()
	}
}

func (c *changes) checkSelector(root *place, path string) {
	if p := root.descend(path); path != "" && p != nil && p.old.kinds() != texts {
		c.add(Breaking, SubresourceChanged, "the scale subresource rejects values that are not strings").Path = p.path().String()
	}
}

// descend follows a path of dotted names. It returns nil if old objects have nothing there.
func (p *place) descend(path string) *place {
	for name := range strings.SplitSeq(strings.TrimPrefix(path, "."), ".") {
		if p = p.field(name); p.old.props == nil {
			return nil
		}
	}
	return p
}
