package parallel_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/crdpm/crdpm/internal/parallel"
)

func TestMapKeepsOrderAndLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		got, err := parallel.Map(t.Context(), 2, []int{3, 1, 1, 2}, func(_ context.Context, seconds int) (string, error) {
			began := time.Since(start)
			time.Sleep(time.Duration(seconds) * time.Second)
			return fmt.Sprint(seconds, " at ", began), nil
		})
		if want := []string{"3 at 0s", "1 at 0s", "1 at 1s", "2 at 2s"}; err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	})
}

func TestTheFirstErrorCancelsTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int32
		broken := errors.New("broken")
		err := parallel.Each(t.Context(), 2, []error{nil, broken, nil}, func(ctx context.Context, err error) error {
			calls.Add(1)
			if err != nil {
				time.Sleep(time.Second)
				return err
			}
			<-ctx.Done()
			return ctx.Err()
		})
		if !errors.Is(err, broken) || calls.Load() != 2 {
			t.Errorf("got %v after %d calls", err, calls.Load())
		}
	})
}

func TestLargestFirstAnswersInOrder(t *testing.T) {
	var calls atomic.Int32
	size := func(item string) int { return len(item) }
	turns, err := parallel.LargestFirst(t.Context(), 1, []string{"a", "ccc", "bb"}, size, func(context.Context, string) (int32, error) {
		return calls.Add(1), nil
	})
	if err != nil || !slices.Equal(turns, []int32{3, 1, 2}) {
		t.Errorf("the turns are %v, with %v", turns, err)
	}
}

func TestComputeAnswersInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got, err := parallel.Compute([]time.Duration{time.Minute, time.Second}, func(d time.Duration) (string, error) {
			time.Sleep(d)
			return d.String(), nil
		})
		if want := []string{"1m0s", "1s"}; err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	})
}

func TestComputeReturnsTheFirstErrorInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := parallel.Compute([]time.Duration{time.Minute, time.Second}, func(d time.Duration) (int, error) {
			time.Sleep(d)
			return 0, fmt.Errorf("after %s", d)
		})
		if fmt.Sprint(err) != "after 1m0s" {
			t.Errorf("got %v", err)
		}
	})
}
