package pattern

import (
	"cmp"
	"fmt"
	"maps"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// alphabet returns one rune of each class that the automata cannot tell
// apart. Both the choice and the order prefer what is easy to read.
func alphabet(automata []*automaton, work *budget) []rune {
	tests := runeTests(automata, work)
	letters := map[string]rune{}
	starts := boundaries(tests)
	for i, first := range starts[:len(starts)-1] {
		if !utf8.ValidRune(first) {
			continue
		}
		work.spend(len(tests))
		if work.spent() {
			return nil
		}
		r := readable(first, starts[i+1]-1)
		class := []byte{byte(contextOf(r))}
		for _, test := range tests {
			class = append(class, bit(test.MatchRune(r)))
		}
		if other, ok := letters[string(class)]; !ok || byReadability(r, other) < 0 {
			letters[string(class)] = r
		}
	}
	return slices.SortedFunc(maps.Values(letters), byReadability)
}

// runeTests returns the distinct instructions that consume a rune.
func runeTests(automata []*automaton, work *budget) []*syntax.Inst {
	var tests []*syntax.Inst
	seen := map[string]bool{}
	for _, a := range automata {
		for i := range a.prog.Inst {
			inst := &a.prog.Inst[i]
			work.spend(len(inst.Rune))
			if len(inst.Rune) == 0 || work.spent() {
				continue
			}
			if key := fmt.Sprint(inst.Arg, inst.Rune); !seen[key] {
				seen[key] = true
				tests = append(tests, inst)
			}
		}
	}
	return tests
}

// boundaries returns, in order, the runes at which a test, a context or
// validity may change, from zero to one past the last rune.
func boundaries(tests []*syntax.Inst) []rune {
	starts := []rune{0, '\n', '\n' + 1, '0', '9' + 1, 'A', 'Z' + 1, '_', '_' + 1, 'a', 'z' + 1, 0xD800, 0xE000, unicode.MaxRune + 1}
	for _, test := range tests {
		if len(test.Rune) > 1 {
			for pair := range slices.Chunk(test.Rune, 2) {
				starts = append(starts, pair[0], pair[1]+1)
			}
			continue
		}
		// A lone rune may stand for all of its cases.
		r := test.Rune[0]
		starts = append(starts, r, r+1)
		for folded := unicode.SimpleFold(r); folded != r; folded = unicode.SimpleFold(folded) {
			starts = append(starts, folded, folded+1)
		}
	}
	slices.Sort(starts)
	return slices.Compact(starts)
}

// readable returns a rune of the range, a visible one if one comes early.
func readable(first, last rune) rune {
	for r := first; r <= min(last, first+64); r++ {
		if r != ' ' && unicode.IsPrint(r) {
			return r
		}
	}
	return last
}

func byReadability(a, b rune) int {
	rank := func(r rune) int {
		ascii := r < utf8.RuneSelf
		return slices.Index([]bool{
			ascii && unicode.IsLower(r),
			ascii && syntax.IsWordChar(r),
			ascii && r != ' ' && unicode.IsPrint(r),
			unicode.IsPrint(r),
			true,
		}, true)
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
}

// contextOf returns a rune that anchors and word boundaries treat as they do r.
func contextOf(r rune) rune {
	switch {
	case r == '\n':
		return '\n'
	case syntax.IsWordChar(r):
		return 'a'
	}
	return ' '
}

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}
