package celproof

import apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

// A Value stands for every value that a rule can meet at one place of a
// schema: what the old schema let be stored, with the new schema's defaults.
// It describes oldSelf as well as self.
type Value interface {
	Facts() *Facts
	// Field returns a field of an object, or a key of a map, by its name in the
	// schema. The Value is nil only where the presence is Never.
	Field(name string) (Value, Presence)
	// Element returns the items of a list or the values of a map. It is nil
	// where there can be none.
	Element() Value
	// Parent returns the value that holds this one, or nil at the root. The
	// name is that of the field, and empty for an element.
	Parent() (parent Value, name string)
}

// Presence says whether a field is set. A null counts as set here.
type Presence int

// The presences.
const (
	Maybe Presence = iota
	Always
	Never
)

// Facts hold of a Value wherever it is set and not null.
type Facts struct {
	// Type and Format are the new schema's, and so decide the type in CEL. Type
	// is empty for an int-or-string and for a value of any type.
	Type, Format string
	// IsMap tells a map from an object with fields.
	IsMap    bool
	Nullable bool
	// Retyped is set where the old rules saw this value as another CEL type, as
	// when an integer became a number. They may then mean something else now.
	Retyped bool
	// Widened is set with Retyped where the change is from integer to number.
	Widened bool
	// Doubtful is set where this value or anything below it is Retyped, has another
	// list type, or gains a field by a new default. Elsewhere an old rule sees just what it saw.
	Doubtful bool
	// Plain is set where no field or element below this value is nullable or
	// Retyped other than Widened, no list has another list type, and no unknown
	// field is kept. Only then is == on objects symmetric, and sure to stay true
	// under the new schema.
	Plain bool

	// Enum, if not nil, has every possible value, as k8s.io/apimachinery/pkg/util/json decodes it.
	Enum []any
	// Min and Max bound a number, and are infinite where nothing does.
	Min, Max Bound
	// MinSize and MaxSize bound the characters of a string, the items of a list
	// or the keys of a map. MaxSize is math.MaxInt64 where nothing does.
	MinSize, MaxSize int64
	// Patterns all match a string.
	Patterns []string
	// Distinct is set for a list with no two equal items; with Keys, no two that agree on those fields.
	Distinct bool
	Keys     []string

	// Rules are those that the old schema had here, or that its other keywords amount to.
	Rules []apiextensionsv1.ValidationRule
}

// A Bound is one end of a range.
type Bound struct {
	Value     float64
	Exclusive bool
}
