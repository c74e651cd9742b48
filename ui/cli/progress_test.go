package cli

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgressIsToldLessAndLessOftenAndNeverAfterTheWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var told []time.Duration
		done := repeatUntilDone(2*time.Second, func(elapsed time.Duration) { told = append(told, elapsed) })
		time.Sleep(10 * time.Second) // on synctest's clock
		done()
		time.Sleep(time.Hour)
		if want := []time.Duration{2 * time.Second, 5 * time.Second, 9500 * time.Millisecond}; !slices.Equal(told, want) {
			t.Errorf("told at %v", told)
		}
	})
}
