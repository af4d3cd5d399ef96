package live

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/crdpm/crdpm/internal/admission/guard"
	"github.com/crdpm/crdpm/internal/admission/policy"
	"github.com/crdpm/crdpm/pkg/release"
)

// The keys of the marks.
const (
	// ExportLabel is on every CRD and policy that crdpm manages, and names its export.
	ExportLabel = "crdpm.dev/export"
	// RetiredAnnotation lists versions that stopped being served, until no object's managedFields name them.
	RetiredAnnotation = "crdpm.dev/retired"
	DigestAnnotation  = "crdpm.dev/digest"
	// RolledBackAnnotation is only on a CRD that a rollback has written, or left behind.
	RolledBackAnnotation = "crdpm.dev/rolled-back-to"
	// BuiltAnnotation is only on a CRD whose release was built from Git or a chart.
	BuiltAnnotation = "crdpm.dev/built"

	versionAnnotation  = "crdpm.dev/version"
	channelAnnotation  = "crdpm.dev/channel"
	revisionAnnotation = "crdpm.dev/revision"
	formatAnnotation   = "crdpm.dev/format"
)

// These stand among the retired versions too, to make a migration due.
const (
	// RetiredBridge is there until no object has a trace of its conversion.
	RetiredBridge = "(bridge)"
	// RetiredByOthers stands for versions that went before crdpm had the CRD.
	RetiredByOthers = "(earlier)"
)

const (
	// OwnExport is the export as which crdpm's own CRDs are marked.
	OwnExport = "crdpm.dev"
	// marksFormat is the version of the marks and of what they mean.
	marksFormat = "1"
	// rolledBackFormat is theirs with RolledBackAnnotation. A crdpm that passed over that would upgrade again.
	rolledBackFormat = "2"
)

// Marks are all that crdpm records in a cluster: which release wrote a CRD.
type Marks struct {
	Export string
	release.ID
	Digest string
	// Built is set where the digest is that of a release which nobody published, and so depends on who built it.
	Built bool
	// Revision counts the export's hops, and so tells the later of two writes.
	Revision int
	Guarded  bool
	// RolledBackTo, unless it is zero, is the most that the export's CRDs count for, up to this revision.
	RolledBackTo release.Version
}

// ReadMarks returns the zero Marks for a CRD that is not managed. It fails
// rather than guess at a version, which is a floor.
func ReadMarks(of *metav1.ObjectMeta) (m Marks, err error) {
	if m.Export = of.Labels[ExportLabel]; m.Export == "" {
		return Marks{}, nil
	}
	if format := cmp.Or(of.Annotations[formatAnnotation], marksFormat); format != marksFormat && format != rolledBackFormat {
		return m, fmt.Errorf("CRD %s was marked in format %q by a newer crdpm: upgrade this one", of.Name, format)
	}
	if m.Version, err = release.ParseVersion(of.Annotations[versionAnnotation]); err != nil {
		return m, fmt.Errorf("CRD %s: set the annotation %s to the release that is installed: %w", of.Name, versionAnnotation, err)
	}
	if m.Channel, err = release.ParseChannel(of.Annotations[channelAnnotation]); err != nil {
		return m, fmt.Errorf("CRD %s: set the annotation %s to the channel that is installed: %w", of.Name, channelAnnotation, err)
	}
	if to := of.Annotations[RolledBackAnnotation]; to != "" {
		if m.RolledBackTo, err = release.ParseVersion(to); err != nil {
			return m, fmt.Errorf("CRD %s: set the annotation %s to the release that was gone back to: %w", of.Name, RolledBackAnnotation, err)
		}
	}
	m.Digest, m.Guarded = of.Annotations[DigestAnnotation], of.Labels[guard.Label] == "true"
	m.Built = of.Annotations[BuiltAnnotation] == "true"
	m.Revision, _ = strconv.Atoi(of.Annotations[revisionAnnotation]) // Without one, it counts as the oldest write.
	return m, nil
}

// On returns the name, labels and annotations of a CRD, with the marks added.
func (m Marks) On(of *metav1.ObjectMeta) metav1.ObjectMeta {
	marked := metav1.ObjectMeta{
		Name:   of.Name,
		Labels: labels.Merge(of.Labels, labels.Set{ExportLabel: m.Export, guard.Label: strconv.FormatBool(m.Guarded)}),
		Annotations: labels.Merge(of.Annotations, labels.Set{
			formatAnnotation:   marksFormat,
			versionAnnotation:  m.Version.String(),
			channelAnnotation:  string(m.Channel),
			DigestAnnotation:   m.Digest,
			revisionAnnotation: strconv.Itoa(m.Revision),
		}),
	}
	if delete(marked.Annotations, BuiltAnnotation); m.Built {
		marked.Annotations[BuiltAnnotation] = "true"
	}
	if delete(marked.Annotations, RolledBackAnnotation); !m.RolledBackTo.IsZero() {
		marked.Annotations[formatAnnotation], marked.Annotations[RolledBackAnnotation] = rolledBackFormat, m.RolledBackTo.String()
	}
	return marked
}

// AreOf reports whether the marks are those of a candidate, which no rollback has left behind.
func (m Marks) AreOf(c *release.Candidate) bool {
	return m.ID == c.ID && m.Digest == c.Digest && cmp.Or(m.RolledBackTo, m.Version) == m.Version
}

// MarkPolicy returns a policy or a binding as an export's.
func MarkPolicy(o policy.Object, export string) policy.Object {
	o.Labels = labels.Merge(o.Labels, labels.Set{ExportLabel: export})
	o.Annotations = labels.Merge(o.Annotations, labels.Set{formatAnnotation: marksFormat})
	return o
}

// Foreign reports whether no export has marked the CRD.
func (c *CRD) Foreign() bool { return c.Marks.Export == "" }

// LostMarks reports whether crdpm wrote the CRD, and something then replaced its metadata.
func (c *CRD) LostMarks() bool {
	return c.Foreign() && slices.ContainsFunc(c.ManagedFields, func(e metav1.ManagedFieldsEntry) bool {
		return e.Manager == guard.FieldManager && e.Operation == metav1.ManagedFieldsOperationApply
	})
}

// Marked returns the CRD with other marks, and otherwise as it is.
func (c *CRD) Marked(m Marks) *CRD {
	def, marked := *c.Stored, m.On(&c.ObjectMeta)
	def.Labels, def.Annotations = marked.Labels, marked.Annotations
	return New(&def, m)
}

// Disowned returns the CRD as it is once no export has it.
func (c *CRD) Disowned() *CRD {
	if c.Foreign() {
		return c
	}
	def := *c.Stored
	def.ManagedFields = nil
	return New(&def, Marks{})
}

// Retiring returns the CRD with further entries among its retired versions.
func (c *CRD) Retiring(names ...string) *CRD {
	def := *c.Stored
	def.Annotations = retiring(def.Annotations, names...)
	return New(&def, c.Marks)
}

func retiring(annotations map[string]string, names ...string) map[string]string {
	all := slices.Sorted(slices.Values(append(retired(annotations), names...)))
	if len(all) == 0 {
		return annotations
	}
	return labels.Merge(annotations, labels.Set{RetiredAnnotation: strings.Join(slices.Compact(all), ",")})
}

func retired(annotations map[string]string) []string {
	return strings.FieldsFunc(annotations[RetiredAnnotation], func(r rune) bool { return r == ',' })
}

// Includes reports whether all has every label or annotation of some.
func Includes(all, some map[string]string) bool {
	return labels.ValidatedSetSelector(some).Matches(labels.Set(all))
}

// UnderGuard reports whether the guard, where it is on, protects the CRD.
func (c *CRD) UnderGuard() bool { return c.Marks.Guarded && c.Annotations[guard.BreakGlass] != "true" }
