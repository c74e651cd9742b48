package parallel

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
)

func TestAPanicReachesTheWaiterAfterAllHaveEnded(t *testing.T) {
	var group Group
	var ended atomic.Int32
	for range 3 {
		group.Go(func() { ended.Add(1) })
		group.Go(func() { panic("out of range") })
	}
	defer func() {
		cause := fmt.Sprint(recover())
		if !strings.HasPrefix(cause, "out of range") || !strings.Contains(cause, "parallel_test.go") || ended.Load() != 3 {
			t.Errorf("%d ended, and Wait raised: %s", ended.Load(), cause)
		}
	}()
	group.Wait()
}
