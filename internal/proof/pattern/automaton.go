package pattern

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
)

// edge stands for the rune before the first, or after the last.
const edge rune = -1

// An automaton is the deterministic form of one pattern, built on demand.
type automaton struct {
	prog     *syntax.Prog
	work     *budget
	anchored bool // a match can begin only at the start of the string
	states   []state
	index    map[string]stateID
	visited  []int // for each instruction, the last closure that reached it
	closures int
}

type stateID uint32

// Every automaton has these states. The first two are never left.
const (
	matched stateID = iota
	failed
	initial
)

// A state is what matters of the text read so far.
type state struct {
	previous rune     // the context of the last rune
	threads  []uint32 // the instructions that follow it
	next     map[rune]stateID
}

func compile(pattern string, work *budget) (*automaton, bool) {
	work.spend(stateCost * len(pattern))
	if work.spent() {
		return nil, false
	}
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, false
	}
	work.spend(stateCost * expandedSize(re))
	if work.spent() {
		return nil, false
	}
	prog, err := syntax.Compile(re.Simplify())
	if err != nil {
		return nil, false
	}
	a := &automaton{
		prog:    prog,
		work:    work,
		states:  []state{initial: {previous: edge}},
		index:   map[string]stateID{},
		visited: make([]int, len(prog.Inst)),
	}
	waiting, match := a.closure(nil, ^syntax.EmptyBeginText)
	a.anchored = len(waiting) == 0 && !match
	return a, true
}

// expandedSize estimates the instructions of re once its repeats are written out.
func expandedSize(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += expandedSize(sub)
	}
	return min(size*max(1, re.Min, re.Max), int(maxWork))
}

// step returns the state after one more rune.
func (a *automaton) step(from stateID, r rune) stateID {
	if from < initial {
		return from
	}
	s := &a.states[from]
	if to, ok := s.next[r]; ok {
		return to
	}
	if s.next == nil {
		s.next = map[rune]stateID{}
	}
	next, to := s.next, matched
	if waiting, match := a.closure(s.threads, syntax.EmptyOpContext(s.previous, r)); !match {
		var threads []uint32
		for _, inst := range waiting {
			if inst.MatchRune(r) {
				threads = append(threads, inst.Out)
			}
		}
		to = a.intern(contextOf(r), threads)
	}
	next[r] = to
	return to
}

// accepts reports whether a string that ends in this state matches.
func (a *automaton) accepts(id stateID) bool {
	if id < initial {
		return id == matched
	}
	s := a.states[id]
	_, match := a.closure(s.threads, syntax.EmptyOpContext(s.previous, edge))
	return match
}

func (a *automaton) intern(previous rune, threads []uint32) stateID {
	if len(threads) == 0 && a.anchored {
		return failed
	}
	slices.Sort(threads)
	threads = slices.Compact(threads)
	key := []byte{byte(previous)}
	for _, pc := range threads {
		key = binary.AppendUvarint(key, uint64(pc))
	}
	id, ok := a.index[string(key)]
	if !ok {
		a.work.spend(stateCost)
		id = stateID(len(a.states))
		a.index[string(key)] = id
		a.states = append(a.states, state{previous: previous, threads: threads})
	}
	return id
}

// closure runs the threads, and a new one from the start, until each waits for
// a rune or one matches.
func (a *automaton) closure(threads []uint32, context syntax.EmptyOp) (waiting []*syntax.Inst, match bool) {
	a.closures++
	stack := append(slices.Clip(threads), uint32(a.prog.Start))
	for len(stack) > 0 {
		pc := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if a.visited[pc] == a.closures {
			continue
		}
		a.visited[pc] = a.closures
		a.work.spend(1)
		switch inst := &a.prog.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return nil, true
		case syntax.InstAlt, syntax.InstAltMatch:
			stack = append(stack, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			stack = append(stack, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^context == 0 {
				stack = append(stack, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			waiting = append(waiting, inst)
		case syntax.InstFail:
		}
	}
	return waiting, false
}
