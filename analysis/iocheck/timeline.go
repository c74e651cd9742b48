package iocheck

import (
	"math"
	"time"

	"unhang/internal/access"
	"unhang/internal/mpi"
	"unhang/session"
)

// instant orders all that one rank does. Its high bits count the marks of the timeline that lie before it.
type instant int64

const (
	stepBits         = 33
	never    instant = math.MaxInt64
)

func (m instant) place() int32 { return int32(m >> stepBits) }

// timeline finds points in one rank's history.
type timeline struct {
	*session.RankHistory
	dropped int64 // the operations from before the journal's start
	carried int64 // those of them that were pending, and so come first in Operations
}

// begun returns how many of Operations lie before a point. It is out of range if the journal lacks the point.
func (t timeline) begun(p access.Point) int64 { return p.Operations - t.dropped + t.carried }

func (t timeline) isBeforeStart(p access.Point) bool {
	return t.dropped > 0 && p.Operations <= t.dropped
}
func (t timeline) isAfterEnd(p access.Point) bool { return t.begun(p) > int64(len(t.Operations)) }

func (t timeline) at(p access.Point) instant {
	var place int64
	switch n := t.begun(p); {
	case t.isAfterEnd(p):
		return never
	case n > 0 && !t.isBeforeStart(p):
		if place = int64(len(t.Timeline)); n < int64(len(t.Operations)) {
			place = int64(t.Operations[n].Begin)
		}
		if passed := int64(t.Operations[n-1].Begin) + 1; p.Completions >= 0 {
			place = passed + min(p.Completions, place-passed)
		}
	}
	return instant(place<<stepBits | p.Step)
}

// end returns when an access was certainly over.
func (t timeline) end(r *access.Record) instant {
	if r.Flags&access.Nonblocking == 0 {
		return t.at(r.End)
	}
	// Only another thread can have begun an operation in between.
	for i := t.begun(r.Begin); i < int64(len(t.Operations)); i++ {
		if operation := &t.Operations[i]; operation.Posted.Comm == r.Comm && operation.Posted.Call.Is(mpi.Nonblocking) {
			if operation.End < 0 {
				break
			}
			return instant(operation.End+1) << stepBits
		}
	}
	return never
}

// timeOf returns when the MPI call of a record began, or the one before if it does not block.
func (t timeline) timeOf(r *access.Record) time.Duration {
	n := t.begun(r.Begin)
	if r.Flags&access.Nonblocking != 0 {
		n++
	}
	if t.isBeforeStart(r.Begin) || n < 1 || len(t.Operations) == 0 {
		return 0
	}
	return t.Operations[min(n, int64(len(t.Operations)))-1].Began
}
