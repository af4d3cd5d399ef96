// Package ballast spares a small heap most of its collections, which are a fifth
// of the time of starting and of reading large CRDs. As a package with no imports
// it is initialised before the Kubernetes libraries are.
package ballast

// Bytes counts as live heap, but is never touched and so takes no memory.
var Bytes = make([]byte, 48<<20)
