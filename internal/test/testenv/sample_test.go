package testenv_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testenv"
)

func TestEveryCaseGetsItsTurn(t *testing.T) {
	t.Setenv("CRDPM_TEST_ALL", "")
	cases, seen := []int{0, 1, 2, 3, 4, 5, 6}, map[int]bool{}
	for commit := range 20 {
		t.Setenv("CRDPM_TEST_SAMPLE", fmt.Sprint(commit))
		sample := testenv.Sample(t, 2, cases)
		if again := testenv.Sample(t, 2, cases); len(sample) != 2 || sample[0] >= sample[1] || !slices.Equal(sample, again) {
			t.Fatalf("commit %d draws %v, and then %v", commit, sample, again)
		}
		seen[sample[0]], seen[sample[1]] = true, true
	}
	if len(seen) != len(cases) {
		t.Errorf("20 commits draw only %v", seen)
	}
	t.Setenv("CRDPM_TEST_ALL", "1")
	if all := testenv.Sample(t, 2, cases); !slices.Equal(all, cases) {
		t.Errorf("asked for all, it draws %v", all)
	}
}
