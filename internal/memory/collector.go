package memory

import (
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

// heap is what Go has taken from the kernel.
type heap struct {
	mapped   int64
	free     int64 // unused, but still in memory
	released int64 // unused, and given back
}

func readHeap() heap {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/free:bytes"}, {Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	return heap{int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64()), int64(samples[2].Value.Uint64())}
}

func (h heap) used() int64 { return h.mapped - h.free - h.released }

// ownCeiling is the user's GOMEMLIMIT, once SteerCollector has been called.
var ownCeiling atomic.Int64

// SteerCollector lets checks set the garbage collector's limit. Otherwise garbage doubles what work needs.
// It is for unhang itself to call; a program that only reads sessions keeps its own settings.
func SteerCollector() { ownCeiling.Store(debug.SetMemoryLimit(-1)) }

func steerCollector(limit Limit) {
	if ceiling := ownCeiling.Load(); ceiling > 0 {
		// The collector overshoots a little, and gaps between large lists stay mapped.
		reachable := readHeap().used() + limit.usable()
		debug.SetMemoryLimit(min(ceiling, reachable-reachable/4))
	}
}

// Watch calls giveUp when the heap has grown so far that the next step would be fatal. It is for
// needs that no check foresaw, and cannot catch one large allocation. It runs until the process ends.
func Watch(doing string, giveUp func(*Shortage)) {
	const step, worthWatching = 4 * mebibyte, 48 * mebibyte
	var seen int64
	for range time.Tick(5 * time.Millisecond) {
		used := readHeap().used()
		hasGrown := used > seen+step
		seen = min(seen, used)
		if used < worthWatching || !hasGrown {
			continue
		}
		seen = used
		limit := tightest()
		if limit.Free < 0 {
			debug.FreeOSMemory() // garbage counts as used until it is collected
			limit = tightest()
		}
		if limit.Free < 0 {
			giveUp(&Shortage{Doing: doing, Limit: limit})
		}
		steerCollector(limit)
	}
}
