package controller

import "time"

// WithOverlap shortens the rotation of certificates.
func (o Options) WithOverlap(overlap time.Duration) Options {
	o.overlap = overlap
	return o
}
