package fieldpath

// A Tree is the set of fields that a schema declares.
type Tree map[Step]Tree

// Has reports whether the tree declares the path. A map declares each of its keys.
func (t Tree) Has(path Path) bool {
	for _, step := range path {
		child, ok := t[step]
		if !ok && step != Items {
			child, ok = t[Values]
		}
		if !ok {
			return false
		}
		t = child
	}
	return true
}
