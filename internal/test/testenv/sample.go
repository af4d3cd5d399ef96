package testenv

import (
	"crypto/sha256"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
)

// commit is empty outside a Git repository, which gives a sample as good as any.
var commit = sync.OnceValue(func() string {
	hash, _ := exec.Command("git", "rev-parse", "HEAD").Output()
	return strings.TrimSpace(string(hash))
})

// Exhaustive reports whether CRDPM_TEST_ALL asks for every case in place of a sample.
func Exhaustive() bool { return os.Getenv("CRDPM_TEST_ALL") != "" }

// Sample returns n cases in their order, for a test whose cases take seconds each.
// It draws them from the test's name and the commit's hash, so that every case gets
// its turn. CRDPM_TEST_SAMPLE takes the place of the hash, to repeat a sample.
func Sample[T any](tb testing.TB, n int, cases []T) []T {
	tb.Helper()
	if n >= len(cases) || Exhaustive() {
		return cases
	}
	seed := os.Getenv("CRDPM_TEST_SAMPLE")
	if seed == "" {
		seed = commit()
	}
	drawn := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(seed + " " + tb.Name())))).Perm(len(cases))[:n]
	slices.Sort(drawn)
	tb.Logf("sampled the cases %v of %d; repeat with CRDPM_TEST_SAMPLE=%s", drawn, len(cases), seed)
	sample := make([]T, n)
	for i, index := range drawn {
		sample[i] = cases[index]
	}
	return sample
}
