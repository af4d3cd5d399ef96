// Package gcpace sets the garbage collector's pace when it is imported. That
// is before the Kubernetes libraries initialise, which alone would be collected three times.
package gcpace

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// headroom is how far a small heap may grow between two collections.
const headroom = 96 << 20

func init() { pace() }

// pace lets a small heap grow up to fivefold before it is collected,
// which saves a fifth of the time of reading large CRDs. A large heap doubles, as by default.
func pace() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*headroom/(live[0].Value.Uint64()+1), 100), 400)))
	runtime.AddCleanup(new([32]byte), func(struct{}) { pace() }, struct{}{}) // It runs after the next collection.
}
