package kube

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestCallersShareOnlyAReadThatBeginsAfterTheirCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, reads := newBatcher[int](), 0
		read := func() (int, error) {
			reads++
			time.Sleep(time.Minute)
			if reads == 2 {
				return 0, errors.New("the second read fails")
			}
			return reads, nil
		}
		got := make([]int, 5)
		for i := range got {
			go func() { got[i], _ = b.do(t.Context(), read) }()
			time.Sleep(time.Second)
		}
		time.Sleep(time.Hour)
		synctest.Wait()
		if want := []int{1, 0, 3, 3, 3}; !slices.Equal(got, want) {
			t.Errorf("the callers get the reads %v, want %v", got, want)
		}
	})
}
