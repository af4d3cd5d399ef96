package diff

import (
	"maps"
	"slices"

	"github.com/crdpm/crdpm/internal/proof/celproof"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// A place is one position in an object, as the old and the new schema see it.
type place struct {
	old, now side

	parent *place
	step   fieldpath.Step

	// fields are those that either side names; values are all other keys.
	fields        map[string]*place
	items, values *place

	// gained is set for a new field that its default puts into every old object.
	// Both sides are then the new schema's.
	gained bool
	// gains names the fields at or below this place that are gained.
	gains map[string]bool
	// doubtful is set where an unchanged CEL rule may see something else than before.
	doubtful bool
	// irregular is set where something below is unknown, nullable, retyped or relisted, which CEL's == treats unevenly.
	irregular bool

	// valueSet holds what known.finite found for the old schema alone.
	valueSet *valueSet
	// rules holds what oldRules found.
	rules *[]rule
	// facts holds what operand.Facts found.
	facts *celproof.Facts
}

// pair lays two schemas side by side, from their roots down.
func pair(old, now side) *place {
	root := &place{old: old, now: now}
	root.grow()
	return root
}

func (p *place) grow() {
	p.irregular = p.old.open || p.now.open || p.old.resource || p.now.resource
	if p.old.props == nil || p.now.props == nil || p.old.isAssumed() && p.now.isAssumed() && (p.now.open || !p.old.open) {
		return
	}
	p.doubtful = p.retyped()
	if p.relisted() {
		p.doubtful, p.irregular = true, true
	}
	if p.old.isAssumed() && p.now.isAssumed() {
		return
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(p.old.Properties)), maps.Keys(p.now.Properties))
	if p.old.resource != p.now.resource {
		names = slices.AppendSeq(names, maps.Keys(schema.Envelope))
	}
	if shared := p.old.kinds() & p.now.kinds(); shared&objects != 0 {
		p.fields = make(map[string]*place, len(p.now.Properties))
		for _, name := range names {
			if p.fields[name] == nil {
				p.fields[name] = p.absorb(p.newField(name))
			}
		}
		p.values = p.absorb(p.child(fieldpath.Values, p.old.others(), p.now.others()))
	}
	if p.old.kinds()&p.now.kinds()&lists != 0 {
		p.items = p.absorb(p.child(fieldpath.Items, p.old.items(), p.now.items()))
	}
}

func (p *place) child(step fieldpath.Step, old, now side) *place {
	child := &place{old: old, now: now, parent: p, step: step}
	child.grow()
	return child
}

func (p *place) newField(name string) *place {
	old, now := p.old.field(name), p.now.field(name)
	if old.props != nil || now.props == nil || now.Default == nil || !p.now.declares(name) {
		return p.child(fieldpath.Field(name), old, now)
	}
	child := p.child(fieldpath.Field(name), now, now)
	child.gained, child.gains, child.doubtful = true, map[string]bool{name: true}, true
	return child
}

// absorb notes what a child means for the values at p.
func (p *place) absorb(child *place) *place {
	if child.old.props != nil && (child.now.props == nil || child.irregular || child.old.Nullable || child.retyped() && !child.widened()) {
		p.irregular = true
	}
	p.doubtful = p.doubtful || child.doubtful
	if len(child.gains) > 0 {
		if p.gains == nil {
			p.gains = map[string]bool{}
		}
		maps.Copy(p.gains, child.gains)
	}
	return child
}

// field returns the place of a field, whether or not a schema names it.
func (p *place) field(name string) *place {
	if named := p.fields[name]; named != nil {
		return named
	}
	return p.newField(name)
}

func (p *place) path() fieldpath.Path {
	var path fieldpath.Path
	for ; p.parent != nil; p = p.parent {
		path = append(path, p.step)
	}
	slices.Reverse(path)
	return path
}

// retyped reports whether CEL gives the values here another type than before.
func (p *place) retyped() bool {
	if p.now.XIntOrString && (p.old.kinds() == integers || p.old.kinds() == texts) {
		// An int-or-string is an int or a string when the rule runs, as it was.
		return celFormat(p.old.props) != ""
	}
	return p.old.kinds() != p.now.kinds() || celFormat(p.old.props) != celFormat(p.now.props) ||
		(p.old.AdditionalProperties == nil) != (p.now.AdditionalProperties == nil)
}

// relisted reports whether a list has another list type or other keys, which decide what == and + do in CEL.
func (p *place) relisted() bool {
	old, now := p.old.props, p.now.props
	return p.old.kinds()&lists != 0 && (listType(old) != listType(now) || !slices.Equal(listKeys(old), listKeys(now)))
}

func (p *place) widened() bool { return p.old.kinds() == integers && p.now.kinds() == numbers }

func celFormat(p *props) string {
	if p.Type == "string" && slices.Contains([]string{"byte", "date", "date-time", "duration"}, p.Format) {
		return p.Format
	}
	return ""
}
