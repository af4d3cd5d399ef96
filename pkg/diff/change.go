package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/text"
)

// A Change is one difference between two sets of CRDs.
type Change struct {
	CRD string `json:"crd"`
	// Version is the API version. It is empty for a change to the whole CRD.
	Version string `json:"version"`
	// Path is the field. It is empty for a change that is not in a schema.
	Path     string   `json:"path"`
	Type     Type     `json:"type"`
	Severity Severity `json:"severity"`
	// To is where a FieldMoved goes.
	To string `json:"to,omitempty"`
	// Message is one line, with all text from the CRDs between backticks.
	Message string `json:"message"`
	// Unproved is set where the change may be harmless, but no proof was found.
	Unproved bool `json:"unproved,omitempty"`
	// Allowed is why a breaking change passes the compatibility gate. Only [Allow] sets it.
	Allowed string `json:"allowed,omitempty"`
}

// subject is what the change is about, without the verdict on it.
func (c Change) subject() Change { return Change{Version: c.Version, Path: c.Path, Type: c.Type} }

// A Severity says whether a change can hurt.
type Severity string

// The severities.
const (
	// Breaking means that an object or a client that worked may stop working.
	Breaking Severity = "breaking"
	// Risky means that the effect depends on what is stored, or on who wrote it.
	Risky Severity = "risky"
	// Safe means that neither can happen.
	Safe Severity = "safe"
)

// Compare orders severities, the worst first.
func (s Severity) Compare(other Severity) int {
	order := []Severity{Breaking, Risky, Safe}
	return cmp.Compare(slices.Index(order, s), slices.Index(order, other))
}

// Only returns the changes of a severity.
func Only(severity Severity, changes []Change) []Change {
	only := []Change{}
	for _, c := range changes {
		if c.Severity == severity {
			only = append(only, c)
		}
	}
	return only
}

// A Type says what changed. Its severity depends on the direction.
type Type string

// The changes to a CRD and its versions.
const (
	CRDAdded               Type = "CRDAdded"
	CRDRemoved             Type = "CRDRemoved"
	ScopeChanged           Type = "ScopeChanged"
	NamesChanged           Type = "NamesChanged"
	ConversionChanged      Type = "ConversionChanged"
	StorageVersionChanged  Type = "StorageVersionChanged"
	VersionAdded           Type = "VersionAdded"
	VersionRemoved         Type = "VersionRemoved"
	VersionServed          Type = "VersionServed"
	VersionUnserved        Type = "VersionUnserved"
	DeprecationChanged     Type = "DeprecationChanged"
	SubresourceChanged     Type = "SubresourceChanged"
	SelectableFieldChanged Type = "SelectableFieldChanged"
	PrinterColumnsChanged  Type = "PrinterColumnsChanged"
	DocumentationChanged   Type = "DocumentationChanged"
	UnknownKeyword         Type = "UnknownKeyword"
)

// The changes to what a schema keeps.
const (
	FieldAdded              Type = "FieldAdded"
	FieldRemoved            Type = "FieldRemoved"
	FieldMoved              Type = "FieldMoved"
	TypeChanged             Type = "TypeChanged"
	NullableChanged         Type = "NullableChanged"
	UnknownFieldsChanged    Type = "UnknownFieldsChanged"
	EmbeddedResourceChanged Type = "EmbeddedResourceChanged"
	DefaultChanged          Type = "DefaultChanged"
)

// The changes to what a schema accepts, and to how it merges.
const (
	RequiredChanged    Type = "RequiredChanged"
	EnumChanged        Type = "EnumChanged"
	FormatChanged      Type = "FormatChanged"
	PatternChanged     Type = "PatternChanged"
	BoundChanged       Type = "BoundChanged"
	CombinationChanged Type = "CombinationChanged"
	RuleChanged        Type = "RuleChanged"
	ListTypeChanged    Type = "ListTypeChanged"
	MapTypeChanged     Type = "MapTypeChanged"
)

// AltersData reports whether a change of this type, unless it is safe, makes
// stored objects read differently. The others only make writes fail or merge otherwise.
func (t Type) AltersData() bool {
	return slices.Contains([]Type{
		FieldRemoved, FieldMoved, TypeChanged, NullableChanged, UnknownFieldsChanged, EmbeddedResourceChanged, DefaultChanged,
	}, t)
}

// changes collects those of one comparison.
type changes []Change

func (c *changes) add(severity Severity, typ Type, format string, args ...any) *Change {
	*c = append(*c, Change{Type: typ, Severity: severity, Message: fmt.Sprintf(format, args...)})
	return &(*c)[len(*c)-1]
}

const fieldIsGone = "the field is gone, so its values are pruned"

// maxQuote bounds the bytes of any one text from a CRD in a message.
const maxQuote = 240

// quote puts text from a CRD between backticks, which it cannot leave.
func quote[T ~string](s T) string {
	return "`" + strings.ReplaceAll(text.Line(text.Clip(string(s), maxQuote)), "`", `\x60`) + "`"
}

// quoteAll lists the first few of some texts.
func quoteAll(texts []string) string {
	quoted := make([]string, len(texts))
	for i, s := range texts {
		quoted[i] = quote(s)
	}
	return text.List(quoted, 5)
}

// missing returns the items of from that are not in other.
func missing[T comparable](from, other []T) []T {
	if len(from) == 0 {
		return nil
	}
	present := make(map[T]bool, len(other))
	for _, item := range other {
		present[item] = true
	}
	return slices.DeleteFunc(slices.Clone(from), func(item T) bool { return present[item] })
}
