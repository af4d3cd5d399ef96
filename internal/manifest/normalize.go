package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
)

var (
	errTooLarge       = fmt.Errorf("is larger than the limit of %d MiB: split it into several files", MaxFileSize>>20)
	errTooDeep        = fmt.Errorf("the document nests deeper than the limit of %d levels", MaxDepth)
	errTooManyAliases = errors.New("the document's YAML aliases expand past the limit: write out what they stand for")
)

// holding returns d with the content that a parser made of it.
func (d document) holding(content any) (value, error) {
	n := normalizer{budget: d.budget()}
	content = n.normalize(content, 0)
	if n.err != nil {
		return value{}, d.origin.errorf("%w", n.err)
	}
	return value{document: d, content: content, expansion: d.budget() - n.budget - len(d.text)}, nil
}

// A normalizer gives parsed YAML and parsed JSON one form, within the limits.
type normalizer struct {
	budget int // what is left to spend, at one for each value and each byte of text
	err    error
}

// normalize returns v with string keys, as kubectl spells them, and with
// numbers that encode alike whichever syntax they came from.
func (n *normalizer) normalize(v any, depth int) any {
	if depth > MaxDepth {
		n.err = errTooDeep
	}
	n.spend(1)
	if n.err != nil {
		return nil
	}
	switch v := v.(type) {
	case map[any]any:
		out := make(map[string]any, len(v))
		for key, item := range v {
			out[n.key(key)] = n.normalize(item, depth+1)
		}
		if len(out) < len(v) && n.err == nil {
			n.err = errors.New(`a map has the same key both with and without quotes, such as "1" and 1`)
		}
		return out
	case map[string]any:
		for key, item := range v {
			v[key] = n.normalize(item, depth+1)
		}
	case []any:
		for i, item := range v {
			v[i] = n.normalize(item, depth+1)
		}
	case string:
		n.spend(len(v))
	case json.Number:
		return n.number(v)
	case float64:
		return n.float(v)
	}
	return v
}

func (n *normalizer) spend(cost int) {
	n.budget -= cost
	if n.budget < 0 && n.err == nil {
		n.err = errTooManyAliases
	}
}

func (n *normalizer) key(key any) string {
	switch key := key.(type) {
	case string:
		n.spend(len(key))
		return key
	case float64:
		return strconv.FormatFloat(key, 'g', -1, 32)
	case nil:
		n.err = errors.New(`a map has the key null: write "null" in quotes`)
	}
	return fmt.Sprint(key)
}

// number reads a JSON number into the type that YAML gives the same digits.
func (n *normalizer) number(v json.Number) any {
	if i, err := v.Int64(); err == nil {
		return i
	}
	if u, err := strconv.ParseUint(v.String(), 10, 64); err == nil {
		return u
	}
	f, _ := v.Float64() // infinite where out of range
	return n.float(f)
}

func (n *normalizer) float(f float64) any {
	switch {
	case math.IsInf(f, 0), math.IsNaN(f):
		n.err = fmt.Errorf("the number %v cannot be sent to Kubernetes: put it in quotes if it is text", f)
	case f == 0:
		return 0 // without a sign
	}
	return f
}
