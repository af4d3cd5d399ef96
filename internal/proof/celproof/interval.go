package celproof

import (
	"math"

	"github.com/google/cel-go/common/operators"
)

// An interval is a range of real numbers.
type interval struct{ lo, hi Bound }

var (
	everything = between(math.Inf(-1), math.Inf(1))
	naturals   = between(0, math.Inf(1))
)

func between(lo, hi float64) interval { return interval{Bound{Value: lo}, Bound{Value: hi}} }

func (i interval) empty() bool {
	return i.lo.Value > i.hi.Value || i.lo.Value == i.hi.Value && (i.lo.Exclusive || i.hi.Exclusive)
}

func (i interval) has(n float64) bool { return !i.meet(between(n, n)).empty() }

// exact reports whether a float64 holds every integer of the interval.
func (i interval) exact() bool { return i.lo.Value > -maxExact && i.hi.Value < maxExact }

func (i interval) meet(j interval) interval {
	if j.lo.Value > i.lo.Value || j.lo.Value == i.lo.Value && j.lo.Exclusive {
		i.lo = j.lo
	}
	if j.hi.Value < i.hi.Value || j.hi.Value == i.hi.Value && j.hi.Exclusive {
		i.hi = j.hi
	}
	return i
}

func (i interval) hull(j interval) interval {
	return between(min(i.lo.Value, j.lo.Value), max(i.hi.Value, j.hi.Value))
}

// below returns the numbers that are under some number of the interval, or equal to it.
func (i interval) below(strictly bool) interval {
	return interval{everything.lo, Bound{i.hi.Value, i.hi.Exclusive || strictly}}
}

func (i interval) above(strictly bool) interval {
	return interval{Bound{i.lo.Value, i.lo.Exclusive || strictly}, everything.hi}
}

// without drops a number if it is an end.
func (i interval) without(n float64) interval {
	i.lo.Exclusive = i.lo.Exclusive || i.lo.Value == n
	i.hi.Exclusive = i.hi.Exclusive || i.hi.Value == n
	return i
}

// whole returns an interval with the same integers, and with integers for ends.
// An end too large to be exact is given up.
func (i interval) whole() interval {
	floor := func(b Bound) float64 {
		switch {
		case b.Value >= maxExact:
			return math.Inf(1)
		case b.Value <= -maxExact:
			return 1 - maxExact
		case b.Exclusive:
			return math.Ceil(b.Value) - 1
		}
		return math.Floor(b.Value)
	}
	return between(-floor(Bound{-i.lo.Value, i.lo.Exclusive}), floor(i.hi))
}

// arithmetic bounds the result of an operator on integers. The bounds are exact
// only if it cannot fail.
func arithmetic(operator string, operands []interval) interval {
	a, b := operands[0], operands[len(operands)-1]
	switch {
	case operator == operators.Negate:
		return between(-a.hi.Value, -a.lo.Value)
	case operator == operators.Add:
		return between(a.lo.Value+b.lo.Value, a.hi.Value+b.hi.Value).whole()
	case operator == operators.Subtract:
		return between(a.lo.Value-b.hi.Value, a.hi.Value-b.lo.Value).whole()
	case operator == operators.Modulo && b.lo.Value > 0 && a.lo.Value >= 0:
		return between(0, b.hi.Value-1)
	case operator == operators.Modulo && b.lo.Value > 0:
		return between(1-b.hi.Value, b.hi.Value-1)
	case operator == operators.Divide && b.lo.Value > 0:
		return a.hull(between(0, 0))
	case operator == operators.Multiply && a.exact() && b.exact():
		w := a.lo.Value * b.lo.Value
		x := a.lo.Value * b.hi.Value
		y := a.hi.Value * b.lo.Value
		z := a.hi.Value * b.hi.Value
		return between(min(w, x, y, z), max(w, x, y, z)).whole()
	}
	return everything
}
