// Package manifest reads Kubernetes objects from files, folders and standard
// input. It is the one loader behind every command.
//
// YAML and JSON mean what they mean to kubectl. Where kubectl would lose an
// object without a word, the loader reports an error instead.
package manifest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/crdpm/crdpm/internal/parallel"
)

// Input past these limits is refused.
const (
	// MaxFileSize is the most bytes that one file, or standard input, may hold.
	MaxFileSize = 64 << 20
	// MaxFiles and MaxTotalSize bound all that some paths lead to.
	MaxFiles     = 20_000
	MaxTotalSize = 256 << 20
	// MaxDepth is how deep maps and lists may nest within a document.
	MaxDepth = 256
	// MaxExpansion is how many times its written size a document may grow to
	// when its YAML aliases are expanded.
	MaxExpansion = 64
	// MaxTotalExpansion is how many bytes aliases may add to all documents together.
	MaxTotalExpansion = 64 << 20
)

// An Origin is the place where an object is written.
type Origin struct {
	File string
	Line int // from 1; 0 stands for the file as a whole
}

// String returns "file:line".
func (o Origin) String() string {
	if o.Line == 0 {
		return printable(o.File)
	}
	return printable(o.File) + ":" + strconv.Itoa(o.Line)
}

func (o Origin) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", o, fmt.Errorf(format, args...))
}

// down returns the place n lines further down.
func (o Origin) down(n int) Origin {
	return Origin{File: o.File, Line: o.Line + n}
}

// An Object is one Kubernetes object.
type Object struct {
	Origin                            Origin
	APIVersion, Kind, Namespace, Name string
	// JSON is the whole object, compact and with sorted keys, so that equal
	// objects have equal bytes however they were written.
	JSON []byte

	place *place
}

// Errorf returns an error that reads "file:line: Kind namespace/name: ...".
// As in [fmt.Errorf], %w wraps.
func (o Object) Errorf(format string, args ...any) error {
	name := o.Name
	if o.Namespace != "" {
		name = o.Namespace + "/" + name
	}
	subject := printable(o.Kind)
	if name != "" {
		subject += " " + printable(name)
	}
	return o.Origin.errorf("%s: %w", subject, fmt.Errorf(format, args...))
}

// Heading returns the comments and separators between the object's document and the one before. That is where tools say what follows.
func (o Object) Heading() string {
	if o.place == nil {
		return ""
	}
	return o.place.heading
}

// InList reports whether the object is an item of a list, and no document of its own.
func (o Object) InList() bool { return o.place != nil && len(o.place.keys) > 0 }

// printable quotes s if it holds anything that a terminal would act on.
func printable(s string) string {
	if strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(s)
	}
	return s
}

// excerpt shortens a piece of input to what an error can quote.
func excerpt(s string) string {
	const most = 60
	if len(s) > most {
		return strings.ToValidUTF8(s[:most], "") + "..."
	}
	return s
}

// collect reads every input side by side, and joins the results in order.
func collect[In, Out any](inputs []In, read func(In) ([]Out, error)) ([]Out, error) {
	results, err := parallel.Compute(inputs, read)
	return slices.Concat(results...), err
}
