package iocheck

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"time"

	"unhang/internal/access"
	"unhang/internal/history"
	"unhang/internal/mpi"
	"unhang/session"
)

// instant orders all that one rank does. Its high bits number the place in the timeline, among those that have a record.
type instant int64

const (
	stepBits         = 33
	never    instant = math.MaxInt64
)

func (m instant) place() int32 { return int32(m >> stepBits) }

// timelines is all that the check needs of a journal.
type timelines struct {
	session.Definitions
	ranks    []timeline
	stations *history.Stations
	called   map[mpi.Call]bool // of the calls that may order accesses in ways that are not seen
	doubtful bool
}

// timeline places one rank's records among its calls.
type timeline struct {
	records []access.Record
	dropped int64 // the operations from before the journal's start
	// By record. An end is when the access was certainly over. Both are never if the journal ends before.
	begins, ends []instant
	// times has, for accesses at a shared pointer, when their MPI call began, or the one before if it does not block.
	times    map[int32]time.Duration
	stations []history.Station // by place

	// What follows is for the pass.
	points             []point // that are still to come, in order
	begun, completions int64   // as in access.Point
	latest             time.Duration
	unposted           map[session.CommID][]int32 // nonblocking accesses whose operation is the next on their file
	pending            map[uint64][]int32         // by the number of that operation
	completed          []int32                    // at the last mark
}

// point is twice the place of a record, and one more for its end.
type point int32

func (t *timeline) pointAt(p point) *access.Point {
	if p%2 == 1 {
		return &t.records[p/2].End
	}
	return &t.records[p/2].Begin
}

func (t *timeline) isBeforeStart(p access.Point) bool {
	return t.dropped > 0 && p.Operations <= t.dropped
}

// horizonAt returns what the rank knows of the others at an instant that the journal has.
func (t *timeline) horizonAt(at instant) session.Horizon { return t.stations[at.place()].Horizon() }

func newTimeline(records []access.Record, start session.RankState) timeline {
	t := timeline{
		records: records, dropped: int64(start.Operations), begun: int64(start.Operations),
		begins: slices.Repeat([]instant{never}, len(records)), ends: slices.Repeat([]instant{never}, len(records)),
		times: map[int32]time.Duration{}, unposted: map[session.CommID][]int32{}, pending: map[uint64][]int32{},
		points: make([]point, 0, 2*len(records)),
	}
	for i := range point(len(records)) {
		t.points = append(t.points, 2*i)
		if records[i].Flags&access.Nonblocking == 0 {
			t.points = append(t.points, 2*i+1)
		}
	}
	slices.SortFunc(t.points, func(a, b point) int {
		x, y := t.pointAt(a), t.pointAt(b)
		// As unsigned numbers, AllCompletions comes last.
		return cmp.Or(cmp.Compare(x.Operations, y.Operations), cmp.Compare(uint64(x.Completions), uint64(y.Completions)), cmp.Compare(a, b))
	})
	return t
}

// readTimelines goes through the journal once.
func readTimelines(windows iter.Seq2[*history.Window, error], start session.State, logs []access.Piece) (*timelines, error) {
	all := &timelines{ranks: make([]timeline, len(logs)), called: map[mpi.Call]bool{}}
	hasRecords := make([]bool, len(logs))
	for rank := range logs {
		all.ranks[rank] = newTimeline(logs[rank].Records, start.Ranks[rank])
		hasRecords[rank] = len(logs[rank].Records) > 0
	}
	all.stations = history.NewStations(hasRecords)
	for w, err := range windows {
		if err != nil {
			return nil, err
		}
		all.Definitions, all.doubtful = w.Definitions, w.Doubtful
		all.stations.Walk(w, func(at session.Place) { all.arrive(w, at) })
	}
	all.stations.Finish()
	return all, nil
}

// arrive places the points that lie just before a mark, and then takes note of that.
func (all *timelines) arrive(w *history.Window, at session.Place) {
	t, marks := &all.ranks[at.Rank], w.Ranks[at.Rank].Timeline
	here := func() instant {
		station := all.stations.Here(at.Rank)
		if int(station.N) == len(t.stations) {
			t.stations = append(t.stations, station)
		}
		return instant(station.N) << stepBits
	}
	for _, record := range t.completed {
		t.ends[record] = here()
	}
	t.completed = nil
	isEnd := int(at.Mark) == len(marks)
	completes := !isEnd && marks[at.Mark].Completes()
	for ; len(t.points) > 0 && t.hasReached(t.pointAt(t.points[0]), completes); t.points = t.points[1:] {
		t.place(t.points[0], here())
	}
	if isEnd {
		return
	}
	ref := session.Ref{Rank: at.Rank, Index: marks[at.Mark].Index()}
	if completes {
		t.complete(w, ref)
		return
	}
	if posted := w.At(ref).Posted; posted.Call.MayOrderUnseen() {
		all.called[posted.Name()] = true
	}
	if len(t.points) > 0 || len(t.unposted) > 0 {
		t.begin(w.At(ref), w.Number(ref))
	}
}

func (t *timeline) hasReached(p *access.Point, beforeCompletion bool) bool {
	if p.Operations != t.begun {
		return p.Operations < t.begun
	}
	return !beforeCompletion || p.Completions >= 0 && p.Completions <= t.completions
}

func (t *timeline) place(p point, at instant) {
	index, r := int32(p/2), &t.records[p/2]
	at |= instant(t.pointAt(p).Step)
	if p%2 == 1 {
		t.ends[index] = at
		return
	}
	t.begins[index] = at
	if r.Flags&access.Shared != 0 {
		t.times[index] = t.latest
	}
	if r.Flags&access.Nonblocking != 0 {
		t.unposted[r.Comm] = append(t.unposted[r.Comm], index)
	}
}

func (t *timeline) begin(operation *session.Operation, number uint64) {
	if int64(number) <= t.begun {
		return // it was pending when the journal began
	}
	t.begun, t.completions, t.latest = int64(number), 0, operation.Began
	// Only another thread can have begun an operation in between.
	if !operation.Posted.Call.Is(mpi.Nonblocking) || t.unposted[operation.Posted.Comm] == nil {
		return
	}
	t.pending[number] = t.unposted[operation.Posted.Comm]
	delete(t.unposted, operation.Posted.Comm)
	for _, record := range t.pending[number] {
		if t.records[record].Flags&access.Shared != 0 {
			t.times[record] = operation.Began
		}
	}
}

func (t *timeline) complete(w *history.Window, ref session.Ref) {
	t.completions++
	if len(t.pending) > 0 {
		t.completed = t.pending[w.Number(ref)]
		delete(t.pending, w.Number(ref))
	}
}
