// Package celproof proves that a CEL validation rule rejects nothing that an
// older schema accepted.
//
// A rule becomes a formula of first-order logic that is true just where the
// rule evaluates to true, without an error (translate.go, on the nodes of
// node.go). The old schema's rules become premises (premises.go). A tableau
// (refute.go) then looks for a value that meets the premises and fails the
// rule, with what the schema says of each term (domain.go, theory.go). The rule
// holds if there is none. A function that the prover does not know is taken to
// be any function of its arguments, which may also fail.
//
// Two things are outside the model: the API server's limits on the cost of
// rules, and integers written with a fraction, as in 1.0, which pass a schema
// but fail every rule that reads them.
package celproof

import (
	"regexp"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// The budget of one rule, in steps of about one node built or looked at.
const (
	maxWork = 2_000_000
	// parseCost is for each byte of a rule or a pattern.
	parseCost = 20
	// patternCost is for each question to package pattern, and undecidedCost
	// for one that used up that package's own budget.
	patternCost   = maxWork / 128
	undecidedCost = maxWork / 4
)

// A prover holds what one proof has built so far.
type prover struct {
	// Once work is spent, every result may be wrong, and the proof fails.
	work int

	nodes     map[nodeKey]*node
	yes, no   *node
	variables int

	// counterparts maps a term for a value to the term for what it replaces in an update.
	counterparts map[*node]*node
	premises     map[*node]*node
	rules        map[string]*parsedRule

	domains  map[*node]domain
	regexps  map[string]*regexp.Regexp
	verdicts map[string]bool
}

// Holds reports whether the rule is proved to be true, and free of errors, for
// every value that v stands for: on create, and on every update that the old
// rules allowed. It gives up after a fixed amount of work.
func Holds(rule apiextensionsv1.ValidationRule, v Value) bool {
	p := newProver()
	self := p.locate(v)
	goal, ok := p.demand(rule, self, false)
	return ok && p.refute(p.and(p.present(self), p.not(goal))) && !p.spent()
}

func newProver() *prover {
	p := &prover{
		work:         maxWork,
		nodes:        map[nodeKey]*node{},
		counterparts: map[*node]*node{},
		premises:     map[*node]*node{},
		rules:        map[string]*parsedRule{},
		domains:      map[*node]domain{},
		regexps:      map[string]*regexp.Regexp{},
		verdicts:     map[string]bool{},
	}
	p.yes = p.make(opAnd, "")
	p.no = p.make(opNot, "", p.yes)
	return p
}

func (p *prover) spend(work int) { p.work -= work }
func (p *prover) spent() bool    { return p.work < 0 }
