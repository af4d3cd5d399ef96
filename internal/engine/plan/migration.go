package plan

import "github.com/crdpm/crdpm/internal/engine/live"

// A Migration rewrites the objects of a CRD, so that nothing of them depends on
// an older API version: not how they are stored, and not their managedFields.
type Migration struct {
	Export string `json:"export"`
	CRD    string `json:"crd"`
	// From are the other versions in which objects may be stored, and To is the storage version.
	From []string `json:"from"`
	To   string   `json:"to"`

	// Done is set once it is finished, and Objects is then how many were rewritten.
	Done    bool `json:"done"`
	Objects int  `json:"objects"`
	// Message says why it cannot be finished, if it was tried.
	Message string `json:"message,omitempty"`
	// Backup is where objects were saved that lost something by it.
	Backup string `json:"backup,omitempty"`
}

// MigrationOf returns that of a CRD, and whether it is due.
func MigrationOf(c *live.CRD) (_ Migration, due bool) {
	m := Migration{Export: c.Marks.Export, CRD: c.Name, To: c.Storage().Name}
	m.From = Only(c.Status.StoredVersions, func(v string) bool { return v != m.To })
	return m, !c.Foreign() && !c.Converting() && (len(m.From) > 0 || c.Annotations[live.RetiredAnnotation] != "")
}
