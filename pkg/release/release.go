// Package release holds the values that describe a published API: versions,
// channels, and the summary of a channel's CRDs from which the solver works.
package release

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// A Channel is one of the two editions in which a release can come.
type Channel string

// The channels.
const (
	Standard     Channel = "standard"
	Experimental Channel = "experimental"
)

// Channels returns the channels in order of preference.
func Channels() []Channel { return []Channel{Standard, Experimental} }

// ParseChannel reads a channel's name.
func ParseChannel(text string) (Channel, error) {
	if !slices.Contains(Channels(), Channel(text)) {
		return "", fmt.Errorf("invalid channel %q: want standard or experimental", text)
	}
	return Channel(text), nil
}

// An ID tells one candidate of an export from the others.
type ID struct {
	Version Version `json:"version"`
	Channel Channel `json:"channel"`
}

// ParseID reads VERSION/CHANNEL, or a VERSION of the standard channel.
func ParseID(text string) (id ID, err error) {
	version, channel, found := strings.Cut(text, "/")
	if !found {
		channel = string(Standard)
	}
	if id.Version, err = ParseVersion(version); err != nil {
		return ID{}, err
	}
	id.Channel, err = ParseChannel(channel)
	return id, err
}

// IsZero reports whether id names no candidate.
func (id ID) IsZero() bool { return id.Version.IsZero() }

// String returns the form for people, such as "v1.2.0 (standard)".
func (id ID) String() string { return fmt.Sprintf("%s (%s)", id.Version, id.Channel) }

// A Candidate is one channel of one published version.
type Candidate struct {
	ID
	// Digest is that of the whole release, which its channels share.
	Digest string `json:"digest"`
	// CRDs are sorted by name.
	CRDs []CRD `json:"crds"`
	Terms
}

// Terms are what a publisher says of a candidate beside its CRDs. Their JSON
// form is part of the artifact format.
type Terms struct {
	// Kubernetes constrains the server's version.
	Kubernetes Constraint `json:"kubernetes,omitzero"`
	Requires   []Need     `json:"requires,omitempty"`
	// Retracts count only in the highest release that is no pre-release.
	Retracts []Retraction `json:"retracts,omitempty"`
	// Conversions say how the fields of its CRDs have moved.
	Conversions []Conversion `json:"conversions,omitempty"`
	// VersionAnnotation is where the publisher's own manifests note their release.
	VersionAnnotation string `json:"versionAnnotation,omitempty"`
	// FeatureGates count only in the experimental channel.
	FeatureGates []FeatureGate `json:"featureGates,omitempty"`
	// AllowBreaking are the breaking changes that the publisher has reviewed.
	AllowBreaking []Allowance `json:"allowBreaking,omitempty"`
}

// CRD returns the named CRD, or nil if the candidate does not ship it.
func (c *Candidate) CRD(name string) *CRD {
	i, found := slices.BinarySearchFunc(c.CRDs, name, func(crd CRD, name string) int { return strings.Compare(crd.Name, name) })
	if !found {
		return nil
	}
	return &c.CRDs[i]
}

// A CRD is the summary of a CustomResourceDefinition. Its JSON form is part of
// the artifact format.
type CRD struct {
	Name  string `json:"name"`
	Group string `json:"group"`
	Kind  string `json:"kind"`
	// SpecHash recognises the definition in a cluster.
	SpecHash    string            `json:"specHash"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Versions    []APIVersion      `json:"versions"`
	// Webhook is set where its versions convert by one.
	Webhook bool `json:"webhook,omitempty"`
}

// Version returns the named API version, or nil.
func (c *CRD) Version(name string) *APIVersion {
	if i := slices.IndexFunc(c.Versions, func(v APIVersion) bool { return v.Name == name }); i >= 0 {
		return &c.Versions[i]
	}
	return nil
}

// Served returns the names of the API versions that the CRD serves.
func (c *CRD) Served() []string {
	var names []string
	for _, v := range c.Versions {
		if v.Served {
			names = append(names, v.Name)
		}
	}
	return names
}

// Storage returns the name of the API version in which objects are written.
func (c *CRD) Storage() string {
	for _, v := range c.Versions {
		if v.Storage {
			return v.Name
		}
	}
	return ""
}

// An APIVersion is the summary of one version of a CRD, such as v1beta1.
type APIVersion struct {
	Name       string `json:"name"`
	Served     bool   `json:"served"`
	Storage    bool   `json:"storage,omitempty"`
	Deprecated bool   `json:"deprecated,omitempty"`
	// Fields is set only for a served version.
	Fields fieldpath.Tree `json:"fields,omitempty"`
}
