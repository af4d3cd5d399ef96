package diff

import (
	"reflect"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"

	"github.com/crdpm/crdpm/internal/proof/celproof"
	"github.com/crdpm/crdpm/internal/text"
)

type (
	rule      = apiextensionsv1.ValidationRule
	jsonValue = apiextensionsv1.JSON
)

// A condition is what a rule demands, whatever it says when that fails.
type condition struct {
	expression      string
	optionalOldSelf bool
}

func conditionOf(r rule) condition { return condition{r.Rule, ptr.Deref(r.OptionalOldSelf, false)} }

// isTransition errs towards true.
func isTransition(r rule) bool { return strings.Contains(r.Rule, "oldSelf") }

func (w *walk) compareRules(p *place) {
	unmatched := map[condition]rule{}
	for _, r := range p.old.XValidations {
		unmatched[conditionOf(r)] = r
	}
	had := len(unmatched)
	kept := map[condition]bool{}
	for _, r := range p.now.XValidations {
		old, unchanged := unmatched[conditionOf(r)]
		name := "the rule " + quote(strings.Join(strings.Fields(r.Rule), " "))
		if !unchanged {
			w.judge(p, RuleChanged, name+" is new", p.proveRule(r))
			continue
		}
		kept[conditionOf(r)] = true
		if !reflect.DeepEqual(old, r) {
			w.at(p, Safe, RuleChanged, "%s reports its failure differently", name)
		}
		if p.doubtful {
			if result := p.proveRule(r); !result.holds {
				w.judge(p, RuleChanged, name+" now meets new defaults or another type", result)
			}
		}
	}
	if gone := had - len(kept); gone > 0 {
		w.at(p, Safe, RuleChanged, "it loses %s", text.Count(gone, "rule"))
	}
}

func (p *place) proveRule(r rule) proof {
	if celproof.Holds(r, operand{p}) {
		return proved
	}
	if values := p.known().finite(); values != nil && !isTransition(r) && p.now.kinds()&(lists|objects) == 0 {
		typed := &props{
			Type:         p.now.Type,
			Format:       celFormat(p.now.props),
			XIntOrString: p.now.XIntOrString,
			Nullable:     true,
			XValidations: []rule{r},
		}
		return tryEach(typed, values)
	}
	return unproved
}

// promises reports whether the old rules here or just above imply an expression, which may be "" for none.
func (p *place) promises(expression string) bool {
	ruled := len(p.oldRules()) > 0 || p.parent != nil && len(p.parent.old.XValidations) > 0
	return ruled && expression != "" && celproof.Holds(rule{Rule: expression}, operand{p})
}

// An operand shows a place to the prover of CEL rules.
type operand struct{ *place }

// Facts are gathered once, since each proof at or below a place asks for them.
func (o operand) Facts() *celproof.Facts {
	if o.facts == nil {
		o.facts = o.gatherFacts()
	}
	return o.facts
}

func (o operand) gatherFacts() *celproof.Facts {
	k := o.known()
	f := &celproof.Facts{
		Type:     o.now.Type,
		Format:   o.now.Format,
		IsMap:    o.now.AdditionalProperties != nil,
		Nullable: o.old.Nullable,
		Retyped:  o.retyped(),
		Widened:  o.widened(),
		Doubtful: o.doubtful,
		Plain:    !o.irregular,
		Patterns: k.strings().Patterns,
		Distinct: listType(o.old.props) != "atomic",
		Keys:     listKeys(o.old.props),
		Rules:    o.oldRules(),
	}
	for _, value := range k.finite() {
		if value != nil {
			f.Enum = append(f.Enum, value)
		}
	}
	f.Min, f.Max = k.interval()
	sizes := k.span(func(*props) (lo, hi *int64) { return nil, nil })
	switch o.old.kinds() {
	case texts, texts | integers:
		sizes = k.span(lengthLimits)
	case lists:
		sizes = k.itemCounts()
	case objects:
		sizes = k.propertyCounts()
	}
	f.MinSize, f.MaxSize = sizes.min, sizes.max
	return f
}

func (o operand) Field(name string) (celproof.Value, celproof.Presence) {
	presence := o.known().presence(name)
	if presence == celproof.Never {
		return nil, presence
	}
	return operand{o.field(name)}, presence
}

func (o operand) Element() celproof.Value {
	switch {
	case o.items != nil && o.old.kinds() == lists:
		return operand{o.items}
	case o.old.kinds()&(lists|objects) == 0:
		return nil
	case o.old.kinds() == objects && len(o.fields) == 0 && o.values != nil && o.values.old.props != nil && o.values.now.props != nil:
		return operand{o.values}
	default:
		// The entries have several schemas, so nothing is known of them.
		return operand{&place{old: anything, now: anything, doubtful: true, irregular: true}}
	}
}

func (o operand) Parent() (celproof.Value, string) {
	if o.parent == nil {
		return nil, ""
	}
	name, _ := o.step.Name()
	return operand{o.parent}, name
}
