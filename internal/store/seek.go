package store

import (
	"iter"
	"math"
	"slices"
	"sync"
	"time"

	"unhang/internal/history"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/record"
)

var noLimits history.Limits

// seeker is what a job keeps to reach any place in its journal quickly.
type seeker struct {
	recentLock sync.Mutex
	recent     []*history.Window // the latest first

	trailsLock sync.Mutex
	stored     []trail
	folding    *folding
}

// Around returns a window in whose own marks a rank completes its n-th receive, and which has that receive's send.
// Only a plain MPI_Probe that saw the message long before may be missing.
// For a number below those that the journal has it is the first window, and for one above them the last.
// The latest few are kept and shared, so the caller must not call Postpone.
func (j *Job) Around(rank int, n uint64) (*history.Window, error) {
	if w := j.seeker.find(rank, n); w != nil {
		return w, nil
	}
	for back := 1; ; back *= 4 {
		w, err := j.windowWith(rank, n, back)
		if err != nil {
			return nil, err
		}
		if isWhole(w, rank, n) {
			j.seeker.keep(w)
			return w, nil
		}
	}
}

func (j *Job) windowWith(rank int, n uint64, back int) (w *history.Window, err error) {
	for w, err = range j.windowsFrom(rank, n, back) {
		if err != nil {
			return nil, err
		}
		if _, last := w.OwnReceives(rank); last >= n {
			break
		}
	}
	return w, nil
}

// isWhole reports whether beginning earlier would tell no more about a receive.
func isWhole(w *history.Window, rank int, n uint64) bool {
	if !w.Resumed || !w.Ranks[rank].Has(n) {
		return true
	}
	receive := w.Receive(rank, n)
	finder := history.Ref{Rank: int32(rank), Index: w.Ranks[rank].Finder(n)}
	lacksProbe := w.At(finder).Posted.Call.Kind() == mpi.MatchedReceive
	lacksStart := w.Inherited(finder) || w.Outside(finder) || w.Number(receive.Operation) == 0 || lacksProbe
	return !lacksStart || w.Forgotten > 0
}

func (s *seeker) find(rank int, n uint64) *history.Window {
	s.recentLock.Lock()
	defer s.recentLock.Unlock()
	for _, w := range s.recent {
		first, last := w.OwnReceives(rank)
		isFirst := !w.Resumed && !slices.ContainsFunc(w.Passed, func(marks uint64) bool { return marks > 0 })
		if (n >= first || isFirst) && (n <= last || w.Last) && isWhole(w, rank, n) {
			return w
		}
	}
	return nil
}

func (s *seeker) keep(w *history.Window) {
	const mostKept = 2
	s.recentLock.Lock()
	defer s.recentLock.Unlock()
	s.recent = append([]*history.Window{w}, s.recent[:min(len(s.recent), mostKept-1)]...)
}

// WindowsFrom is Windows for the rest of the journal. It begins somewhat before a rank's n-th receive.
func (j *Job) WindowsFrom(rank int, n uint64) iter.Seq2[*history.Window, error] {
	return j.windowsFrom(rank, n, 1)
}

// windowsFrom leaves out that many of the last checkpoints before the receive.
func (j *Job) windowsFrom(rank int, n uint64, back int) iter.Seq2[*history.Window, error] {
	return func(yield func(*history.Window, error) bool) {
		source, err := j.sourceBefore(rank, n, back)
		if err != nil {
			yield(nil, err)
			return
		}
		history.Windows(source, j.limited(noLimits))(yield)
	}
}

func (j *Job) sourceBefore(rank int, n uint64, back int) (history.Source, error) {
	whole, err := j.wholeSource()
	if err != nil || n <= whole.Start.Ranks[rank].Receives {
		return whole, err
	}
	trails, err := j.trailsTo(rank, n)
	if err != nil || len(trails) == 0 {
		return whole, err
	}
	isBefore := func(c *checkpoint) bool { return c.isBefore(rank, n) }
	nearest, err := j.originOn(trails, isBefore, 0)
	if err != nil {
		return whole, err
	}
	_, when, err := j.scanReceives(nearest, rank, n)
	if err != nil {
		return whole, err
	}
	o, err := j.originOn(trails, func(c *checkpoint) bool { return isBefore(c) && c.time() <= when }, back)
	// Near the start it is worth a little time to have the true clocks.
	const nearWindows = 4
	if err != nil || operationsOf(o.state) <= operationsOf(whole.Start)+nearWindows*uint64(j.limited(noLimits).Size) {
		return whole, err
	}
	return j.sourceFrom(o)
}

func operationsOf(state journal.State) (operations uint64) {
	for _, rank := range state.Ranks {
		operations += rank.Operations
	}
	return operations
}

// trailsTo returns checkpoints that reach at least to the last before a rank's n-th receive.
func (j *Job) trailsTo(rank int, n uint64) ([]trail, error) {
	s := &j.seeker
	s.trailsLock.Lock()
	defer s.trailsLock.Unlock()
	index, err := j.index()
	if err == nil && s.stored == nil && s.folding == nil {
		s.stored, err = j.storedTrails(index)
	}
	if err == nil && s.stored == nil && s.folding == nil {
		s.folding, err = j.newFolding(index)
	}
	if err != nil || s.stored != nil {
		return s.stored, err
	}
	folded, err := s.folding.trailTo(rank, n)
	return []trail{folded}, err
}

// originOn joins the last early checkpoint of each host, or one that many before it.
// The hosts' need not be of one moment: a message that is received in one and not sent in another counts as -1.
func (j *Job) originOn(trails []trail, early func(*checkpoint) bool, back int) (origin, error) {
	whole, err := j.wholeSource()
	if err != nil {
		return origin{}, err
	}
	o := origin{whole.Start, make([]int, j.Ranks)}
	var parts []journal.State
	for _, t := range trails {
		count, err := t.count(early)
		if err != nil {
			return o, err
		}
		if t.length == 0 {
			continue
		}
		c, err := t.read(max(0, count-1-back))
		if err != nil {
			return o, err
		}
		// A host's journal begins with nothing done, or else with its first checkpoint.
		if count <= back && !c.isStart() {
			continue
		}
		parts = append(parts, c.State)
		for i, first := range c.first {
			o.first[c.Number(i)] = first
		}
	}
	if len(parts) > 0 {
		o.state = record.MergeStates(j.Ranks, parts, whole.Definitions)
	}
	return o, nil
}

// scanReceives goes through a rank's blocks up to its n-th receive, or else to their end. It returns the count and the time there.
func (j *Job) scanReceives(from origin, rank int, n uint64) (count uint64, when time.Duration, err error) {
	index, err := j.index()
	if err != nil {
		return 0, 0, err
	}
	count = from.state.Ranks[rank].Receives
	var block journal.Block
	var receives []bool // by shape
	for _, at := range index.blocks[rank][from.first[rank]:] {
		if err := j.readIndexed(at, &block); err != nil {
			return 0, 0, err
		}
		receives = receives[:0]
		for i := range block.Shapes {
			receives = append(receives, block.Shapes[i].Receives())
		}
		for i, shape := range block.Sequence {
			if receives[shape] {
				count++
			}
			if count >= n {
				return count, time.Duration(block.Times[i]) * time.Microsecond, nil
			}
		}
	}
	return count, math.MaxInt64, nil
}

// ReceiveRange says which receives of a rank the journal has: those after Skipped, up to Last.
type ReceiveRange struct{ Skipped, Last uint64 }

// Has reports whether the n-th is among them.
func (r ReceiveRange) Has(n uint64) bool { return n > r.Skipped && n <= r.Last }

// Receives returns the range of each rank. It reads the journal from its last checkpoints on. The result is kept.
func (j *Job) Receives() ([]ReceiveRange, error) { return j.receives() }

func (j *Job) countReceives() ([]ReceiveRange, error) {
	whole, err := j.wholeSource()
	if err != nil || j.Ranks == 0 {
		return nil, err
	}
	trails, err := j.trailsTo(0, math.MaxUint64)
	if err != nil {
		return nil, err
	}
	last, err := j.originOn(trails, func(*checkpoint) bool { return true }, 0)
	ranges := make([]ReceiveRange, j.Ranks)
	for rank := 0; err == nil && rank < j.Ranks; rank++ {
		ranges[rank].Skipped = whole.Start.Ranks[rank].Receives
		ranges[rank].Last, _, err = j.scanReceives(last, rank, math.MaxUint64)
	}
	return ranges, err
}
