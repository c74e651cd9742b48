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

// instant is a time since the session began, in fractions of a microsecond. That is enough for 8 years.
type instant = int64

const (
	instantShift          = 15
	instantsInMicrosecond = 1 << instantShift
)

// reading is one simultaneous look at both clocks.
type reading struct {
	ticks   uint64
	time    instant
	perTick float64 // instants
}

func (c clock) read() reading {
	const perNanosecond = instantsInMicrosecond / 1000.0
	ticks, elapsed := rempi.Ticks(), time.Since(c.start)
	now := instant(float64(c.offset+elapsed) * perNanosecond)
	return reading{ticks, now, float64(elapsed) * perNanosecond / float64(max(ticks-c.startTicks, 1))}
}

func (r reading) at(ticks uint64) instant {
	return min(r.time, r.time-instant(float64(int64(r.ticks-ticks))*r.perTick))
}

func (r reading) ticksPerMicrosecond() uint64 { return max(1, uint64(instantsInMicrosecond/r.perTick)) }

func durationOf(at instant) time.Duration { return time.Duration(at>>instantShift) * time.Microsecond }
