package pattern

import (
	"encoding/binary"
	"iter"
	"slices"
)

// A product runs several automata side by side. It accepts the strings that
// match each wanted pattern and no other.
type product struct {
	automata []*automaton // the wanted ones come first
	wanted   int
	letters  []rune
	work     budget
}

// A tuple is a state of a product: four bytes for the state of each automaton.
type tuple string

func (t tuple) at(i int) stateID { return stateID(binary.LittleEndian.Uint32([]byte(t[4*i : 4*i+4]))) }

func newProduct(wanted, unwanted []string) (*product, bool) {
	p := &product{wanted: len(wanted), work: maxWork}
	for _, pattern := range slices.Concat(wanted, unwanted) {
		a, ok := compile(pattern, &p.work)
		if !ok {
			return nil, false
		}
		p.automata = append(p.automata, a)
	}
	p.letters = alphabet(p.automata, &p.work)
	return p, !p.work.spent()
}

func (p *product) start() tuple {
	var t []byte
	for range p.automata {
		t = binary.LittleEndian.AppendUint32(t, uint32(initial))
	}
	return tuple(t)
}

func (p *product) accepts(t tuple) bool {
	for i, a := range p.automata {
		if a.accepts(t.at(i)) != (i < p.wanted) {
			return false
		}
	}
	return true
}

// successors yields the state after each letter, unless it is plainly hopeless.
// It stops short once the budget is spent.
func (p *product) successors(from tuple) iter.Seq2[rune, tuple] {
	return func(yield func(rune, tuple) bool) {
		var to []byte
	letters:
		for _, r := range p.letters {
			p.work.spend(2 + len(p.automata))
			if p.work.spent() {
				return
			}
			to = to[:0]
			for i, a := range p.automata {
				id := a.step(from.at(i), r)
				if i < p.wanted && id == failed || i >= p.wanted && id == matched {
					continue letters
				}
				to = binary.LittleEndian.AppendUint32(to, uint32(id))
			}
			if !yield(r, tuple(to)) {
				return
			}
		}
	}
}

// A visit is a state, with the first string that reached it.
type visit struct {
	state  tuple
	length int64
	last   rune
	before *visit
}

func (v *visit) text() *string {
	var runes []rune
	for ; v.before != nil; v = v.before {
		runes = append(runes, v.last)
	}
	slices.Reverse(runes)
	return new(string(runes))
}

// shortest searches breadth first for an accepted string of such a length.
func (p *product) shortest(least, most int64) (example *string, decided bool) {
	type place struct {
		state  tuple
		length int64 // counted only up to least
	}
	seen := map[place]bool{}
	for queue := []*visit{{state: p.start()}}; len(queue) > 0 && !p.work.spent(); queue = queue[1:] {
		v := queue[0]
		if v.length >= least && p.accepts(v.state) {
			return v.text(), true
		}
		if v.length >= most {
			continue
		}
		for r, to := range p.successors(v.state) {
			if at := (place{to, min(v.length+1, least)}); !seen[at] {
				p.work.spend(stateCost)
				seen[at] = true
				queue = append(queue, &visit{to, v.length + 1, r, v})
			}
		}
	}
	return nil, !p.work.spent()
}

// longest returns an upper bound on the length of an accepted string, exact
// unless the budget runs out.
func (p *product) longest() int64 {
	sources := map[tuple][]tuple{p.start(): nil}
	var accepting []tuple
	for queue := []tuple{p.start()}; len(queue) > 0; queue = queue[1:] {
		if p.accepts(queue[0]) {
			accepting = append(accepting, queue[0])
		}
		for _, to := range p.successors(queue[0]) {
			if _, seen := sources[to]; !seen {
				p.work.spend(stateCost)
				queue = append(queue, to)
			}
			sources[to] = append(sources[to], queue[0])
		}
		if p.work.spent() {
			return unbounded
		}
	}
	return longestPath(sources, accepting, map[tuple]int64{})
}

// longestPath returns the length of the longest path into one of the ends, or
// unbounded if a cycle leads to one.
func longestPath(sources map[tuple][]tuple, ends []tuple, lengths map[tuple]int64) int64 {
	var longest int64
	for _, end := range ends {
		n, seen := lengths[end]
		if !seen && len(sources[end]) > 0 {
			lengths[end] = unbounded // stands if the walk comes back here
			if n = longestPath(sources, sources[end], lengths); n < unbounded {
				n++
			}
			lengths[end] = n
		}
		longest = max(longest, n)
	}
	return longest
}
