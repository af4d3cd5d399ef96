package diff

import (
	"math"
	"math/big"
	"strconv"

	"github.com/crdpm/crdpm/internal/proof/celproof"
)

type bound = celproof.Bound

// maxExactInteger is where a float64, as which bounds are held, stops telling integers apart.
const maxExactInteger = 1 << 53

// limits returns the range that one schema allows, by its bounds and its format.
func limits(s *props) (lo, hi bound) {
	lo, hi = bound{Value: math.Inf(-1)}, bound{Value: math.Inf(1)}
	switch enforcedFormat(s) {
	case "int32":
		lo.Value, hi.Value = math.MinInt32, math.MaxInt32
	case "float":
		lo.Value, hi.Value = -math.MaxFloat32, math.MaxFloat32
	}
	if s.Minimum != nil && *s.Minimum >= lo.Value {
		lo = bound{Value: *s.Minimum, Exclusive: s.ExclusiveMinimum}
	}
	if s.Maximum != nil && *s.Maximum <= hi.Value {
		hi = bound{Value: *s.Maximum, Exclusive: s.ExclusiveMaximum}
	}
	return lo, hi
}

func negate(b bound) bound { return bound{Value: -b.Value, Exclusive: b.Exclusive} }

// within reports whether the upper bound a allows nothing that b does not.
func within(a, b bound) bool {
	return a.Value < b.Value || a.Value == b.Value && (a.Exclusive || !b.Exclusive)
}

// highestInteger is an upper bound as integers meet it. The API server cuts off
// its fraction first, so -1.5 allows -1, and an exclusive 1.5 does not allow 1.
func highestInteger(b bound) bound {
	if b.Value = math.Trunc(b.Value); b.Exclusive && math.Abs(b.Value) < maxExactInteger {
		return bound{Value: b.Value - 1}
	}
	return b
}

// ceiling is an upper bound as it holds for integers, and for other numbers.
type ceiling struct{ integer, fraction bound }

func ceilingOf(b bound) ceiling { return ceiling{highestInteger(b), b} }

// ceilings returns the upper bounds of the numbers, and those of their negations.
func (k known) ceilings() (up, down ceiling) {
	up = ceilingOf(bound{Value: math.Inf(1)})
	down = up
	tighten := func(c *ceiling, by ceiling) {
		if within(by.integer, c.integer) {
			c.integer = by.integer
		}
		if within(by.fraction, c.fraction) {
			c.fraction = by.fraction
		}
	}
	for _, fact := range k.facts {
		lo, hi := limits(fact)
		tighten(&up, ceilingOf(hi))
		tighten(&down, ceilingOf(negate(lo)))
	}
	if m := k.facts[0].MultipleOf; m != nil && *m >= 1 && *m == math.Trunc(*m) {
		for _, b := range []*bound{&up.integer, &down.integer} {
			if math.Abs(b.Value) < maxExactInteger {
				b.Value = math.Floor(b.Value / *m) * *m
			}
		}
	}
	return up, down
}

// interval returns a range that holds every number.
func (k known) interval() (lo, hi bound) {
	loosest := func(c ceiling) bound {
		if k.at.old.kinds()&fractions == 0 || within(c.fraction, c.integer) {
			return c.integer
		}
		return c.fraction
	}
	up, down := k.ceilings()
	return negate(loosest(down)), loosest(up)
}

func (k known) proveRange(s *props) proof {
	possible := k.kinds()
	under := func(have, want ceiling) bool {
		return (possible&integers == 0 || within(have.integer, want.integer)) &&
			(possible&fractions == 0 || within(have.fraction, want.fraction))
	}
	lo, hi := limits(s)
	up, down := k.ceilings()
	return provedIf(under(up, ceilingOf(hi)) && under(down, ceilingOf(negate(lo))))
}

func (k known) proveMultiple(s *props) proof {
	want := *s.MultipleOf
	if k.kinds()&numbers == 0 || want == 1 && k.kinds()&fractions == 0 {
		return proved
	}
	for _, fact := range k.facts {
		if have := fact.MultipleOf; have != nil && divides(want, *have) {
			return proved
		}
	}
	return refuted
}

// divides reports whether each multiple of b is one of a. The API server cuts the
// fraction off a factor to check an integer, so that has to work out too.
func divides(a, b float64) bool {
	exactly := func(a, b float64) bool {
		x, _ := new(big.Rat).SetString(number(a))
		y, _ := new(big.Rat).SetString(number(b))
		return a > 0 && y.Quo(y, x).IsInt()
	}
	return exactly(a, b) && (b < 1 || exactly(math.Trunc(a), math.Trunc(b)))
}

func number(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
