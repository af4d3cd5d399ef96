package testenv

import (
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
)

// FreeAddress returns one on loopback that nothing listens on. Its port is
// below those that the kernel hands out, so no other test gets it by chance.
func FreeAddress(tb testing.TB) string {
	tb.Helper()
	for range 100 {
		if free, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", 10_000+rand.N(20_000))); err == nil {
			free.Close()
			return free.Addr().String()
		}
	}
	tb.Fatal("found no free port")
	return ""
}
