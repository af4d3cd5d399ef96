package celproof

// A truth says where a boolean expression is true, and where it is false.
// Elsewhere it raises an error.
type truth struct{ yes, no *node }

func (t truth) negated() truth { return truth{t.no, t.yes} }

// provided returns the truth of a formula that can be evaluated only where ok holds.
func (p *prover) provided(ok, f *node) truth { return truth{p.and(ok, f), p.and(ok, p.not(f))} }

func (p *prover) defined(t truth) *node {
	if t.no == p.not(t.yes) {
		return p.yes
	}
	return p.or(t.yes, t.no)
}

// commensurable reports whether the theory may reason about a comparison of
// the terms. Integers compare with doubles inexactly, and unknown values anyhow.
func commensurable(a, b *node) bool {
	switch {
	case a.kind == duration || b.kind == duration:
		return a.kind == b.kind
	case a.op == opConst || b.op == opConst:
		return true
	}
	return a.kind == b.kind && a.kind.scalar()
}

// pairs builds a formula about two terms from one about each pair of their branches.
func (p *prover) pairs(a, b *node, formula func(a, b *node) *node) *node {
	return p.cases(a, func(a *node) *node {
		return p.cases(b, func(b *node) *node { return formula(a, b) })
	})
}

// less is a < b, for terms that are ordered.
func (p *prover) less(a, b *node) *node {
	return p.pairs(a, b, func(a, b *node) *node {
		x, xKnown := a.constant.(float64)
		y, yKnown := b.constant.(float64)
		switch {
		case !commensurable(a, b):
			return p.make(opTest, "<", a, b)
		case xKnown && yKnown:
			return p.known(x < y)
		case yKnown && y <= 0 && (a.op == opVariable || a.op == opPosition || a.op == opSize):
			return p.no
		case xKnown && a.kind == integer && b.kind == integer && x+1 < maxExact:
			return p.not(p.less(b, p.constant(integer, x+1)))
		case yKnown && (y == 1 || y == 2) && isCount(a):
			return p.fewer(a.args[0], int(y))
		case yKnown && y > 2 && isCount(a):
			return p.or(p.fewer(a.args[0], 2), p.make(opLess, "", a, b))
		}
		return p.make(opLess, "", a, b)
	})
}

// ordered says that comparing the terms by order raises no error.
func (p *prover) ordered(a, b *node) *node {
	return p.pairs(a, b, func(a, b *node) *node {
		switch {
		case a.kind.numeric() && b.kind.numeric(), a.kind == b.kind && a.kind.scalar() && a.kind != intOrText:
			return p.yes
		case b.op == opConst && b.kind.numeric():
			return p.make(opTest, "number", a)
		case a.op == opConst && a.kind.numeric():
			return p.make(opTest, "number", b)
		case a.id > b.id:
			a, b = b, a
		}
		return p.make(opTest, "ordered", a, b)
	})
}

// equal says that a == b is true.
func (p *prover) equal(a, b *node) *node {
	return p.pairs(a, b, func(a, b *node) *node {
		if a.op == opConst {
			a, b = b, a
		}
		n, isNumber := b.constant.(float64)
		switch {
		case !commensurable(a, b):
			return p.equalComposites(a, b)
		case a == b || a.op == opConst:
			return p.known(a.constant == b.constant)
		case a.kind == boolean && b.constant == false:
			return p.not(p.equal(a, p.constant(boolean, true)))
		case a.kind == text && b.constant == "":
			return p.less(p.size(a), p.number(1))
		case isCount(a) && b.kind == integer && isNumber:
			return p.and(p.not(p.less(a, b)), p.less(a, p.constant(integer, n+1)))
		}
		return p.make(opEqual, "", a, b)
	})
}

// equalComposites keeps the order of operands unless it cannot matter: a set
// equals a list in any order, but no list equals a set in another order.
func (p *prover) equalComposites(a, b *node) *node {
	if b.op == opList && len(b.args) == 0 && a.kind == list {
		return p.less(p.size(a), p.number(1))
	}
	if a.id > b.id && (a.kind.scalar() || b.kind.scalar() || p.alike(a, b) && (a.plain() || holdsScalars(a))) {
		a, b = b, a
	}
	return p.make(opTest, "==", a, b)
}

func holdsScalars(n *node) bool {
	if n.value == nil || n.kind == object || n.value.Element() == nil {
		return false
	}
	k := kindOf(n.value.Element().Facts())
	return k.scalar() && k != encoded && k != duration
}

// equatable says that a == b raises no error.
func (p *prover) equatable(a, b *node) *node {
	return p.pairs(a, b, func(a, b *node) *node {
		if a.kind.scalar() && b.kind.scalar() || a.kind == list && b.op == opList && len(b.args) == 0 {
			return p.yes
		}
		return p.make(opTest, "equatable", a, b)
	})
}

func (p *prover) known(value bool) *node {
	if value {
		return p.yes
	}
	return p.no
}

func isCount(n *node) bool { return n.op == opSize && n.args[0].op == opView }

// fewer says that a view has fewer than one item, or than two.
func (p *prover) fewer(view *node, than int) *node {
	container, i := view.args[0], p.fresh(opVariable)
	if than == 1 {
		return p.all(container, i, p.not(p.open(view, 2, i)))
	}
	j := p.fresh(opVariable)
	return p.all(container, i, p.implies(p.open(view, 2, i),
		p.all(container, j, p.implies(p.open(view, 2, j), p.equal(i, j)))))
}
