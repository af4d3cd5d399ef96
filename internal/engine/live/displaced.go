package live

import (
	"encoding/json"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/version"
)

// DisplacedAnnotation tells when each version that is still served stopped being the preferred one.
// A kube-controller-manager that ran then goes on watching it, and is no client.
const DisplacedAnnotation = "crdpm.dev/displaced"

const (
	displacedFormat = 1
	// noticeSeconds is how often kube-controller-manager looks at discovery.
	noticeSeconds = 30
)

type displaced struct {
	Format   int                    `json:"format"`
	Versions map[string]metav1.Time `json:"versions"`
}

// Preferred returns the served version that discovery puts first, or "" if none is served.
func (c *CRD) Preferred() string {
	if served := c.Summary().Served(); len(served) > 0 {
		return slices.MaxFunc(served, version.CompareKubeAwareVersionStrings)
	}
	return ""
}

// LastWritten returns a time at or after the last change of the spec, as far as managedFields tell.
func (c *CRD) LastWritten() metav1.Time {
	last := c.CreationTimestamp
	for _, e := range c.ManagedFields {
		if e.Subresource == "" && last.Before(e.Time) {
			last = *e.Time
		}
	}
	return last
}

// Displaced returns what the annotation holds. One that cannot be read holds nothing.
func (c *CRD) Displaced() map[string]metav1.Time {
	var d displaced
	if json.Unmarshal([]byte(c.Annotations[DisplacedAnnotation]), &d) != nil || d.Format != displacedFormat || d.Versions == nil {
		return map[string]metav1.Time{}
	}
	return d.Versions
}

// Displacing returns the CRD with the mark that it would get if it were written now over an earlier sighting.
func (c *CRD) Displacing(earlier *CRD, now metav1.Time) *CRD {
	def := *c.Definition
	def.Annotations = c.AnnotationsOver(earlier, now)
	return New(&def, c.Marks)
}

// AnnotationsOver returns those to write now over the current CRD, which may be nil.
func (c *CRD) AnnotationsOver(current *CRD, now metav1.Time) map[string]string {
	if current == nil {
		return c.Annotations
	}
	versions := c.Displaced()
	maps.Copy(versions, current.Displaced())
	if now.Unix()-current.LastWritten().Unix() > noticeSeconds {
		versions[current.Preferred()] = now
	}
	maps.DeleteFunc(versions, func(name string, _ metav1.Time) bool {
		return name == c.Preferred() || !slices.Contains(c.Summary().Served(), name)
	})
	if len(versions) == 0 {
		return c.Annotations
	}
	data, _ := json.Marshal(displaced{displacedFormat, versions}) // It holds only names and times.
	return labels.Merge(c.Annotations, labels.Set{DisplacedAnnotation: string(data)})
}
