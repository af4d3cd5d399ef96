package fieldpath

// A Tree is the set of fields that a schema declares.
type Tree map[Step]Tree

// Child returns what is below a step, and whether the tree declares it. A map declares each of its keys.
func (t Tree) Child(step Step) (Tree, bool) {
	child, ok := t[step]
	if !ok && step != Items {
		child, ok = t[Values]
	}
	return child, ok
}

// Has reports whether the tree declares each step of the path.
func (t Tree) Has(path Path) bool {
	for _, step := range path {
		child, ok := t.Child(step)
		if !ok {
			return false
		}
		t = child
	}
	return true
}
