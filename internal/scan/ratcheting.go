package scan

// Ratcheting says which writes an API server lets keep a value that has become invalid.
type Ratcheting int

const (
	// RatchetsNothing is a server on which an invalid object is unwritable.
	RatchetsNothing Ratcheting = iota
	// RatchetsAll is a server that ratchets every update.
	RatchetsAll
)
