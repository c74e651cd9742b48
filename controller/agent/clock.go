package agent

import (
	"time"

	"unhang/rempi"
)

// clock turns the ticks in events into microseconds since the session began.
type clock struct {
	start      time.Time
	offset     time.Duration
	startTicks uint64
}

func newClock(sessionStart time.Time) clock {
	return clock{time.Now(), time.Since(sessionStart), rempi.Ticks()}
}

func (c clock) now() time.Duration { return c.offset + time.Since(c.start) }

// reading is one simultaneous look at both clocks. Its times are in 2^-32 microseconds, but for whole.
type reading struct {
	ticks                    uint64
	whole, fraction, perTick int64
}

func (c clock) read() reading {
	ticks, elapsed := rempi.Ticks(), time.Since(c.start)
	now := c.offset + elapsed
	return reading{ticks, now.Microseconds(), int64(now%time.Microsecond) << 32 / 1000, int64(float64(elapsed) / 1e3 * (1 << 32) / float64(max(ticks-c.startTicks, 1)))}
}

// at is right for events up to half an hour old.
func (r reading) at(ticks uint64) int64 {
	return min(r.whole, r.whole+(r.fraction-int64(r.ticks-ticks)*r.perTick)>>32)
}
