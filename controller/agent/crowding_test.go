package agent

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestAHostIsCrowdedWhenRanksOutnumberTheirProcessors(t *testing.T) {
	for _, c := range []struct {
		allowed [][]int // for each rank
		want    bool
	}{
		{[][]int{{0}, {1}, {70}}, false},
		{[][]int{{0, 1}, {0, 1}}, false},
		{[][]int{{0, 1}, {0, 1}, {0, 1}}, true},
		{[][]int{{3}, {3}}, true},
	} {
		var host crowding
		for _, allowed := range c.allowed {
			var processors unix.CPUSet
			for _, processor := range allowed {
				processors.Set(processor)
			}
			host.add(processors)
		}
		if host.isCrowded() != c.want {
			t.Errorf("ranks on %v: crowded is %t", c.allowed, !c.want)
		}
	}
}
