package live

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/admission/guard"
)

// A Writer is a tool that has installed a CRD, or installed over it.
type Writer struct {
	Tool string
	// Entries are the indexes of its managedFields, and Manager is the name in the latest.
	Entries []int
	Manager string

	last *metav1.Time
	// rank breaks a tie within one second, in favour of whoever wrote the versions.
	rank int
}

// Writers returns them, the one in charge first: that is crdpm where it has marked the CRD, and else the latest.
// Whoever injects a caBundle, annotates or edits by hand is none.
func (c *CRD) Writers() (writers []Writer) {
	if !c.Foreign() {
		writers = []Writer{{Tool: guard.FieldManager, Manager: guard.FieldManager}}
	}
	settled := len(writers)
	for i, entry := range c.ManagedFields {
		if !installs(&entry) {
			continue
		}
		tool := toolOf(entry.Manager)
		at := slices.IndexFunc(writers, func(w Writer) bool { return w.Tool == tool })
		if at < 0 {
			at, writers = len(writers), append(writers, Writer{Tool: tool})
		}
		w := &writers[at]
		if w.Entries = append(w.Entries, i); w.last == nil || w.last.Before(entry.Time) {
			w.Manager, w.last = entry.Manager, entry.Time
		}
		if ownsOfSpec(&entry, "versions") {
			w.rank = 1
		}
	}
	slices.SortStableFunc(writers[settled:], func(a, b Writer) int {
		if a.last.Equal(b.last) {
			return b.rank - a.rank
		}
		return compareBool(a.last.Before(b.last), b.last.Before(a.last))
	})
	return writers
}

func installs(entry *metav1.ManagedFieldsEntry) bool {
	switch entry.Manager {
	case "kubectl-patch", "kubectl-edit", "before-first-apply":
		return false
	case "kubectl-client-side-apply": // Where the spec was the same, it owns only its annotation.
		return true
	case guard.FieldManager: // Its other writes are fences.
		return entry.Operation == metav1.ManagedFieldsOperationApply
	}
	return entry.Subresource == "" && (ownsOfSpec(entry, "versions") || ownsOfSpec(entry, "group"))
}

// toolOf gives one name to the several managers of a tool, and leaves out any version.
func toolOf(manager string) string {
	if manager == olmManager {
		return "OLM"
	}
	for _, tool := range []string{"kubectl", "argocd"} {
		if strings.HasPrefix(manager, tool) {
			return tool
		}
	}
	tool, _, _ := strings.Cut(manager, "_")
	return tool
}
