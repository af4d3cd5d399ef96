package convert

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// A delta turns a value as a plain conversion gives it into the original. Each
// part holds only while the plain value is still what it was, so an edit wins.
// It is of one of three kinds: of an object, of a list, or of a whole value.
type delta struct {
	Fields map[string]*delta `json:"fields,omitempty"`
	// Hidden is set on an object that no client of the other version can have deleted.
	Hidden bool `json:"hidden,omitempty"`

	// Items has one entry for each plain item, and Tail is what follows those.
	Items []item `json:"items,omitempty"`
	Tail  []any  `json:"tail,omitempty"`

	// If is the hash of the plain value, and empty if there was none.
	If string `json:"if,omitempty"`
	// Set holds the original value, in a list so that it can be null. Unset says that there was none.
	Set   []any `json:"set,omitempty"`
	Unset bool  `json:"unset,omitempty"`
}

type item struct {
	Hash  string `json:"hash"`
	Delta *delta `json:"delta,omitempty"`
}

// absent is the value of a field that is not there.
type absent struct{}

func fieldOf(obj schema.Object, key string) any {
	if value, ok := obj[key]; ok {
		return value
	}
	return absent{}
}

func hashOf(value any) string {
	if value == (absent{}) {
		return ""
	}
	data, _ := json.Marshal(value) // It came from JSON.
	sum := sha256.Sum256(data)
	return base64.RawStdEncoding.EncodeToString(sum[:9])
}

// diff returns the delta for a path of the version that the way leads to, or nil if nothing is lost there.
func (w *way) diff(at fieldpath.Path, node *schema.Node, plain, original any) *delta {
	if reflect.DeepEqual(plain, original) {
		return nil
	}
	switch original := original.(type) {
	case absent:
		return &delta{If: hashOf(plain), Unset: true}
	case schema.Object:
		if fields, ok := plain.(schema.Object); ok || plain == (absent{}) {
			return &delta{Fields: w.diffFields(at, node, fields, original), Hidden: !ok || len(at) > 0 && node != nil && w.hides(at)}
		}
	case []any:
		if head, ok := plain.([]any); ok && isHead(head, original) {
			node = schema.Child(node, fieldpath.Items)
			d := &delta{Tail: original[len(head):]}
			for i := range head {
				d.Items = append(d.Items, item{hashOf(head[i]), w.diff(at.Child(fieldpath.Items), node, head[i], original[i])})
			}
			return d
		}
	}
	return &delta{If: hashOf(plain), Set: []any{original}}
}

func (w *way) diffFields(at fieldpath.Path, node *schema.Node, plain, original schema.Object) map[string]*delta {
	fields := map[string]*delta{}
	for key, value := range original {
		if reflect.DeepEqual(fieldOf(plain, key), value) {
			continue
		}
		step := schema.StepTo(node, key)
		fields[key] = w.diff(at.Child(step), schema.Child(node, step), fieldOf(plain, key), value)
	}
	for key, value := range plain {
		if _, both := original[key]; !both {
			fields[key] = w.diff(nil, nil, value, absent{})
		}
	}
	return fields
}

// isHead reports whether each plain item can be taken for the original one at its index.
func isHead(plain, original []any) bool {
	if len(plain) >= len(original) {
		return len(plain) == len(original)
	}
	for i := range plain {
		if _, isObject := plain[i].(schema.Object); !isObject && !reflect.DeepEqual(plain[i], original[i]) {
			return false
		}
	}
	return true
}

// bulk returns the deepest path that holds more than half of a delta, which may be nil.
func (d *delta) bulk(node *schema.Node) fieldpath.Path {
	if d == nil {
		return nil
	}
	half := d.size() / 2
	for key, field := range d.Fields {
		if field.size() > half {
			step := schema.StepTo(node, key)
			return append(fieldpath.Path{step}, field.bulk(schema.Child(node, step))...)
		}
	}
	return nil
}

func (d *delta) size() int {
	data, _ := json.Marshal(d) // It came from JSON.
	return len(data)
}

// restore returns the original of a plain value, which it may change. Either may be absent.
func (d *delta) restore(plain any) any {
	switch {
	case d == nil:
	case d.Unset || len(d.Set) > 0:
		if hashOf(plain) != d.If {
			return plain
		} else if d.Unset {
			return absent{}
		}
		return d.Set[0]
	case len(d.Items)+len(d.Tail) > 0:
		if list, ok := plain.([]any); ok {
			return d.restoreItems(list)
		}
	case d.Hidden && plain == absent{}:
		obj := schema.Object{}
		d.restoreFields(obj)
		if len(obj) > 0 || len(d.Fields) == 0 {
			return obj
		}
	default:
		if obj, ok := plain.(schema.Object); ok {
			d.restoreFields(obj)
		}
	}
	return plain
}

func (d *delta) restoreFields(obj schema.Object) {
	for key, field := range d.Fields {
		if obj[key] = field.restore(fieldOf(obj, key)); obj[key] == (absent{}) {
			delete(obj, key)
		}
	}
}

// restoreItems finds each item by its content. One that was edited is known
// only by its index, and so only while the length is the same.
func (d *delta) restoreItems(list []any) []any {
	if len(list) == 0 && len(d.Items) > 0 {
		return list
	}
	unclaimed := map[string][]int{}
	hashes, inPlace := make([]string, len(list)), make([]bool, len(list))
	for i := range list {
		hashes[i] = hashOf(list[i])
		inPlace[i] = len(list) == len(d.Items) && hashes[i] == d.Items[i].Hash
	}
	for i, known := range d.Items {
		if i >= len(list) || !inPlace[i] {
			unclaimed[known.Hash] = append(unclaimed[known.Hash], i)
		}
	}
	restore := func(i, as int) {
		if value := d.Items[as].Delta.restore(list[i]); value != (absent{}) {
			list[i] = value
		}
	}
	var edited []int
	moved := make([]bool, len(d.Items))
	for i, hash := range hashes {
		switch same := unclaimed[hash]; {
		case inPlace[i]:
			restore(i, i)
		case len(same) > 0:
			restore(i, same[0])
			unclaimed[hash], moved[same[0]] = same[1:], true
		default:
			edited = append(edited, i)
		}
	}
	fresh := map[string]bool{}
	for _, i := range edited {
		fresh[hashes[i]] = true
		if len(list) == len(d.Items) && !moved[i] {
			restore(i, i)
		}
	}
	// A client that names an item of the tail has moved it up, and not doubled it.
	return append(list, slices.DeleteFunc(d.Tail, func(value any) bool { return len(fresh) > 0 && fresh[hashOf(value)] })...)
}
