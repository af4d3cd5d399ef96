package solver

import "github.com/crdpm/crdpm/pkg/release"

// Installed is what a cluster has of an export, or would have.
type Installed struct {
	// ID is zero where the CRDs are of an unknown release. That meets no need of
	// a version or a channel, is below every candidate, and offers what its CRDs have.
	release.ID
	Digest string
	CRDs   []LiveCRD
	// Incomplete is set where some CRD of the candidate has yet to be written.
	Incomplete bool
	// Denied is what the feature gates that are in force deny.
	Denied []Denial
}

// A LiveCRD is a CRD in a cluster.
type LiveCRD struct {
	*release.CRD
	// From is the release that wrote it.
	From release.Version
}

// After returns what is there once c is installed over in, which may be nil:
// the CRDs of c, and those that c does not ship, since none is ever removed.
func (in *Installed) After(c *release.Candidate) *Installed {
	after := &Installed{ID: c.ID, Digest: c.Digest, CRDs: make([]LiveCRD, len(c.CRDs))}
	for i := range c.CRDs {
		after.CRDs[i] = LiveCRD{&c.CRDs[i], c.Version}
	}
	if in != nil {
		for _, live := range in.CRDs {
			if c.CRD(live.Name) == nil {
				after.CRDs = append(after.CRDs, live)
			}
		}
	}
	return after
}

// Meets reports whether what is installed satisfies a need. A nil in satisfies nothing.
func (in *Installed) Meets(need *release.Need) bool {
	export := &Export{Installed: in}
	return newVariable(export, newCatalog(export), in).meeting(need).has(stay)
}
