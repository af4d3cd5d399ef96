// Package seeded runs property tests from a fixed seed, so that a test run
// is repeatable. Pass -rapid.seed and -rapid.checks to look further.
package seeded

import (
	"errors"
	"flag"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

var fixSeed = sync.OnceValue(func() error {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		return errors.Join(seed.Set("1"), flag.Set("rapid.nofailfile", "true"))
	}
	return nil
})

// Check is [rapid.Check] with a fixed seed.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if err := fixSeed(); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, property)
}
