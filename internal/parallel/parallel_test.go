package parallel

import (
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
		raised := recover().(*Panic)
		if raised.Error() != "out of range" || !strings.Contains(string(raised.Stack), "parallel_test.go") || ended.Load() != 3 {
			t.Errorf("%d ended, and Wait raised %s at\n%s", ended.Load(), raised, raised.Stack)
		}
	}()
	group.Wait()
}
